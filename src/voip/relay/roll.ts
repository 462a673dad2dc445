import type { EventReport, Hello } from "./messages.ts";

/** Who is present and who is speaking, by the reports so far. */
export class Roll {
  readonly #speaking = new Map<string, boolean>();

  get present(): Hello["present"] {
    return Array.from(this.#speaking, ([player, speaking]) => ({ player, speaking }));
  }

  isSpeaking(player: string): boolean {
    return this.#speaking.get(player) === true;
  }

  apply(report: EventReport): void {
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
