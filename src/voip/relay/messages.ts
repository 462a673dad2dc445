// What a game and a relay say to each other, in batches. It is all JSON, so a worker's port and a socket carry the same.
import type { PackedError } from "../../platform/addon.ts";
import type { TicketOptions } from "../link/gateway-types.ts";
import type { RelayEvents } from "./events.ts";
import type { PlayerSettings } from "./settings.ts";

// Any change to a message's meaning raises the version in these.
export const CONTROL_PATH = "/v1/control";
export const FEED_PATH = "/v1/feed";

/** One that has an `id` is answered. */
export type Command = { id?: number } & (
  | { type: "admit"; player: string; settings?: PlayerSettings; ticket?: TicketOptions }
  | { type: "update"; player: string; settings: PlayerSettings }
  | { type: "kick"; player: string; reason?: string }
  | { type: "remove"; player: string }
  | { type: "players" }
  | { type: "stats" }
  | { type: "ping" }
);

export interface Reply {
  type: "reply";
  id?: number;
  result?: unknown;
  error?: { message: string; code?: PackedError["code"] };
}

/** The first report on each connection. */
export interface Hello {
  type: "hello";
  /** Differs after a restart. */
  instance: string;
  urls: readonly string[];
  time: number;
  present: { player: string; speaking: boolean }[];
}

export type EventReport = {
  [Name in "joined" | "left" | "speaking" | "warning"]: { type: Name } & RelayEvents[Name];
}["joined" | "left" | "speaking" | "warning"];

export type Report = Hello | Reply | EventReport;

/** Turns a reading of this thread's `performance.now()` into seconds since 1970. */
export const wallTime = (now: number): number => (performance.timeOrigin + now) / 1000;
