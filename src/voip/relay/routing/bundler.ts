import type { Player } from "./player.ts";

/** The milliseconds between a listener's bundles, from so many frames a second on. Below the first, none waits. */
const GEARS = [
  { period: 10, rate: 2000 },
  { period: 20, rate: 10_000 },
];

/** One for each millisecond of the longest period. */
const SPOKES = 20;

/** The rate of frames and their waits are measured over this many milliseconds. */
const WINDOW = 100;

/** A stall looks like a lull and is followed by a rush, so only this many calm windows in a row shorten the period. */
const CALM_WINDOWS = 10;

/**
 * Decides when each listener's frames leave. Each listener has a fixed turn on a wheel, so sends are spread evenly even
 * when everybody hears the same talkers, and a talker's frames all wait about as long. Times are in milliseconds.
 */
export class Bundler {
  /** 0 while the relay is idle. */
  period = 0;
  /** How long the oldest frame of the latest spoke had waited, or 0 once the talk has stopped. */
  lastWait = 0;
  readonly #firstQueuedAt = new Float64Array(SPOKES);
  readonly #spokes: Player[][] = Array.from({ length: SPOKES }, () => []);
  #waiting = 0;
  /** The whole millisecond whose spoke comes next. */
  #next = 0;
  #windowStart = Number.NEGATIVE_INFINITY;
  #framesInWindow = 0;
  #calmWindows = 0;

  /** When `sendDue` next has something to do. */
  get dueAt(): number {
    if (this.#waiting === 0) return Number.POSITIVE_INFINITY;
    let time = this.#next;
    while (this.#spokes[time % SPOKES].length === 0) time++;
    return time;
  }

  /** A frame has been queued for the listener. */
  queued(listener: Player, now: number): void {
    this.#framesInWindow++;
    if (listener.awaitsTurn) return;
    if (this.period === 0 || listener.maxTalkers === 1 || (this.period < SPOKES && hearsOnlyOne(listener, now))) {
      listener.client?.flush();
      return;
    }
    // Empty spokes that have gone by are passed over, or the listener's turn could lie in the past.
    this.#next = Math.min(this.dueAt, Math.max(this.#next, Math.ceil(now)));
    const wait = (((listener.number - this.#next) % this.period) + this.period) % this.period;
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
    if (this.#waiting === 0) this.lastWait = 0;
    const time = this.dueAt;
    if (time > now) return;
    // Whole turns that were missed are not made up for.
    this.#next = time + 1 + SPOKES * Math.floor((now - time) / SPOKES);
    const spoke = this.#spokes[time % SPOKES];
    this.lastWait = now - this.#firstQueuedAt[time % SPOKES];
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
    const gear = GEARS.findLast(({ period, rate }) => measured > (period <= this.period ? rate / 2 : rate));
    const period = gear?.period ?? 0;
    if (period >= this.period || ++this.#calmWindows >= CALM_WINDOWS) {
      this.period = period;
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

/** A relay that is short of time first lets its bundles grow. At twice their period they are full, and that helps no more. */
const LATE = 40;
/** One stall and the rush after it are no overload. */
const LATE_WINDOWS = 3;

const ON_TIME = 25;
const ON_TIME_WINDOWS = 10;

const STEP = 1 / 8;
const LEAST_SHARE = 2 * STEP;

/**
 * Decides what share of their `maxTalkers` listeners get. A relay that can't keep up drops the least audible talkers,
 * where it would otherwise delay all of them by seconds. Times are in milliseconds.
 */
export class LoadShedder {
  share = 1;
  #judgedAt = 0;
  #leastWait = Number.POSITIVE_INFINITY;
  #lateWindows = 0;
  #onTimeWindows = 0;

  /** `wait` is how long the latest bundles of a crowd had waited, or 0 with no crowd. Returns whether `share` has changed. */
  judge(wait: number, now: number): boolean {
    this.#leastWait = Math.min(this.#leastWait, wait);
    if (now - this.#judgedAt < WINDOW) return false;
    this.#lateWindows = this.#leastWait > LATE ? this.#lateWindows + 1 : 0;
    this.#onTimeWindows = this.#leastWait < ON_TIME ? this.#onTimeWindows + 1 : 0;
    this.#leastWait = Number.POSITIVE_INFINITY;
    this.#judgedAt = now;
    const before = this.share;
    if (this.#lateWindows >= LATE_WINDOWS) this.share = Math.max(LEAST_SHARE, before - STEP);
    else if (this.#onTimeWindows >= ON_TIME_WINDOWS) {
      this.share = Math.min(1, before + STEP);
      this.#onTimeWindows = 0;
    }
    return this.share !== before;
  }
}
