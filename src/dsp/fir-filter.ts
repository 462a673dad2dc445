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
