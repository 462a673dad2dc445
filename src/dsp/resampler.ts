import { type SincFilter, sincFilterFor } from "./sinc.ts";

/** What a signal is taken to be at a frame before its first or after its last. */
type Beyond = (samples: Float32Array, frame: number) => number;

const silence: Beyond = () => 0;

/** Continues a signal by turning it about its ends. A leap to silence would ring back into it, and make a loop dip. */
export const mirrored: Beyond = (samples, frame) => {
  const last = samples.length - 1;
  if (frame < 0) return 2 * samples[0] - samples[Math.min(last, -frame)];
  return frame > last ? 2 * samples[last] - samples[Math.max(0, 2 * last - frame)] : samples[frame];
};

/** Converts one channel at a fixed ratio. Voices, whose ratio moves, use the same filters in a kernel. */
export class Resampler {
  /** The input frames for each output frame. */
  readonly step: number;
  /** How many input frames past its position an output frame depends on. */
  readonly reach: number;
  /** At a step of 1 there is none, and frames are copied. */
  readonly #filter: SincFilter | undefined;

  constructor(step: number) {
    this.step = step;
    this.#filter = step === 1 ? undefined : sincFilterFor(step);
    this.reach = (this.#filter?.taps ?? 0) / 2;
  }

  /** Fills `output` with the converted signal from its frame `first` on, which at a step of 1 is whole. */
  read(input: Float32Array, first: number, output: Float32Array | Float64Array, beyond: Beyond = silence): void {
    if (!this.#filter) {
      for (let i = 0, frame = first; i < output.length; i++, frame++) {
        output[i] = frame >= 0 && frame < input.length ? input[frame] : beyond(input, frame);
      }
      return;
    }
    const { taps, phaseBits, table } = this.#filter;
    for (let i = 0; i < output.length; i++) {
      const position = (first + i) * this.step;
      const whole = Math.floor(position);
      const phase = (position - whole) * (1 << phaseBits);
      const row = (phase | 0) * taps;
      const blend = phase - (phase | 0);
      let sum = 0;
      for (let tap = 0, frame = whole - taps / 2 + 1; tap < taps; tap++, frame++) {
        const sample = frame >= 0 && frame < input.length ? input[frame] : beyond(input, frame);
        sum += sample * (table[row + tap] + blend * (table[row + taps + tap] - table[row + tap]));
      }
      output[i] = sum;
    }
  }
}

/**
 * Converts a mono stream that comes in chunks of any size. Output frame `n` lies at the input's time `n / toRate`, and
 * comes 12 frames of the lower rate late. Equal rates pass untouched and at once.
 */
export class StreamResampler {
  readonly fromRate: number;
  readonly toRate: number;
  /** How many frames of input the output waits for. */
  readonly reach: number;
  readonly #resampler: Resampler;
  readonly #before: Beyond;
  /** Its first `#held` frames are the input that is still needed. */
  #input = new Float32Array(0);
  #held = 0;
  /** Where in `#input` the next output frame lies, times `toRate`, so that whole rates never drift. */
  #position = 0;
  #output = new Float32Array(0);

  /** `before` gives what precedes the stream. */
  constructor(fromRate: number, toRate: number, before: Beyond = silence) {
    this.#before = before;
    this.fromRate = fromRate;
    this.toRate = toRate;
    this.#resampler = new Resampler(fromRate / toRate);
    this.reach = this.#resampler.reach;
  }

  /** The result is good until the next call. */
  process(samples: Float32Array): Float32Array {
    const { fromRate, toRate, reach } = this;
    if (reach === 0) return samples;
    this.#append(samples);
    const frames = Math.max(0, Math.ceil(((this.#held - reach) * toRate - this.#position) / fromRate));
    const output = this.#output.subarray(0, frames);
    this.#resampler.read(this.#input, this.#position / fromRate, output, this.#before);
    this.#position += frames * fromRate;
    const spent = Math.max(0, Math.floor(this.#position / toRate) - reach);
    this.#input.copyWithin(0, spent, this.#held);
    this.#held -= spent;
    this.#position -= spent * toRate;
    return output;
  }

  /** Ends the stream, and returns the frames that were waiting for later input. */
  finish(): Float32Array {
    const held = this.#input.subarray(0, this.#held);
    return this.process(Float32Array.from({ length: this.reach }, (_, i) => mirrored(held, held.length + i)));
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
