import type { Player } from "./player.ts";

/** The milliseconds between a listener's bundles, from so many frames a second on. Below the first, none waits. */
const GEARS = [
  { period: 10, rate: 2000 },
  { period: 20, rate: 10_000 },
];

/** From this period on, the relay is under full load. */
export const FULL_PERIOD = 20;

/** Milliseconds from one spoke to the next. Packets sent in a run cost less than scattered ones, which find the caches cold. */
const STEP = 5;

/** Enough for the longest period of an overload. */
const SPOKES = 12;

/** The rate of frames is measured over this many milliseconds. */
const WINDOW = 100;

/** A stall looks like a lull and is followed by a rush, so only this many calm windows in a row shorten the period. */
const CALM_WINDOWS = 10;

/**
 * Decides when each listener's frames leave. Each listener has a fixed turn on a wheel, so sends are spread evenly even
 * when everybody hears the same talkers, and a talker's frames all wait about as long. Times are in milliseconds.
 */
export class Bundler {
  /** An overloaded relay raises it. */
  leastPeriod = 0;
  /** How much longer than the period the oldest frame of the latest spoke had waited, or 0 once the talk has stopped. */
  lateness = 0;
  readonly #firstQueuedAt = new Float64Array(SPOKES);
  readonly #spokes: Player[][] = Array.from({ length: SPOKES }, () => []);
  #waiting = 0;
  #gearPeriod = 0;
  /** The step, counted from time 0, whose spoke comes next. */
  #next = 0;
  #windowStart = Number.NEGATIVE_INFINITY;
  #framesInWindow = 0;
  #calmWindows = 0;

  /** 0 while the relay is idle. */
  get period(): number {
    return Math.max(this.#gearPeriod, this.leastPeriod);
  }

  get isFullyLoaded(): boolean {
    return this.period >= FULL_PERIOD;
  }

  /** When `sendDue` next has something to do. */
  get dueAt(): number {
    return STEP * this.#dueStep;
  }

  get #dueStep(): number {
    if (this.#waiting === 0) return Number.POSITIVE_INFINITY;
    let step = this.#next;
    while (this.#spokes[step % SPOKES].length === 0) step++;
    return step;
  }

  /** A frame has been queued for the listener. */
  queued(listener: Player, now: number): void {
    this.#framesInWindow++;
    if (listener.awaitsTurn) return;
    const { period } = this;
    const isAlone = period < FULL_PERIOD ? hearsOnlyOne(listener, now) : listener.maxTalkers === 1;
    if (period === 0 || (isAlone && this.leastPeriod === 0)) {
      listener.client?.flush();
      return;
    }
    // Empty spokes that have gone by are passed over, or the listener's turn could lie in the past.
    this.#next = Math.min(this.#dueStep, Math.max(this.#next, Math.ceil(now / STEP)));
    const steps = period / STEP;
    const wait = (((listener.number - this.#next) % steps) + steps) % steps;
    const spoke = (this.#next + wait) % SPOKES;
    if (this.#spokes[spoke].push(listener) === 1) this.#firstQueuedAt[spoke] = now;
    this.#waiting++;
    listener.awaitsTurn = true;
  }

  /**
   * Call it every 10 ms or so, and at `dueAt`.
   * It sends one spoke at most, so that a relay that is behind reads its sockets in between. The wheel then turns more
   * slowly and the bundles grow, where catching up at once would starve the input and leave them nearly empty.
   */
  sendDue(now: number): void {
    if (now - this.#windowStart >= WINDOW) this.#changeGear(now);
    if (this.#waiting === 0) this.lateness = 0;
    const step = this.#dueStep;
    if (STEP * step > now) return;
    // Whole turns that were missed are not made up for.
    this.#next = step + 1 + SPOKES * Math.floor((now / STEP - step) / SPOKES);
    const spoke = this.#spokes[step % SPOKES];
    this.lateness = now - this.#firstQueuedAt[step % SPOKES] - this.period;
    for (const listener of spoke) {
      listener.awaitsTurn = false;
      listener.client?.flush();
    }
    this.#waiting -= spoke.length;
    spoke.length = 0;
  }

  #changeGear(now: number): void {
    const measured = (1000 * this.#framesInWindow) / (now - this.#windowStart);
    // A change is jitter to the clients, so a gear is kept down to half of its rate.
    const gear = GEARS.findLast(({ period, rate }) => measured > (period <= this.#gearPeriod ? rate / 2 : rate));
    const period = gear?.period ?? 0;
    if (period >= this.#gearPeriod || ++this.#calmWindows >= CALM_WINDOWS) {
      this.#gearPeriod = period;
      this.#calmWindows = 0;
    }
    this.#windowStart = now;
    this.#framesInWindow = 0;
  }
}

/** Then a bundle has nothing to wait for. Under full load it is not asked, since a stall makes all talkers look quiet. */
function hearsOnlyOne({ heard }: Player, now: number): boolean {
  let count = 0;
  for (const { talker } of heard) if (now < talker.quietAt && ++count > 1) return false;
  return true;
}
