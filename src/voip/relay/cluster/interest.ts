import type { Bus } from "./bus.ts";

/** Keeps one subscription for each subject that anybody needs. */
export class Interest<Owner> {
  readonly #bus: Bus;
  readonly #receive: (bytes: Uint8Array) => void;
  readonly #needs = new Map<Owner, readonly string[]>();
  readonly #subscriptions = new Map<string, { owners: number; end(): void }>();

  constructor(bus: Bus, receive: (bytes: Uint8Array) => void) {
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
