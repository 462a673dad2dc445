import type { Close, EndReason, Payload } from "../../wire/chunks.ts";
import {
  type Delivery,
  frameBytesAtMost,
  readTalkerFrame,
  type SpeechFrame,
  type TalkerFrame,
  writeRelayedFrame,
} from "../../wire/frames.ts";
import { MAX_CONTROL_LENGTH_TO_CLIENT, MAX_CONTROL_LENGTH_TO_RELAY } from "../../wire/packets.ts";
import type { DropCounters, GatewayCounters } from "../connection-types.ts";
import { nodeCrypto } from "../node/crypto.ts";
import { SecureSession, type SessionSettings } from "../session.ts";
import { tickTime } from "../timing.ts";
import type { Peer } from "../transport.ts";
import type { Admission, HandshakeResponder } from "./handshake.ts";
import { RateLimit } from "./rate-limit.ts";
import type { TicketRecord } from "./tickets.ts";

/** Milliseconds of silence that end a session. A client sends something every second. */
const LOST_AFTER = 5000;

/** A listener is behind while its transport holds this many bytes, or its packets queue for this many milliseconds. */
const MOST_BACKLOG = 8192;
const MOST_LAG = 400;

const DIRECT: SessionSettings<TalkerFrame> = {
  readFrame: readTalkerFrame,
  maxLengthIn: MAX_CONTROL_LENGTH_TO_RELAY,
  maxLengthOut: MAX_CONTROL_LENGTH_TO_CLIENT,
  maxWaiting: 2 * MAX_CONTROL_LENGTH_TO_CLIENT,
  pingInterval: 5000,
  ackMargin: 100,
};

/** The system's own buffers can hide a minute of speech from `backlog`, so only pings show that a listener is behind. */
const QUEUED: SessionSettings<TalkerFrame> = { ...DIRECT, pingInterval: 250, ackMargin: 1000 };

/** In an overload a missing ack is mostly one that has not been read yet. A resend, like a ping, would add to the load. */
const OVERLOADED: SessionSettings<TalkerFrame> = { ...QUEUED, pingInterval: 2000 };

/** One transport of a gateway. */
export interface Endpoint {
  scheme: string;
  readonly queues: boolean;
  readonly handshakes: HandshakeResponder<RelaySession>;
  /** By the address of either of their paths. */
  readonly sessions: Map<string, RelaySession>;
  /** When each address's session ended, for a moment. Its repeated goodbyes and late packets are no forgeries. */
  readonly departures: Map<string, number>;
}

/** A way to one client. */
export interface ClientPath {
  readonly endpoint: Endpoint;
  readonly peer: Peer;
}

const settingsFor = ({ endpoint }: ClientPath): SessionSettings<TalkerFrame> => (endpoint.queues ? QUEUED : DIRECT);

export interface GatewayEvents {
  /** A player has at most one session: an earlier one has `closed` first. */
  opened(session: RelaySession): void;
  /** After "lost", "moved" and "overflow" the client will try to come back. It is never called from a session's method. */
  closed(session: RelaySession, reason: EndReason): void;
  /** The frame is the handler's to keep. */
  frame(session: RelaySession, frame: TalkerFrame): void;
  /** Any JSON value that the client chose: check it. */
  control(session: RelaySession, message: unknown): void;
  /** A ticket was used here, which comes before `opened`, or revoked. A cluster hands the record to the other relays. */
  ticketRecord(record: TicketRecord): void;
}

export interface SessionHost {
  readonly counters: GatewayCounters;
  readonly events: GatewayEvents;
  /** Whether the relay is so short of time that it drops talkers. */
  readonly isOverloaded: boolean;
  /** The client asks for a data channel. `offer` may be any JSON value. */
  offered(session: RelaySession, offer: unknown): void;
  endSession(session: RelaySession, close: Close, tellClient: boolean): void;
}

