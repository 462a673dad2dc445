import type { QueueBankWriter, Vector } from "../../../platform/addon.ts";
import type { Binding } from "../messages.ts";
import type { Route, RouteType } from "../route-names.ts";
import { Outlet } from "./outlet.ts";
import type { QueueStock } from "./queue-stock.ts";

/** Silence after a talk spurt, for the queue's own fade-out to fall on. */
const TAIL_FRAMES = 320;

/** The queues of one talker, which all play in step. A route uses a spare until the game has bound it. */
export class Outlets {
  readonly #writer: QueueBankWriter;
  readonly #stock: QueueStock;
  readonly #onMiss: () => void;
  /** By route name. `undefined` switches the route off. */
  readonly #bindings = new Map<string, Binding | undefined>();
  /** Oldest first. The first is the one that the others are aligned with. */
  #open: Outlet[] = [];
  /** Those that found no spare in this talk spurt. */
  readonly #missed = new Set<string>();

  constructor(writer: QueueBankWriter, stock: QueueStock, onMiss: () => void) {
    this.#writer = writer;
    this.#stock = stock;
    this.#onMiss = onMiss;
  }

  /** Frames that the mixer has yet to play, or `undefined` if no route is open. */
  get queued(): number | undefined {
    return this.#open.length > 0 ? this.#writer.queued(this.#open[0].key) : undefined;
  }

  get activeNames(): string[] {
    return this.#open.filter(({ isWanted }) => isWanted).map(({ route }) => route.name);
  }

  readonly unlessOf = (route: Route): readonly RouteType[] | undefined =>
    this.#bindings.has(route.name) ? this.#bindings.get(route.name)?.unless : this.#stock.unlessOf(route);

  bind(name: string, binding: Binding | undefined): void {
    const old = this.#bindings.get(name);
    this.#bindings.set(name, binding);
    if (old && !this.#open.some(({ key }) => key === old.key)) this.#stock.retire(old.key);
  }

  /** The game's word on a loudspeaker that has gone must not silence a later one of the same id. */
  unbind(name: string): void {
    this.bind(name, undefined);
    this.#bindings.delete(name);
  }

  /** Fades to these routes. Where none was open, they begin with silence up to `aheadFrames`. */
  aim(
    routes: readonly Route[],
    placeOf: (route: Route) => Vector | undefined,
    aheadFrames: number,
    fades: boolean,
  ): void {
    const known = this.#open.length;
    for (const outlet of this.#open) outlet.isWanted = false;
    for (const route of routes) {
      const outlet = this.#outletFor(route, fades);
      if (!outlet) continue;
      outlet.isWanted = true;
      const position = placeOf(route);
      if (position) this.#writer.place(outlet.key, position);
    }
    if (known === 0 && this.#open.length > 0) {
      // The last talk spurt's tail may still be in one of them.
      this.#open.sort((a, b) => this.#writer.queued(b.key) - this.#writer.queued(a.key));
      this.#open[0].pad(aheadFrames - this.#writer.queued(this.#open[0].key));
    }
    for (const { key } of this.#open.slice(Math.max(1, known))) this.#writer.align(key, this.#open[0].key);
  }

  write(samples: Float32Array): void {
    for (const outlet of this.#open) outlet.write(samples);
    if (this.#open.some(({ isSpent }) => isSpent)) this.#shut(({ isSpent }) => isSpent);
  }

  endSpurt(): void {
    for (const outlet of this.#open) outlet.pad(TAIL_FRAMES);
    this.#shut(() => true);
    this.#missed.clear();
  }

  close(): void {
    this.endSpurt();
    for (const name of this.#bindings.keys()) this.unbind(name);
  }

  #outletFor(route: Route, fades: boolean): Outlet | undefined {
    const binding = this.#bindings.get(route.name);
    const open = this.#open.find((outlet) =>
      binding ? outlet.key === binding.key : outlet.isSpare && outlet.route.name === route.name,
    );
    if (open) return open;
    const key = binding?.key ?? this.#stock.lend(route);
    if (key === undefined) {
      if (!this.#missed.has(route.name)) this.#onMiss();
      this.#missed.add(route.name);
      return undefined;
    }
    const outlet = new Outlet(this.#writer, route, key, !binding, fades);
    this.#open.push(outlet);
    return outlet;
  }

  #shut(isOver: (outlet: Outlet) => boolean): void {
    for (const { route, key, isSpare } of this.#open.filter(isOver)) {
      if (isSpare) this.#stock.takeBack(route, key);
      else if (this.#bindings.get(route.name)?.key !== key) this.#stock.retire(key);
    }
    this.#open = this.#open.filter((outlet) => !isOver(outlet));
  }
}
