import { resetAll } from "./blocks.ts";
import { DelayLine } from "./delay-line.ts";

const GROUP = 8;

/** A finite impulse response filter for one channel, for a few dozen taps. Its cost goes by whole groups of eight. */
export class FirFilter {
  readonly #taps: Float64Array;
  /** For each tap, the sum so far of the later taps' products. */
  readonly #partials: Float64Array;
  /** What each group of taps hands to the one before it. */
  readonly #sums: Float64Array;

  /** `response` is the impulse response. */
  constructor(response: ArrayLike<number>, maxFrames: number) {
    this.#taps = new Float64Array(GROUP * Math.ceil(response.length / GROUP));
    this.#taps.set(response);
    this.#partials = new Float64Array(this.#taps.length);
    this.#sums = new Float64Array(maxFrames);
  }

  /** `output` may be `input`. */
  process(input: Float32Array, output: Float32Array, frames: number): void {
    const sums = this.#sums.fill(0, 0, frames);
    for (let first = this.#taps.length - GROUP; first >= 0; first -= GROUP) this.#addGroup(input, frames, first);
    for (let i = 0; i < frames; i++) output[i] = sums[i];
  }

  reset(): void {
    this.#partials.fill(0);
  }

  /** The transposed form, unrolled so that it runs in registers, at twice the speed of a loop over the taps. */
  #addGroup(input: Float32Array, frames: number, first: number): void {
    const taps = this.#taps;
    const partials = this.#partials;
    const sums = this.#sums;
    const tap0 = taps[first];
    const tap1 = taps[first + 1];
    const tap2 = taps[first + 2];
    const tap3 = taps[first + 3];
    const tap4 = taps[first + 4];
    const tap5 = taps[first + 5];
    const tap6 = taps[first + 6];
    const tap7 = taps[first + 7];
    let partial0 = partials[first];
    let partial1 = partials[first + 1];
    let partial2 = partials[first + 2];
    let partial3 = partials[first + 3];
    let partial4 = partials[first + 4];
    let partial5 = partials[first + 5];
    let partial6 = partials[first + 6];
    let partial7 = partials[first + 7];
    for (let i = 0; i < frames; i++) {
      const x = input[i];
      const sum = partial0 + tap0 * x;
      partial0 = partial1 + tap1 * x;
      partial1 = partial2 + tap2 * x;
      partial2 = partial3 + tap3 * x;
      partial3 = partial4 + tap4 * x;
      partial4 = partial5 + tap5 * x;
      partial5 = partial6 + tap6 * x;
      partial6 = partial7 + tap7 * x;
      partial7 = sums[i];
      sums[i] = sum;
    }
    partials[first] = partial0;
    partials[first + 1] = partial1;
    partials[first + 2] = partial2;
    partials[first + 3] = partial3;
    partials[first + 4] = partial4;
    partials[first + 5] = partial5;
    partials[first + 6] = partial6;
    partials[first + 7] = partial7;
  }
}

/**
 * The impulse response, `2 * reach` long, that delays a signal by `reach - 1 + fraction` frames: a sinc under a cosh
 * window. `fraction` lies strictly between 0 and 1. A higher `taper` is more exact, over a narrower band.
 */
export function interpolationTaps(reach: number, fraction: number, taper: number): Float64Array {
  const taps = Float64Array.from({ length: 2 * reach }, (_, i) => {
    const distance = i - (reach - 1) - fraction;
    const weight = Math.cosh(taper * Math.sqrt(1 - (distance / reach) ** 2));
    return (weight * Math.sin(Math.PI * distance)) / distance;
  });
  const sum = taps.reduce((total, tap) => total + tap);
  return taps.map((tap) => tap / sum);
}

/** Half the taps of each doubling. The later ones have more room between signal and image, so they need fewer. */
const REACHES = [12, 4, 4];
const TAPER = 7;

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

  constructor(reach: number, maxFrames: number) {
    const taps = interpolationTaps(reach, 0.5, TAPER);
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
    const reaches = REACHES.slice(0, Math.log2(factor));
    this.factor = factor;
    this.latencyFrames = reaches.reduce((sum, reach, octave) => sum + ((2 * reach) >> octave), 0);
    this.#octaves = reaches.map((reach, octave) => new Octave(reach, maxFrames << octave));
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
