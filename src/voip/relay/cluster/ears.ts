import type { TalkerFilter } from "../contract.ts";
import type { Player } from "../core/player.ts";
import type { Bus } from "./bus.ts";
import { Interest } from "./interest.ts";
import type { Subjects } from "./subjects.ts";

/** Subscribes to the speech that this relay's listeners and recordings can use, and to the presence of their rooms. */
export class Ears {
  /** Those whom the game has named to this relay. It is told when they speak, wherever they are connected. */
  readonly named = new Set<string>();
  readonly #subjects: Subjects;
  readonly #speech: Interest<string | TalkerFilter>;
  readonly #presence: Interest<string>;
  /** Of the listeners who have a place. */
  readonly #cells = new Map<string, string>();

  constructor(bus: Bus, subjects: Subjects, on: Record<"speech" | "presence", (bytes: Uint8Array) => void>) {
    this.#subjects = subjects;
    this.#speech = new Interest(bus, on.speech);
    this.#presence = new Interest(bus, on.presence);
  }

  get subscriptions(): number {
    return this.#speech.size + this.#presence.size;
  }

  /** After any change but a move. `player` is `undefined` once they are removed. */
  follow(id: string, player: Player | undefined, listensHere: boolean): void {
    const listener = listensHere ? player : undefined;
    if (!player) this.named.delete(id);
    if (listener?.position) this.#cells.set(id, this.#subjects.cellOf(listener.position));
    else this.#cells.delete(id);
    this.#speech.set(id, listener ? this.#subjects.ofListener(listener) : []);
    this.#presence.set(
      id,
      player && (listener || this.named.has(id)) ? [this.#subjects.presence(player.roomName)] : [],
    );
  }

  moved(player: Player): void {
    const cell = this.#cells.get(player.id);
    if (cell && player.position && cell !== this.#subjects.cellOf(player.position))
      this.follow(player.id, player, true);
  }

  /** Returns a function that ends it. */
  record(filter: TalkerFilter): () => void {
    this.#speech.set(filter, this.#subjects.ofRecording(filter.room));
    return () => this.#speech.set(filter, []);
  }
}
