import { Status } from "../protocol/reports.ts";

/** The load is averaged over about this many seconds of audio. */
const AVERAGING_SECONDS = 0.5;

/** One turn counts as no more than this, so that a single stall does not pass for an overload. */
const MOST = 3;

/** Keeps `Status.Load`. A clock that only counts whole milliseconds will do, since its errors average out. */
export class LoadMeter {
  readonly #status: Float64Array;
  readonly #now: () => number;
  readonly #stride: number;
  readonly #startedAt = new Float64Array(1);
  #turn = 0;

  /** `now` gives milliseconds. Reading a clock makes garbage, so only one turn in `stride` is timed. */
  constructor(status: Float64Array, now: () => number, stride: number) {
    this.#status = status;
    this.#now = now;
    this.#stride = stride;
  }

  begin(): void {
    this.#turn = (this.#turn + 1) % this.#stride;
    if (this.#turn === 0) this.#startedAt[0] = this.#now();
  }

  end(frames: number, sampleRate: number): void {
    if (this.#turn !== 0) return;
    const seconds = frames / sampleRate;
    const load = Math.min(MOST, (this.#now() - this.#startedAt[0]) / 1000 / seconds);
    const weight = Math.min(1, (seconds * this.#stride) / AVERAGING_SECONDS);
    this.#status[Status.Load] += (load - this.#status[Status.Load]) * weight;
  }
}
