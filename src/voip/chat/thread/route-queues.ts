import type { QueueGroupWriter, Vector } from "../../../platform/addon.ts";
import type { Binding, SparePool } from "../messages.ts";
import { kindOf, type Route, type RouteType } from "../routes.ts";

/** A queue that has not played out after this many milliseconds belongs to a mixer that stands still. */
const LONGEST_DRAIN = 2000;

/** The queues that no talker has: spares to lend, and those on their way back to the game thread. */
export class QueuePool {
  readonly writer: QueueGroupWriter;
  readonly #pools: Map<string, SparePool>;
  /** By key: since when. */
  readonly #retired = new Map<number, number>();

  constructor(writer: QueueGroupWriter, pools: readonly SparePool[]) {
    this.writer = writer;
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

  /** `release` is given the key of each retired queue that has played out. */
  releaseDrained(now: number, release: (key: number) => void): void {
    for (const [key, since] of this.#retired) {
      if (this.writer.queued(key) > 0 && now - since < LONGEST_DRAIN) continue;
      this.#retired.delete(key);
      release(key);
    }
  }
}

/** A route that comes or goes in mid-speech fades over 10 ms. */
const FADE_FRAMES = 480;
/** One that has gone is fed silence for 100 ms, by when the mixer has reported on any that took its place. */
const LINGER_FRAMES = 4800;

/** The most that is written at once: one packet of 20 ms. */
export const PIECE_FRAMES = 960;
const SILENCE = new Float32Array(PIECE_FRAMES);
const faded = new Float32Array(PIECE_FRAMES);

/** One queue that a talker's speech is being written to. */
class RouteQueue {
  readonly route: Route;
  readonly key: number;
  readonly isSpare: boolean;
  /** False fades it out. */
  isWanted = true;
  readonly #writer: QueueGroupWriter;
  /** Its gain, from 0 to `FADE_FRAMES`. */
  #openness: number;
  #silentFrames = 0;

  constructor(writer: QueueGroupWriter, route: Route, key: number, isSpare: boolean, fadesIn: boolean) {
    this.#writer = writer;
    this.route = route;
    this.key = key;
    this.isSpare = isSpare;
    this.#openness = fadesIn ? 0 : FADE_FRAMES;
  }

  get isSpent(): boolean {
    return this.#silentFrames >= LINGER_FRAMES;
  }

  write(samples: Float32Array): void {
    const step = this.isWanted ? 1 : -1;
    this.#silentFrames = this.#openness === 0 && !this.isWanted ? this.#silentFrames + samples.length : 0;
    if (this.isWanted && this.#openness === FADE_FRAMES) {
      this.#writer.write(this.key, samples);
      return;
    }
    for (let i = 0; i < samples.length; i++) {
      this.#openness = Math.max(0, Math.min(FADE_FRAMES, this.#openness + step));
      faded[i] = (samples[i] * this.#openness) / FADE_FRAMES;
    }
    this.#writer.write(this.key, faded.subarray(0, samples.length));
  }

  pad(frames: number): void {
    for (let left = frames; left > 0; left -= PIECE_FRAMES) this.#writer.write(this.key, SILENCE.subarray(0, left));
  }
}

/** Silence after a talk spurt, for the queue's own fade-out to fall on. */
const TAIL_FRAMES = 320;

/** The queues of one talker, which all play in step. A route uses a spare until the game has bound it. */
export class RouteQueues {
  readonly #writer: QueueGroupWriter;
  readonly #pool: QueuePool;
  /** By route name. `undefined` switches the route off. */
  readonly #bindings = new Map<string, Binding | undefined>();
  /** Oldest first. The first is the one that the others are aligned with. */
  #open: RouteQueue[] = [];

  constructor(pool: QueuePool) {
    this.#writer = pool.writer;
    this.#pool = pool;
  }

  /** Frames that the mixer has yet to play, or `undefined` if no route is open. */
  get queued(): number | undefined {
    return this.#open.length > 0 ? this.#writer.queued(this.#open[0].key) : undefined;
  }

  get activeNames(): string[] {
    return this.#open.filter(({ isWanted }) => isWanted).map(({ route }) => route.name);
  }

  readonly unlessOf = (route: Route): readonly RouteType[] | undefined =>
    this.#bindings.has(route.name) ? this.#bindings.get(route.name)?.unless : this.#pool.unlessOf(route);

  bind(name: string, binding: Binding | undefined): void {
    const old = this.#bindings.get(name);
    this.#bindings.set(name, binding);
    if (old && !this.#open.some(({ key }) => key === old.key)) this.#pool.retire(old.key);
  }

  /** The game's word on a loudspeaker that has gone must not silence a later one of the same id. */
  unbind(name: string): void {
    this.bind(name, undefined);
    this.#bindings.delete(name);
  }

  /** Fades to these routes. Where none was open, they begin with silence up to `aheadFrames`. */
  route(
    routes: readonly Route[],
    placeOf: (route: Route) => Vector | undefined,
    aheadFrames: number,
    fades: boolean,
  ): void {
    const known = this.#open.length;
    for (const queue of this.#open) queue.isWanted = false;
    for (const route of routes) {
      const queue = this.#queueFor(route, fades);
      if (!queue) continue;
      queue.isWanted = true;
      const position = placeOf(route);
      if (position) this.#writer.place(queue.key, position);
    }
    if (known === 0 && this.#open.length > 0) {
      // The last talk spurt's tail may still be in one of them.
      this.#open.sort((a, b) => this.#writer.queued(b.key) - this.#writer.queued(a.key));
      this.#open[0].pad(aheadFrames - this.#writer.queued(this.#open[0].key));
    }
    for (const { key } of this.#open.slice(Math.max(1, known))) this.#writer.align(key, this.#open[0].key);
  }

  write(samples: Float32Array): void {
    for (const queue of this.#open) queue.write(samples);
    if (this.#open.some(({ isSpent }) => isSpent)) this.#shut(({ isSpent }) => isSpent);
  }

  endSpurt(): void {
    for (const queue of this.#open) queue.pad(TAIL_FRAMES);
    this.#shut(() => true);
  }

  close(): void {
    this.endSpurt();
    for (const name of this.#bindings.keys()) this.unbind(name);
  }

  #queueFor(route: Route, fades: boolean): RouteQueue | undefined {
    const binding = this.#bindings.get(route.name);
    const open = this.#open.find((queue) =>
      binding ? queue.key === binding.key : queue.isSpare && queue.route.name === route.name,
    );
    if (open) return open;
    const key = binding?.key ?? this.#pool.lend(route);
    if (key === undefined) return undefined;
    const queue = new RouteQueue(this.#writer, route, key, !binding, fades);
    this.#open.push(queue);
    return queue;
  }

  #shut(isOver: (queue: RouteQueue) => boolean): void {
    for (const { route, key, isSpare } of this.#open.filter(isOver)) {
      if (isSpare) this.#pool.takeBack(route, key);
      else if (this.#bindings.get(route.name)?.key !== key) this.#pool.retire(key);
    }
    this.#open = this.#open.filter((queue) => !isOver(queue));
  }
}
