import type { EndReason } from "../../wire/chunks.ts";
import type { Delivery, SpeechFrame, TalkerFrame } from "../../wire/frames.ts";
import type { TrafficCounters } from "../connection-types.ts";
import type { RelayTransport } from "../transport.ts";
import type { StampClock } from "./tickets.ts";

/** One connection of one player. A reconnection is a new session, whose control messages start afresh. */
export interface Session {
  readonly player: string;
  /** The scheme of the transport's first URL, such as "udp" or "wss". */
  readonly transport: string;
  /** In seconds, smoothed. 0 until it is measured. */
  readonly roundTrip: number;
  /**
   * Copies a frame into the listener's bundle, which leaves on `flush` or when the next frame does not fit.
   * Returns false, and drops the frame, if the listener is behind or gone, or the mask is 0. The frame and its
   * position must not be changed afterwards, since their bytes are kept for the next listener.
   */
  queueFrame(talker: number, frame: SpeechFrame, delivery: Delivery): boolean;
  /** Sends the bundle now, with any control messages that wait. It costs nothing when there is neither. */
  flush(): void;
  /** Sends a JSON value, reliably and in order. It leaves with the next bundle, or by itself within 30 ms. */
  sendControl(message: unknown): void;
}

/** The newest fact about a player's tickets. It is plain JSON, and relays may exchange it in any order. */
export interface TicketRecord {
  player: string;
  /** When the ticket was issued, in milliseconds since 1970. The player's older tickets are void. */
  issuedAt: number;
  /** The client that the ticket admitted, or null if it is revoked. */
  holder: string | null;
  /** Rises with each connection of the holder. */
  attempt: number;
  /** What the game said when it revoked the ticket. */
  detail?: string;
}

export interface GatewayEvents {
  /** A player has at most one session: an earlier one has `closed` first. */
  opened(session: Session): void;
  /** After "lost", "moved" and "overflow" the client will try to come back. It is never called from a `Session` method. */
  closed(session: Session, reason: EndReason): void;
  /** The frame is the handler's to keep. */
  frame(session: Session, frame: TalkerFrame): void;
  /** Any JSON value that the client chose: check it. */
  control(session: Session, message: unknown): void;
  /** A ticket was used here, which comes before `opened`, or revoked. A cluster hands the record to the other relays' `mergeTicketRecord`. */
  ticketRecord?(record: TicketRecord): void;
}

export interface GatewayOptions {
  /** Clients try them in this order. See `openRelayTransports`. */
  transports: readonly RelayTransport[];
  /** Where clients reach the relay from behind NAT or a TLS proxy, in the order to try. Default: the transports' own. */
  publicUrls?: readonly string[];
  /** At least 16 bytes. Relays that share it accept each other's tickets and reconnect secrets. Default: random. */
  secret?: string | Uint8Array;
  /** Default: 10,000. */
  maxSessions?: number;
}

/** For `relay.admit`. */
export interface TicketOptions {
  /** Of one relay or several, in the order to try them. Default: the relay's own `urls`. */
  urls?: readonly string[];
  /** Seconds within which it has to be used, up to a day. Default 60. */
  expiresIn?: number;
}

/** Why packets were dropped on arrival. */
export interface DropCounters {
  empty: number;
  oversized: number;
  malformed: number;
  /** With a wrong signature or challenge, or from an address that has no session. */
  forged: number;
  replayed: number;
  tooFrequent: number;
}

export interface GatewayCounters extends TrafficCounters {
  /** Not sent, because the listener was behind. */
  staleFrames: number;
  /** @internal */
  sessionsOpened: number;
  refusals: number;
  dropped: DropCounters;
}

/** The relay's side of every link. All of it runs in the relay's worker. */
export interface Gateway {
  readonly urls: readonly string[];
  /** By player id. */
  readonly sessions: ReadonlyMap<string, Session>;
  /** Live totals. */
  readonly counters: Readonly<GatewayCounters>;
  /**
   * Stamps tickets and revocations. A cluster stamps settings by it too. Other relays learn of an unused ticket only
   * through the settings that follow it, and must stamp a kick later than that ticket.
   */
  readonly clock: StampClock;
  issueTicket(player: string, options?: TicketOptions): string;
  /** Ends the player's session, and voids all their tickets and reconnect secrets so far. The client is told `detail`. */
  revoke(player: string, detail?: string): void;
  /** Takes in another relay's record, and ends a session that it outdates. Returns false for one that is malformed. */
  mergeTicketRecord(record: unknown): boolean;
  /** The newest that is remembered. */
  ticketRecordOf(player: string): Readonly<TicketRecord> | undefined;
  /** All that are remembered, for a relay that joins the cluster late. */
  ticketRecords(): TicketRecord[];
  /** Tells the clients, who move on to their tickets' other relays. */
  close(): Promise<void>;
}
