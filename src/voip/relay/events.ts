import type { TuttiError, Warning } from "../../platform/addon.ts";

/** What a relay warns of. `"connection-lost"` is for the one that `connectRelay` made. */
export type RelayWarningCode =
  | "bad-value"
  | "callback-failed"
  | "cluster-failed"
  | "command-failed"
  | "connection-lost"
  | "overload"
  | "recording-failed";

/** Times are in seconds since 1970 by the relay's clock, so they hold however late the game thread gets to an event. */
export interface RelayEvents {
  /** A player's client has connected. A quick reconnection is not reported. */
  joined: { player: string; time: number };
  left: { player: string; time: number };
  /** Once for each change, whether or not anybody hears the player. They stop speaking before they leave. */
  speaking: { player: string; speaking: boolean; time: number };
  /** Something went wrong, and the relay went on. With no listener it goes to the console. */
  warning: Warning<RelayWarningCode>;
  /** The relay's thread failed, and the relay has closed. With no listener it goes to the console. */
  error: TuttiError;
}

/** A player as the relay sees them now. */
export interface PlayerStatus {
  readonly id: string;
  readonly room: string;
  readonly channels: readonly string[];
  /**
   * "absent" before they connect and after they leave. One who is "reconnecting" is still in the room, and so is one
   * who is "elsewhere", at another relay of the cluster.
   */
  readonly state: "absent" | "connected" | "reconnecting" | "elsewhere";
  readonly speaking: boolean;
  readonly muted: boolean;
  /** The ids of the talkers whose frames they are getting. */
  readonly hears: readonly string[];
  /** Such as "udp" or "wss", while connected. */
  readonly transport?: string;
  /** In seconds, while connected. */
  readonly roundTrip?: number;
}
