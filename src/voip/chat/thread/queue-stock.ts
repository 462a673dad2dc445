import type { QueueBankWriter } from "../../../platform/addon.ts";
import type { SparePool, Tell } from "../messages.ts";
import { kindOf, type Route, type RouteType } from "../route-names.ts";

/** A queue that has not played out after this many milliseconds belongs to a mixer that stands still. */
const LONGEST_DRAIN = 2000;

/** The queues that no talker has: spares to lend, and those on their way back to the game thread. */
export class QueueStock {
  readonly #writer: QueueBankWriter;
  readonly #tell: Tell;
  readonly #pools: Map<string, SparePool>;
  /** By key: since when. */
  readonly #retired = new Map<number, number>();

  constructor(writer: QueueBankWriter, pools: readonly SparePool[], tell: Tell) {
    this.#writer = writer;
    this.#tell = tell;
    this.#pools = new Map(pools.map((pool) => [pool.kind, pool]));
  }

  /** For a route that the game has not bound yet. `undefined` if its kind is switched off. */
  unlessOf(route: Route): readonly RouteType[] | undefined {
    return this.#pools.get(kindOf(route))?.unless;
  }

  lend(route: Route): number | undefined {
    return this.#pools.get(kindOf(route))?.keys.shift();
  }

  takeBack(route: Route, key: number): void {
    this.#pools.get(kindOf(route))?.keys.push(key);
  }

  /** Nothing more will be written to one of the game's queues. */
  retire(key: number): void {
    this.#retired.set(key, performance.now());
  }

  releaseDrained(now: number): void {
    for (const [key, since] of this.#retired) {
      if (this.#writer.queued(key) > 0 && now - since < LONGEST_DRAIN) continue;
      this.#retired.delete(key);
      this.#tell({ type: "released", key });
    }
  }
}
