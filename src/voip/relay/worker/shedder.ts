/** The waits are judged over this many milliseconds. */
const WINDOW = 100;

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
export class Shedder {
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
