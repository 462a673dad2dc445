import { Ramp } from "./ramp.ts";
import { NEGLIGIBLE } from "./silence.ts";

/** What an echo loses on one trip round a feedback loop: a gain and a one-pole low-pass, which flushes denormals. */
export class LossFilter {
  /** At 0 Hz. */
  gain = 1;
  /** From 0, which filters nothing, up to but not including 1. */
  pole = 0;
  readonly #feed = new Ramp();
  readonly #pole = new Ramp();
  #last = 0;

  /** Starts a block, over which the filter moves to its settings. */
  begin(frames: number): void {
    this.#feed.target = this.gain * (1 - this.pole);
    this.#pole.target = this.pole;
    this.#feed.begin(frames);
    this.#pole.begin(frames);
  }

  /** Filters the next span of the block in place. */
  process(samples: Float32Array, start: number, end: number): void {
    const feedStep = this.#feed.step;
    const poleStep = this.#pole.step;
    let feed = this.#feed.from + feedStep * start;
    let pole = this.#pole.from + poleStep * start;
    let last = this.#last;
    for (let i = start; i < end; i++) {
      feed += feedStep;
      pole += poleStep;
      last = feed * samples[i] + pole * last;
      if (Math.abs(last) < NEGLIGIBLE) last = 0;
      samples[i] = last;
    }
    this.#last = last;
  }

  reset(): void {
    this.#feed.reset();
    this.#pole.reset();
    this.#last = 0;
  }
}
