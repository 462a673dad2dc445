import type { EndReason } from "../../wire/chunks.ts";
import type { Delivery, SpeechFrame, TalkerFrame } from "../../wire/frames.ts";
import type { TrafficCounters } from "../connection-types.ts";

/** One connection of one player. A reconnection is a new session, whose control messages start afresh. */
export interface Session {
  readonly player: string;
  /** Tells the player's clients apart. */
  readonly holder: string | null;
  /** The scheme of the transport that it uses now, such as "udp" or "wss". */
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
  /** A ticket was used here, which comes before `opened`, or revoked. A cluster hands the record to the other relays. */
  ticketRecord?(record: TicketRecord): void;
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
