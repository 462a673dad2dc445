/**
 * What an overloaded relay gives up, in order: the least milliseconds between a listener's bundles, and their share of
 * `maxTalkers`. A packet costs far more than a frame in it, so fewer talkers save little by themselves. They make room
 * for a longer bundle in one packet, and that saves much.
 */
const LEVELS = [
  { period: 0, share: 1 },
  { period: 20, share: 1 },
  { period: 30, share: 6 / 8 },
  { period: 40, share: 5 / 8 },
  { period: 50, share: 4 / 8 },
  { period: 60, share: 3 / 8 },
  { period: 60, share: 2 / 8 },
];

/** A window of this many milliseconds is late if the relay was never within `LATE` milliseconds of its time. */
const WINDOW = 100;
const LATE = 10;

/** One stall and the rush after it are no overload. */
const LATE_WINDOWS = 3;

/** Milliseconds for which packets may wait unread at the last level. */
const LONGEST_BACKLOG = 40;

/** The calm windows before it takes on more again. They double each time that this proves too much. */
const LEAST_PATIENCE = 10;
const MOST_PATIENCE = 160;

/** It takes on more only with this share of its time to spare. A core that is just full takes long to get over each pause. */
const HEADROOM = 0.2;

/** The calm windows from one level to the next, on the way back. */
const TRIAL_WINDOWS = 5;

/**
 * Decides how much a relay that can't keep up leaves out. It drops the least audible talkers, where it would otherwise
 * delay all of them by seconds. Times are in milliseconds.
 */
export class LoadShedder {
  #level = 0;
  #judgedAt = 0;
  #leastLateness = Number.POSITIVE_INFINITY;
  #lateWindows = 0;
  #calmWindows = 0;
  /** When they began, and how long the relay had been idle by then. */
  #calmSince = { now: 0, idle: 0 };
  #patience = LEAST_PATIENCE;
  /** Whether it is on its way back. Then it does not wait to see if being late is an accident. */
  #isTrying = false;

  /** The least time between a listener's bundles. */
  get period(): number {
    return LEVELS[this.#level].period;
  }

  /** Of their `maxTalkers`, that listeners get. */
  get share(): number {
    return LEVELS[this.#level].share;
  }

  /** With no talker left to drop, a backlog of frames goes to nobody. That clears it, where it would stand for a second. */
  dropsInput(inputLateness: number): boolean {
    return this.#level === LEVELS.length - 1 && inputLateness > LONGEST_BACKLOG;
  }

  /**
   * `lateness` is how far behind the relay is now, and `idle` how long it has had nothing to do, in all. Returns whether
   * `period` or `share` has changed.
   */
  judge(lateness: number, idle: number, now: number): boolean {
    this.#leastLateness = Math.min(this.#leastLateness, lateness);
    if (now - this.#judgedAt < WINDOW) return false;
    const before = this.#level;
    if (this.#leastLateness > LATE) this.#wasLate();
    else this.#wasCalm((idle - this.#calmSince.idle) / (now - this.#calmSince.now));
    if (this.#calmWindows === 0) this.#calmSince = { now, idle };
    this.#leastLateness = Number.POSITIVE_INFINITY;
    this.#judgedAt = now;
    return this.#level !== before;
  }

  #wasLate(): void {
    this.#calmWindows = 0;
    if (this.#isTrying) this.#patience = Math.min(2 * this.#patience, MOST_PATIENCE);
    else if (++this.#lateWindows < LATE_WINDOWS) return;
    this.#isTrying = false;
    this.#level = Math.min(this.#level + 1, LEVELS.length - 1);
  }

  #wasCalm(idleShare: number): void {
    this.#lateWindows = 0;
    if (++this.#calmWindows < (this.#isTrying ? TRIAL_WINDOWS : this.#patience)) return;
    this.#calmWindows = 0;
    if (this.#level === 0) this.#patience = LEAST_PATIENCE;
    this.#isTrying = this.#level > 0 && idleShare >= HEADROOM;
    if (this.#isTrying) this.#level--;
  }
}
