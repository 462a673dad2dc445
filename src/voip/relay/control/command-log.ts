import type { Command } from "../messages.ts";
import { type PlayerSettings, RESTRICTIONS } from "../settings.ts";

/** Each number is the count of commands at the time, or 0 for never. */
interface Entry {
  settings?: PlayerSettings;
  updatedAt: number;
  /** Of each setting. */
  setAt: Record<string, number>;
  /** The last update that was made during a visit. No later visit inherits what was set until then. */
  visitedAt: number;
  admittedAt: number;
  removedAt: number;
  kickedAt: number;
  reason?: string;
}

/** All that a game has told a relay, boiled down to one entry a player, to tell again after a break or a restart. */
export class CommandLog {
  /** Of the commands so far. */
  count = 0;
  readonly #entries = new Map<string, Entry>();
  readonly #removed = new Set<string>();
  /** The relay has carried out this many. */
  #confirmed = 0;

  /** An admission counts only once it is answered, since the relay decides what it keeps of earlier updates. */
  record(command: Command): void {
    const at = ++this.count;
    if (command.type === "update") {
      this.#set(command.player, command.settings, at);
      if (command.ofVisit) this.#entryOf(command.player).visitedAt = at;
    } else if (command.type === "kick") {
      Object.assign(this.#endVisit(command.player, at), { kickedAt: at, reason: command.reason });
    } else if (command.type === "remove") {
      Object.assign(this.#endVisit(command.player, at), { settings: undefined, removedAt: at });
      this.#removed.add(command.player);
    }
  }

  /** `at` is the count of the admission's command. What the game has said since then wins. */
  recordAdmission(player: string, settings: PlayerSettings, at: number): void {
    const { kickedAt, removedAt } = this.#entryOf(player);
    if (removedAt > at) return;
    this.#endVisit(player, at);
    this.#set(player, settings, at);
    if (kickedAt > at) this.#endVisit(player, kickedAt);
    else Object.assign(this.#entryOf(player), { admittedAt: at, kickedAt: 0, removedAt: 0 });
  }

  /** The relay has answered the command with this count, and so has carried out all before it. */
  confirm(count: number): void {
    this.#confirmed = Math.max(this.#confirmed, count);
    for (const player of this.#removed) {
      if (this.#entryOf(player).removedAt > count) continue;
      this.#entries.delete(player);
      this.#removed.delete(player);
    }
  }

  /** What the relay may have missed. One that has restarted has missed everything, and has forgotten its kicks. */
  replay(restarted: boolean, isVisiting: (player: string) => boolean): Command[] {
    if (restarted) this.#confirmed = 0;
    const commands: Command[] = [];
    for (const [player, entry] of this.#entries) {
      const { settings, updatedAt, setAt, visitedAt, admittedAt, removedAt, kickedAt, reason } = entry;
      if (kickedAt > this.#confirmed) commands.push({ type: "kick", player, reason });
      if (removedAt > this.#confirmed) commands.push({ type: "remove", player });
      if (!settings || updatedAt <= this.#confirmed) continue;
      // Another of the game's servers may have changed the rest since.
      const missed = Object.entries(settings).filter(([name]) => setAt[name] > this.#confirmed);
      if (admittedAt > this.#confirmed) {
        commands.push({ type: "admit", player, settings: Object.fromEntries(missed) });
        continue;
      }
      // A visit that a restart has cut short goes on when another of the game's servers admits the player again.
      const oldUntil = restarted && isVisiting(player) ? 0 : visitedAt;
      const old = missed.filter(([name]) => setAt[name] <= oldUntil);
      const fresh = missed.filter(([name]) => setAt[name] > oldUntil);
      if (old.length > 0) commands.push({ type: "update", player, settings: Object.fromEntries(old), ofVisit: true });
      if (updatedAt > oldUntil) commands.push({ type: "update", player, settings: Object.fromEntries(fresh) });
    }
    return commands;
  }

  #set(player: string, settings: PlayerSettings, at: number): void {
    const entry = this.#entryOf(player);
    entry.settings ??= {};
    entry.updatedAt = Math.max(entry.updatedAt, at);
    for (const [name, value] of Object.entries(settings)) {
      if (entry.setAt[name] > at) continue;
      Object.assign(entry.settings, { [name]: value });
      entry.setAt[name] = at;
    }
    this.#removed.delete(player);
  }

  /** Forgets the admission, and the rights that were given before `at`. */
  #endVisit(player: string, at: number): Entry {
    const entry = this.#entryOf(player);
    entry.admittedAt = 0;
    for (const name of Object.keys(entry.settings ?? {}) as (keyof PlayerSettings)[]) {
      if (entry.setAt[name] < at && !RESTRICTIONS.some((kept) => kept === name)) delete entry.settings?.[name];
    }
    return entry;
  }

  #entryOf(player: string): Entry {
    const entry = this.#entries.get(player) ?? {
      setAt: {},
      updatedAt: 0,
      visitedAt: 0,
      admittedAt: 0,
      removedAt: 0,
      kickedAt: 0,
    };
    this.#entries.set(player, entry);
    return entry;
  }
}
