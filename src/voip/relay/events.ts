/** Times are in seconds since 1970 by the relay's clock, so they hold however late the game thread gets to an event. */
export interface RelayEvents {
  /** A player's client has connected. A quick reconnection is not reported. */
  joined: { player: string; time: number };
  left: { player: string; time: number };
  /** Once for each change, whether or not anybody hears the player. They stop speaking before they leave. */
  speaking: { player: string; speaking: boolean; time: number };
  /** With no listener, it goes to `console.warn`. */
  warning: { message: string };
  /** The last event. It has an `error` unless `close` was the cause. */
  closed: { error?: Error };
}

/** A player as the relay sees them now. */
export interface PlayerStatus {
  id: string;
  room: string;
  channels: string[];
  /**
   * "absent" before they connect and after they leave. One who is "reconnecting" is still in the room, and so is one
   * who is "elsewhere", at another relay of the cluster.
   */
  state: "absent" | "connected" | "reconnecting" | "elsewhere";
  speaking: boolean;
  muted: boolean;
  /** The ids of the talkers whose frames they are getting. */
  hears: string[];
  /** Such as "udp" or "wss", while connected. */
  transport?: string;
  /** In seconds, while connected. */
  roundTrip?: number;
}
