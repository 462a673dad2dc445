import { StallMeter } from "../stats.ts";

/** One timer for work that falls due at uneven times. Times are readings of `performance.now()`. */
export class Pacer {
  readonly meter = new StallMeter();
  readonly #work: (now: number) => number;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Number.POSITIVE_INFINITY;

  /** `work` returns when it is due again. */
  constructor(work: (now: number) => number) {
    this.#work = work;
  }

  /** Brings the next run forward, if it is later than this. */
  wakeBy(time: number, now: number): void {
    if (time >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = time;
    this.#timer = setTimeout(this.#run, Math.max(1, Math.round(time - now)));
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#dueAt = Number.NEGATIVE_INFINITY;
  }

  readonly #run = (): void => {
    const now = performance.now();
    this.meter.record(now - this.#dueAt);
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.wakeBy(this.#work(now), performance.now());
  };
}
