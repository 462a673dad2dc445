import type { Command } from "../messages.ts";
import type { PlayerSettings } from "../settings.ts";

/** Each number is the count of commands at the time, or 0 for never. */
interface Entry {
  settings: PlayerSettings | undefined;
  updatedAt: number;
  /** Of each setting. */
  setAt: Record<string, number>;
  removedAt: number;
  kickedAt: number;
  reason: string | undefined;
}

/** All that a game has told a relay, boiled down to one entry a player, to tell again after a break or a restart. */
export class CommandLog {
  /** Of the commands so far. */
  count = 0;
  readonly #entries = new Map<string, Entry>();
  readonly #removed = new Set<string>();
  /** The relay has carried out this many. */
  #confirmed = 0;

  record(command: Command): void {
    const at = ++this.count;
    if (!("player" in command)) return;
    const { player } = command;
    const entry = this.#entries.get(player) ?? {
      settings: undefined,
      updatedAt: 0,
      setAt: {},
      removedAt: 0,
      kickedAt: 0,
      reason: undefined,
    };
    this.#entries.set(player, entry);
    if (command.type === "kick") {
      entry.kickedAt = at;
      entry.reason = command.reason;
    } else if (command.type === "remove") {
      entry.settings = undefined;
      entry.removedAt = at;
      this.#removed.add(player);
    } else {
      entry.settings = Object.assign(entry.settings ?? {}, command.settings);
      entry.updatedAt = at;
      for (const name in command.settings) entry.setAt[name] = at;
      this.#removed.delete(player);
    }
  }

  /** The relay has answered the command with this count, and so has carried out all before it. */
  confirm(count: number, command?: Command): void {
    this.#confirmed = Math.max(this.#confirmed, count);
    const admitted = command?.type === "admit" ? this.#entries.get(command.player) : undefined;
    if (admitted && admitted.kickedAt < count) admitted.kickedAt = 0;
    if (admitted && admitted.removedAt < count) admitted.removedAt = 0;
    for (const player of this.#removed) {
      if ((this.#entries.get(player)?.removedAt ?? 0) > count) continue;
      this.#entries.delete(player);
      this.#removed.delete(player);
    }
  }

  /** What the relay may have missed. One that has restarted has missed everything, and has forgotten its kicks. */
  replay(restarted: boolean): Command[] {
    if (restarted) this.#confirmed = 0;
    const commands: Command[] = [];
    for (const [player, entry] of this.#entries) {
      const { settings, updatedAt, setAt, removedAt, kickedAt, reason } = entry;
      if (kickedAt > this.#confirmed) commands.push({ type: "kick", player, reason });
      if (removedAt > this.#confirmed) commands.push({ type: "remove", player });
      if (!settings || updatedAt <= this.#confirmed) continue;
      // Another of the game's servers may have changed the rest since.
      const missed = Object.entries(settings).filter(([name]) => setAt[name] > this.#confirmed);
      commands.push({ type: "update", player, settings: Object.fromEntries(missed) });
    }
    return commands;
  }
}
