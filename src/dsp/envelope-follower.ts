import { NEGLIGIBLE } from "./silence.ts";

/** Smooths a level, rising at one speed and falling at another. Each time is that of covering 63% of a step. */
export class EnvelopeFollower {
  /** In seconds. At 0 the envelope rises at once. */
  attack = 0.01;
  /** In seconds. */
  release = 0.1;
  /** The envelope at the end of the last block. */
  value = 0;
  readonly #sampleRate: number;

  constructor(sampleRate: number) {
    this.#sampleRate = sampleRate;
  }

  /** Replaces samples with the envelope of their magnitude. */
  process(samples: Float32Array, frames: number): void {
    const rise = 1 - Math.exp(-1 / (this.attack * this.#sampleRate));
    const fall = 1 - Math.exp(-1 / (this.release * this.#sampleRate));
    let value = this.value;
    for (let i = 0; i < frames; i++) {
      const gap = Math.abs(samples[i]) - value;
      value += gap * (gap > 0 ? rise : fall);
      samples[i] = value;
    }
    this.value = value < NEGLIGIBLE ? 0 : value;
  }

  reset(): void {
    this.value = 0;
  }
}
