import type { Close } from "../../wire/chunks.ts";
import {
  frameBytesAtMost,
  type RelayedFrame,
  readRelayedFrame,
  type TalkerFrame,
  writeTalkerFrame,
} from "../../wire/frames.ts";
import {
  CHALLENGE,
  looksSealed,
  MAX_CONTROL_LENGTH_TO_CLIENT,
  MAX_CONTROL_LENGTH_TO_RELAY,
} from "../../wire/packets.ts";
import { type Credential, readCredential } from "../../wire/ticket.ts";
import type { Answer } from "../../wire/webrtc.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import { SecureSession, type SessionSettings } from "../session.ts";
import { tickTime } from "../timing.ts";
import type { PreparedRequest, Requester } from "./handshake.ts";
import type { Path, Route } from "./path.ts";

/** Milliseconds of silence before the client asks whether the relay is there, and between unanswered pings. */
const PING_AFTER = 600;
const PING_AGAIN_AFTER = 60;

/** A client that has another transport to move to pings sooner, for some time after any speech. In milliseconds. */
const QUICK_PING_AFTER = 150;
const QUICK_PINGS_LAST = 5000;

/** Milliseconds beyond two round trips without a pong, after which a path has stalled. One lost ping is less. */
const STALL = 120;

/** Milliseconds that a path which was left is still read, for what was on its way. */
const OLD_PATH_LIFE = 1000;

/** Milliseconds that a client may send nothing. It keeps the session, and a NAT's mapping, alive. */
const KEEP_ALIVE = 1000;

/** Bytes that a transport may hold back before frames are dropped: under a second of speech. */
const MOST_BACKLOG = 4096;

const SETTINGS: SessionSettings<RelayedFrame> = {
  readFrame: readRelayedFrame,
  maxLengthIn: MAX_CONTROL_LENGTH_TO_CLIENT,
  maxLengthOut: MAX_CONTROL_LENGTH_TO_RELAY,
  maxWaiting: 16 * MAX_CONTROL_LENGTH_TO_RELAY,
  pingInterval: 5000,
  ackMargin: 100,
};

export interface ClientSessionEvents {
  frame(frame: RelayedFrame): void;
  control(message: unknown): void;
  secret(credential: Credential): void;
  answer(answer: Answer | null): void;
  ended(close: Close): void;
}

/** The client's end of a session. */
export class ClientSession extends SecureSession<RelayedFrame, ConnectionCounters> {
  /** Whether it has a route of another transport. */
  canMove = false;
  /** Asks the relay for another path. */
  readonly mover: Requester;
  #path: Path;
  #old: { path: Path; until: number } | undefined;
  #speechAt = Number.NEGATIVE_INFINITY;
  readonly #events: ClientSessionEvents;

  constructor(
    path: Path,
    { cipher, mover }: PreparedRequest,
    events: ClientSessionEvents,
    counters: ConnectionCounters,
  ) {
    super(path, cipher, SETTINGS, counters);
    this.#path = path;
    this.#events = events;
    this.mover = mover;
    this.#listenTo(path);
  }

  get route(): Route {
    return this.#path.route;
  }

  get isStalled(): boolean {
    return this.pings.isMeasured && this.pings.lag > STALL + this.pings.roundTrip;
  }

  /** Milliseconds since the relay was last heard. */
  get silence(): number {
    return tickTime() - this.heardAt;
  }

  sendFrame(frame: TalkerFrame): boolean {
    if (this.#path.backlog > MOST_BACKLOG) return false;
    writeTalkerFrame(this.beginFrame(frameBytesAtMost(frame, frame.channels?.length ?? 0)), frame);
    this.#speechAt = tickTime();
    // Hearing the relay does not show that it hears the client.
    if (this.canMove && this.#speechAt - this.pings.lastSentAt >= QUICK_PING_AFTER) this.sendPing();
    else this.flush();
    return true;
  }

  /** Takes a path that the relay has added to the session. The relay follows with the first packet that it gets there. */
  moveTo(path: Path): void {
    this.#old?.path.close();
    this.#old = { path: this.#path, until: tickTime() + OLD_PATH_LIFE };
    this.socket = this.#path = path;
    this.#listenTo(path);
    this.pings.forget();
    this.sendPing();
  }

  /** Resolves when the close, if any, has been handed to the transport. */
  close(close?: Close): Promise<void> {
    this.#old?.path.close();
    return new Promise((resolve) => this.end(close, () => resolve(this.#path.close())));
  }

  override tick(): void {
    super.tick();
    if (this.ended) return;
    const now = tickTime();
    if (this.#old && now >= this.#old.until) this.#old.path.close();
    const isQuick = this.canMove && now - this.#speechAt < QUICK_PINGS_LAST;
    const wantsPong =
      (this.canMove && this.pings.isWaiting) || this.silence >= (isQuick ? QUICK_PING_AFTER : PING_AFTER);
    const interval = Math.max(this.pings.roundTrip, this.pings.lag > STALL ? STALL : PING_AGAIN_AFTER);
    if (wantsPong && now - this.pings.lastSentAt >= interval) this.sendPing();
    else if (now - this.sentAt >= KEEP_ALIVE) this.sendAck();
  }

  protected onFrame(frame: RelayedFrame): void {
    this.counters.framesIn++;
    this.#speechAt = tickTime();
    this.#events.frame(frame);
  }

  protected onControl(message: unknown): void {
    const { secret, answer } = Object(message);
    const credential = typeof secret === "string" && readCredential(secret);
    if (credential) this.#events.secret(credential);
    else if (answer !== undefined) this.#events.answer(answer);
    else this.#events.control(message);
  }

  protected onDropped(): void {
    this.counters.droppedPackets++;
  }

  protected onEnd(close: Close, fromOtherEnd: boolean): void {
    void this.close(fromOtherEnd ? undefined : close);
    this.#events.ended(close);
  }

  #listenTo(path: Path): void {
    path.listener = {
      packet: (packet) => {
        if (looksSealed(packet)) this.receive(packet);
        // A challenge is the late answer to a repeated hello.
        else if (packet[0] !== CHALLENGE) this.onDropped();
      },
      // The relay's reason may be among the packets that are still being opened.
      closed: () => this.cipher.settle(() => this.ended || path !== this.#path || this.onEnd({ reason: "lost" }, true)),
    };
  }
}
