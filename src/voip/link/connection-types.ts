import type { EndReason } from "../wire/chunks.ts";
import type { RelayedFrame } from "../wire/frames.ts";
import type { TransportModule } from "./transport.ts";

/** What both ends of a link count. A frame is one packet of speech. */
export interface TrafficCounters {
  packetsIn: number;
  packetsOut: number;
  bytesIn: number;
  bytesOut: number;
  framesIn: number;
  framesOut: number;
  /** @internal */
  controlResends: number;
}

export function noTraffic(): TrafficCounters {
  return { packetsIn: 0, packetsOut: 0, bytesIn: 0, bytesOut: 0, framesIn: 0, framesOut: 0, controlResends: 0 };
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

export interface ConnectionOptions {
  ticket: string;
  /** A game's own. For a scheme that they share, they come before the built-in ones. */
  transports?: readonly TransportModule[];
  /** Uses only the ticket's URLs of these schemes, such as `["ws", "wss"]`. Default: all that a transport reaches. */
  schemes?: readonly string[];
  /** How long to try for the first connection. Default: 10. Later ones are tried for until a relay refuses. */
  timeoutSeconds?: number;
  /** The relay's first control message, which tells of the room, has to come within that time too. */
  needsGreeting?: boolean;
}

/** Why a connection is over for good. */
export interface ConnectionEnd {
  /** "unreachable" only ends one that never connected, or never got the greeting that it needs. */
  reason: EndReason | "unreachable";
  /** A sentence for an error. */
  message: string;
  /** What the game said with a kick. */
  detail?: string;
}

/** None is called before the function that opens the connection has returned, or after `close`. */
export interface ConnectionEvents {
  /** For each new session. Control messages start afresh, so both ends send their whole state again. */
  connected(url: string): void;
  /** The session is over, and another is being sought. */
  interrupted(reason: EndReason): void;
  /** The last event, also when the first connection fails. */
  ended(end: ConnectionEnd): void;
  /** The frame is the handler's to keep. It may come before the control message that introduces its talker. */
  frame(frame: RelayedFrame): void;
  control(message: unknown): void;
}

export interface ConnectionCounters extends TrafficCounters {
  /** Not sent, for want of a session or because the transport was behind. */
  unsentFrames: number;
  /** Malformed, forged or replayed. */
  droppedPackets: number;
  reconnects: number;
}
