import type { TalkerFilter } from "../options.ts";
import type { Player } from "../routing/player.ts";
import type { NatsBus } from "./bus.ts";
import type { Subjects } from "./subjects.ts";

/** Keeps one subscription for each subject that anybody needs. */
class SubscriptionSet<Owner> {
  readonly #bus: NatsBus;
  readonly #receive: (bytes: Uint8Array) => void;
  readonly #needs = new Map<Owner, readonly string[]>();
  readonly #subscriptions = new Map<string, { owners: number; end(): void }>();

  constructor(bus: NatsBus, receive: (bytes: Uint8Array) => void) {
    this.#bus = bus;
    this.#receive = receive;
  }

  get size(): number {
    return this.#subscriptions.size;
  }

  /** Replaces what the owner needs. A subject that is in both lists has no break. */
  set(owner: Owner, subjects: readonly string[]): void {
    for (const subject of subjects) {
      const subscription = this.#subscriptions.get(subject);
      if (subscription) subscription.owners++;
      else this.#subscriptions.set(subject, { owners: 1, end: this.#bus.subscribe(subject, this.#receive) });
    }
    for (const subject of this.#needs.get(owner) ?? []) {
      const subscription = this.#subscriptions.get(subject);
      if (!subscription || --subscription.owners > 0) continue;
      subscription.end();
      this.#subscriptions.delete(subject);
    }
    if (subjects.length > 0) this.#needs.set(owner, subjects);
    else this.#needs.delete(owner);
  }
}

/** Subscribes to the speech that this relay's listeners and recordings can use, and to the presence of their rooms. */
export class Subscriptions {
  /** Those whom the game has named to this relay. It is told when they speak, wherever they are connected. */
  readonly named = new Set<string>();
  readonly #subjects: Subjects;
  readonly #speech: SubscriptionSet<string | TalkerFilter>;
  readonly #presence: SubscriptionSet<string>;
  /** Of the listeners who have a place. */
  readonly #cells = new Map<string, string>();

  constructor(bus: NatsBus, subjects: Subjects, on: Record<"speech" | "presence", (bytes: Uint8Array) => void>) {
    this.#subjects = subjects;
    this.#speech = new SubscriptionSet(bus, on.speech);
    this.#presence = new SubscriptionSet(bus, on.presence);
  }

  get size(): number {
    return this.#speech.size + this.#presence.size;
  }

  /** After any change but a move. `player` is `undefined` once they are removed. */
  follow(id: string, player: Player | undefined, listensHere: boolean): void {
    const listener = listensHere ? player : undefined;
    if (!player) this.named.delete(id);
    if (listener?.position) this.#cells.set(id, this.#subjects.cellOf(listener.position));
    else this.#cells.delete(id);
    this.#speech.set(id, listener ? this.#subjects.ofListener(listener) : []);
    const isFollowed = player && (listener || this.named.has(id));
    this.#presence.set(id, isFollowed ? [this.#subjects.presence(player.roomName)] : []);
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
