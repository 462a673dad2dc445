import { resetAll } from "./blocks.ts";
import { DelayLine } from "./delay-line.ts";
import { FirFilter, interpolationTaps } from "./fir-filter.ts";

/** Half the taps of each doubling. The later ones have more room between signal and image, so they need fewer. */
const REACHES = [12, 4, 4];
const TAPER = 7;

/** For each doubling on the way to `factor`, the filter that gives its odd samples. */
export const halfBandTaps = (factor: number): Float64Array[] =>
  REACHES.slice(0, Math.log2(factor)).map((reach) => interpolationTaps(reach, 0.5, TAPER));

/** The frames that a round trip through those filters takes. */
export const roundTripFrames = (filters: readonly Float64Array[]): number =>
  filters.reduce((sum, taps, octave) => sum + (taps.length >> octave), 0);

/**
 * Doubles the rate and halves it again, each with a lag of `reach` frames at the lower rate. In a half-band filter the
 * even samples are only delayed, and the odd ones are interpolated.
 */
class Octave {
  readonly doubled: Float32Array;
  readonly #reach: number;
  readonly #upLine: DelayLine;
  readonly #downLine: DelayLine;
  readonly #upFilter: FirFilter;
  readonly #downFilter: FirFilter;
  readonly #odd: Float32Array;
  #lastOdd = 0;

  constructor(taps: Float64Array, maxFrames: number) {
    const reach = taps.length >> 1;
    this.doubled = new Float32Array(2 * maxFrames);
    this.#reach = reach;
    this.#upLine = new DelayLine(reach);
    this.#downLine = new DelayLine(reach);
    this.#upFilter = new FirFilter(taps, maxFrames);
    this.#downFilter = new FirFilter(taps, maxFrames);
    this.#odd = new Float32Array(maxFrames);
  }

  /** Leaves `samples` changed. */
  up(samples: Float32Array, frames: number): void {
    const doubled = this.doubled;
    const odd = this.#odd;
    this.#upFilter.process(samples, odd, frames);
    this.#upLine.process(samples, frames, this.#reach);
    for (let i = 0; i < frames; i++) {
      doubled[2 * i] = samples[i];
      doubled[2 * i + 1] = odd[i];
    }
  }

  down(samples: Float32Array, frames: number): void {
    const doubled = this.doubled;
    const odd = this.#odd;
    for (let i = 0; i < frames; i++) {
      samples[i] = doubled[2 * i];
      odd[i] = i > 0 ? doubled[2 * i - 1] : this.#lastOdd;
    }
    this.#lastOdd = doubled[2 * frames - 1];
    this.#downLine.process(samples, frames, this.#reach);
    this.#downFilter.process(odd, odd, frames);
    for (let i = 0; i < frames; i++) samples[i] = 0.5 * (samples[i] + odd[i]);
  }

  reset(): void {
    this.#lastOdd = 0;
    this.#upLine.reset();
    this.#downLine.reset();
    this.#upFilter.reset();
    this.#downFilter.reset();
  }
}

/**
 * Runs one channel at 1, 2, 4 or 8 times its rate, so that a nonlinear process aliases less. Call `up`, change what it
 * returns in place, then call `down`. The filters have linear phase, and are flat up to 0.4 of the sample rate.
 */
export class Oversampler {
  readonly factor: number;
  /** Of the round trip. */
  readonly latencyFrames: number;
  readonly #octaves: Octave[];

  constructor(factor: 1 | 2 | 4 | 8, maxFrames: number) {
    const filters = halfBandTaps(factor);
    this.factor = factor;
    this.latencyFrames = roundTripFrames(filters);
    this.#octaves = filters.map((taps, octave) => new Octave(taps, maxFrames << octave));
  }

  /** Returns an array that starts with `frames * factor` samples, and uses `samples` as scratch. */
  up(samples: Float32Array, frames: number): Float32Array {
    let lower = samples;
    for (let octave = 0; octave < this.#octaves.length; octave++) {
      this.#octaves[octave].up(lower, frames << octave);
      lower = this.#octaves[octave].doubled;
    }
    return lower;
  }

  /** Writes the result over the `samples` that `up` was given. */
  down(samples: Float32Array, frames: number): void {
    for (let octave = this.#octaves.length - 1; octave >= 0; octave--) {
      this.#octaves[octave].down(octave === 0 ? samples : this.#octaves[octave - 1].doubled, frames << octave);
    }
  }

  reset(): void {
    resetAll(this.#octaves);
  }
}
