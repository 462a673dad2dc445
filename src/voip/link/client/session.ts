import type { Close, Payload } from "../../wire/chunks.ts";
import {
  frameBytesAtMost,
  type RelayedFrame,
  readRelayedFrame,
  type TalkerFrame,
  writeTalkerFrame,
} from "../../wire/frames.ts";
import { CHALLENGE, looksSealed, MAX_CONTROL_BYTES_TO_CLIENT, MAX_CONTROL_BYTES_TO_RELAY } from "../../wire/packets.ts";
import { type Credential, readCredential } from "../../wire/ticket.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import type { PacketCipher } from "../keys.ts";
import { SecureSession, type SessionSettings } from "../session.ts";
import { tickTime } from "../ticker.ts";
import type { Path } from "./path.ts";

/** Milliseconds of silence before the client asks whether the relay is there, and between its questions. */
const PING_AFTER = 600;
const PING_AGAIN_AFTER = 120;

/** Milliseconds that a client may send nothing. It keeps the session, and a NAT's mapping, alive. */
const KEEP_ALIVE = 1000;

/** Bytes that a transport may hold back before frames are dropped: under a second of speech. */
const MOST_BACKLOG = 4096;

const SETTINGS: SessionSettings<RelayedFrame> = {
  readFrame: readRelayedFrame,
  maxMessageBytesIn: MAX_CONTROL_BYTES_TO_CLIENT,
  maxMessageBytesOut: MAX_CONTROL_BYTES_TO_RELAY,
  maxWaitingBytes: 16 * MAX_CONTROL_BYTES_TO_RELAY,
  pingInterval: 5000,
  ackMargin: 100,
};

export interface ClientSessionEvents {
  frame(frame: RelayedFrame): void;
  control(message: unknown): void;
  secret(credential: Credential): void;
  ended(close: Close): void;
}

/** The client's end of a session. */
export class ClientSession extends SecureSession<RelayedFrame> {
  readonly #path: Path;
  readonly #events: ClientSessionEvents;
  readonly #counters: ConnectionCounters;

  constructor(path: Path, cipher: PacketCipher, events: ClientSessionEvents, counters: ConnectionCounters) {
    super(path, cipher, SETTINGS, counters);
    this.#path = path;
    this.#events = events;
    this.#counters = counters;
    path.listener = {
      packet: (packet) => {
        if (looksSealed(packet)) this.receive(packet);
        // A challenge is the late answer to a repeated hello.
        else if (packet[0] !== CHALLENGE) this.onDropped();
      },
      // The relay's reason may be among the packets that are still being opened.
      closed: () => cipher.settle(() => this.ended || this.onEnd({ reason: "lost" }, true)),
    };
  }

  get url(): string {
    return this.#path.url;
  }

  /** Milliseconds since the relay was last heard. */
  get silence(): number {
    return tickTime() - this.heardAt;
  }

  sendFrame(frame: TalkerFrame): boolean {
    if (this.#path.backlog > MOST_BACKLOG) return false;
    writeTalkerFrame(this.beginFrame(frameBytesAtMost(frame, frame.channels?.length ?? 0)), frame);
    this.flush();
    return true;
  }

  /** Resolves when the close, if any, has been handed to the transport. */
  close(close?: Close): Promise<void> {
    return new Promise((resolve) => this.end(close, () => resolve(this.#path.close())));
  }

  override tick(): void {
    super.tick();
    if (this.ended) return;
    const now = tickTime();
    if (this.silence >= PING_AFTER && now - this.pings.lastSentAt >= PING_AGAIN_AFTER) this.sendPing();
    else if (now - this.sentAt >= KEEP_ALIVE) this.sendAck();
  }

  protected onPayload(payload: Payload<RelayedFrame>): void {
    this.take(payload);
  }

  protected onFrame(frame: RelayedFrame): void {
    this.#counters.framesIn++;
    this.#events.frame(frame);
  }

  protected onControl(message: unknown): void {
    this.#events.control(message);
  }

  protected onSecret(bytes: Uint8Array): void {
    const credential = readCredential(bytes);
    if (credential) this.#events.secret(credential);
  }

  protected onDropped(): void {
    this.#counters.droppedPackets++;
  }

  protected onEnd(close: Close, fromOtherEnd: boolean): void {
    void this.close(fromOtherEnd ? undefined : close);
    this.#events.ended(close);
  }
}