/** The relay's end of a session. A reconnection is a new session, whose control messages start afresh. */
export class RelaySession extends SecureSession<TalkerFrame, GatewayCounters> {
  readonly player: string;
  readonly admission: Admission;
  /** The path that the client's newest packet came by, which the relay's take too. */
  path: ClientPath;
  /** The path that the client is moving to, or has moved from. */
  spare: ClientPath | undefined;
  /** The one that it was last given, whether or not it uses it. */
  dataChannel: Peer | undefined;
  /** When the client was last given a reconnect secret, in milliseconds since 1970. */
  secretSentAt = 0;
  /** For handshake packets from the session's address. */
  readonly handshakePackets = new RateLimit(10, 50);
  readonly #host: SessionHost;
  readonly #packets = new RateLimit(250, 600);
  readonly #frames = new RateLimit(120, 300);
  readonly #messages = new RateLimit(100, 300);
  /** Judged once a tick, to keep it out of each frame's cost. */
  #behind = false;
  /** Whether the packet that is being opened came by the spare path. */
  #cameBySpare = false;

  constructor(host: SessionHost, path: ClientPath, admission: Admission) {
    const { toClient, toRelay } = admission.keys;
    super(path.peer, nodeCrypto.createCipher(toClient, toRelay), settingsFor(path), host.counters);
    this.#host = host;
    this.player = admission.record.player;
    this.admission = admission;
    this.path = path;
  }

  get transport(): string {
    return this.path.endpoint.scheme;
  }

  isSpare(endpoint: Endpoint, peer: Peer): boolean {
    return this.spare?.endpoint === endpoint && this.spare.peer.address === peer.address;
  }

  /** Tells the client that a path works. Speech stays where it is until the client uses that path. */
  confirm(peer: Peer): void {
    this.flush();
    this.socket = peer;
    this.sendAck();
    this.socket = this.path.peer;
  }

  /**
   * Copies a frame into the bundle, or returns false if the listener is behind or gone. The frame and its position must
   * not be changed afterwards, since their bytes are kept for the next listener.
   */
  queueFrame(talker: number, frame: SpeechFrame, delivery: Delivery): boolean {
    if (this.#behind) this.counters.staleFrames++;
    if (this.#behind || this.ended) return false;
    const numbers = delivery.channels.length + delivery.loudspeakers.length;
    writeRelayedFrame(this.beginFrame(frameBytesAtMost(frame, numbers)), talker, frame, delivery);
    this.counters.framesOut++;
    return true;
  }

  /** Only authentic packets spend the limit, so nobody can use up another's. */
  receiveFrom(endpoint: Endpoint, peer: Peer, packet: Uint8Array): void {
    this.#cameBySpare = this.isSpare(endpoint, peer);
    if (this.#packets.available) this.receive(packet);
    else this.onDropped("tooFrequent");
  }

  pathClosed(): void {
    this.failure ??= { reason: "lost" };
  }

  override tick(): void {
    if (tickTime() - this.heardAt >= LOST_AFTER) this.pathClosed();
    const { endpoint, peer } = this.path;
    this.#behind = (peer.backlog ?? 0) > MOST_BACKLOG || (endpoint.queues && this.pings.lag > MOST_LAG);
    this.settings = this.#host.isOverloaded ? OVERLOADED : settingsFor(this.path);
    super.tick();
  }

  protected override take(payload: Payload<TalkerFrame>, isNewest: boolean): void {
    this.#packets.spend();
    if (isNewest && this.#cameBySpare && this.spare) {
      [this.path, this.spare] = [this.spare, this.path];
      this.socket = this.path.peer;
      this.settings = settingsFor(this.path);
      this.pings.forget();
    }
    // They get no ack, so the client sends them again later.
    if (payload.segments.length > 0 && !this.#messages.available) {
      payload.segments = [];
      this.onDropped("tooFrequent");
    }
    super.take(payload, isNewest);
  }

  protected onFrame(frame: TalkerFrame): void {
    if (this.#frames.take()) {
      this.counters.framesIn++;
      this.#host.events.frame(this, frame);
    } else this.onDropped("tooFrequent");
  }

  protected onControl(message: unknown): void {
    this.#messages.spend();
    const { offer } = Object(message);
    if (offer === undefined) this.#host.events.control(this, message);
    else this.#host.offered(this, offer);
  }

  protected onDropped(why: keyof DropCounters): void {
    if (why === "malformed") this.#packets.spend();
    this.counters.dropped[why]++;
  }

  /** A client cannot claim a reason that is the relay's to give. */
  protected onEnd(close: Close, fromOtherEnd: boolean): void {
    if (!fromOtherEnd) this.#host.endSession(this, close, true);
    else this.#host.endSession(this, { reason: close.reason === "overflow" ? "overflow" : "left" }, false);
  }
}
