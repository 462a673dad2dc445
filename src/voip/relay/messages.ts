// What a game and a relay say to each other, in batches. It is all JSON, so a worker's port and a socket carry the same.

import type { PackedError } from "../../platform/addon.ts";
import type { SanctionRecord } from "./moderation/sanctions.ts";
import type { TicketOptions } from "./options.ts";
import type { PlayerSettings } from "./settings.ts";
import type { RelayEvents } from "./types.ts";

// A change that a game's own control client could not follow raises the version in these.
export const CONTROL_PATH = "/v1/control";
export const FEED_PATH = "/v1/feed";

/** One that has an `id` is answered. */
export type Command = { id?: number } & (
  | { type: "admit"; player: string; settings?: PlayerSettings; ticket?: TicketOptions }
  // `ofVisit` says that the game took the player to be present, so that their next visit must not inherit the settings.
  | { type: "update"; player: string; settings: PlayerSettings; ofVisit?: boolean }
  | { type: "kick"; player: string; reason?: string }
  | { type: "remove"; player: string }
  | { type: "sanction"; record: SanctionRecord }
  | { type: "sanctions" }
  | { type: "players" }
  | { type: "stats" }
  | { type: "ping" }
);

export interface Reply {
  type: "reply";
  id?: number;
  result?: unknown;
  /** Of an admission: the settings that the visit begins with, beside the defaults and the restrictions. */
  settings?: PlayerSettings;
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
  sanctions: SanctionRecord[];
}

/** The events of one player, which a control socket passes on too. */
export const PLAYER_EVENTS = ["joined", "left", "waiting", "speaking"] as const;

type EventName = (typeof PLAYER_EVENTS)[number] | "warning";
export type EventReport = { [Name in EventName]: { type: Name } & RelayEvents[Name] }[EventName];

export type Report = Hello | Reply | EventReport | { type: "sanction"; record: SanctionRecord };

/** In seconds since 1970, by a clock that never goes back. */
export const wallTime = (): number => (performance.timeOrigin + performance.now()) / 1000;

/** Gathers the reports of one task, to send them together. */
export function batched(send: (reports: Report[]) => void): (report: Report) => void {
  const reports: Report[] = [];
  return (report) => {
    if (reports.push(report) === 1) queueMicrotask(() => send(reports.splice(0)));
  };
}

/** Who is present and who is speaking, by the reports so far. */
export class PresentPlayers {
  readonly #speaking = new Map<string, boolean>();
  /** Those whom the game has kicked or removed, until their "left" comes. */
  readonly #dismissed = new Set<string>();

  get present(): Hello["present"] {
    return Array.from(this.#speaking, ([player, speaking]) => ({ player, speaking }));
  }

  isSpeaking(player: string): boolean {
    return this.#speaking.get(player) === true;
  }

  /** As far as the game can know. The relay may have had the client's goodbye already. */
  isVisiting(player: string): boolean {
    return this.#speaking.has(player) && !this.#dismissed.has(player);
  }

  dismiss(player: string): void {
    if (this.#speaking.has(player)) this.#dismissed.add(player);
  }

  apply(report: EventReport): void {
    if (report.type === "left") this.#dismissed.delete(report.player);
    if (report.type === "joined") this.#speaking.set(report.player, false);
    else if (report.type === "left") this.#speaking.delete(report.player);
    else if (report.type === "speaking") this.#speaking.set(report.player, report.speaking);
  }

  /** The events that lead from here to the state in a greeting. They stand in for those missed while out of touch. */
  changesTo({ present, time }: Pick<Hello, "present" | "time">): EventReport[] {
    const changes: EventReport[] = [];
    const staying = new Set(present.map(({ player }) => player));
    for (const [player, speaking] of this.#speaking) {
      if (staying.has(player)) continue;
      if (speaking) changes.push({ type: "speaking", player, speaking: false, time });
      changes.push({ type: "left", player, time });
    }
    for (const { player, speaking } of present) {
      if (!this.#speaking.has(player)) changes.push({ type: "joined", player, time });
      if (speaking !== this.isSpeaking(player)) changes.push({ type: "speaking", player, speaking, time });
    }
    return changes;
  }
}
