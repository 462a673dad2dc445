import { type SincFilter, sincFilterFor, weightsAt } from "../../platform/addon.ts";

/**
 * Converts a mono stream that comes in chunks of any size. Output frame `n` lies at the input's time `n / toRate`, and
 * comes 12 frames of the lower rate late. Equal rates pass untouched and at once.
 */
export class StreamResampler {
  readonly fromRate: number;
  readonly toRate: number;
  readonly #filter: SincFilter | undefined;
  /** The input that is still needed. The next output frame's first tap lies on its first frame. */
  #input: Float32Array;
  #held: number;
  /** How far the next output frame lies past an input frame, times `toRate`, so that whole rates never drift. */
  #remainder = 0;
  #output = new Float32Array(0);

  constructor(fromRate: number, toRate: number) {
    this.fromRate = fromRate;
    this.toRate = toRate;
    this.#filter = fromRate === toRate ? undefined : sincFilterFor(fromRate / toRate);
    this.#held = this.#filter ? this.#filter.taps / 2 - 1 : 0;
    this.#input = new Float32Array(this.#held);
  }

  /** The result is good until the next call. */
  process(samples: Float32Array): Float32Array {
    if (!this.#filter) return samples;
    this.#append(samples);
    const { taps } = this.#filter;
    const { fromRate, toRate } = this;
    const input = this.#input;
    const output = this.#output;
    let remainder = this.#remainder;
    let first = 0;
    let made = 0;
    while (first + taps <= this.#held) {
      const weights = weightsAt(this.#filter, remainder / toRate);
      let sum = 0;
      for (let tap = 0; tap < taps; tap++) sum += input[first + tap] * weights[tap];
      output[made++] = sum;
      for (remainder += fromRate; remainder >= toRate; remainder -= toRate) first++;
    }
    this.#remainder = remainder;
    input.copyWithin(0, first, this.#held);
    this.#held -= first;
    return output.subarray(0, made);
  }

  /** Ends the stream, and returns the frames that were waiting for later input. */
  finish(): Float32Array {
    const after = new Float32Array(this.#filter ? this.#filter.taps / 2 : 0);
    // The wave is carried on by its mirror image, since a leap to silence would ring back into the last frames.
    const last = this.#held - 1;
    for (let i = 0; i < after.length; i++) after[i] = 2 * this.#input[last] - this.#input[Math.max(0, last - 1 - i)];
    return this.process(after);
  }

  #append(samples: Float32Array): void {
    const length = this.#held + samples.length;
    if (length > this.#input.length) {
      const larger = new Float32Array(length);
      larger.set(this.#input.subarray(0, this.#held));
      this.#input = larger;
      this.#output = new Float32Array(Math.ceil((length * this.toRate) / this.fromRate) + 1);
    }
    this.#input.set(samples, this.#held);
    this.#held = length;
  }
}
