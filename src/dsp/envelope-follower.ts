import { NEGLIGIBLE } from "./silence.ts";

/** New times take over gradually, or an envelope on its way would turn a corner. */
const EASE_SECONDS = 0.01;

/** Smooths a level, rising at one speed and falling at another. Each time is that of covering 63% of a step. */
export class EnvelopeFollower {
  /** In seconds. At 0 the envelope rises at once. Default 0.01. */
  attack = 0.01;
  /** In seconds. Default 0.1. */
  release = 0.1;
  /** The envelope at the end of the last block. */
  value = 0;
  readonly #sampleRate: number;
  /** The share of the gap that one frame covers. NaN until the first block. */
  #rise = Number.NaN;
  #fall = 0;

  constructor(sampleRate: number) {
    this.#sampleRate = sampleRate;
  }

  /** Replaces samples with the envelope of their magnitude. */
  process(samples: Float32Array, frames: number): void {
    const wantedRise = 1 - Math.exp(-1 / (this.attack * this.#sampleRate));
    const wantedFall = 1 - Math.exp(-1 / (this.release * this.#sampleRate));
    const ease = 1 / (EASE_SECONDS * this.#sampleRate);
    let rise = Number.isNaN(this.#rise) ? wantedRise : this.#rise;
    let fall = Number.isNaN(this.#rise) ? wantedFall : this.#fall;
    let value = this.value;
    for (let i = 0; i < frames; i++) {
      rise += (wantedRise - rise) * ease;
      fall += (wantedFall - fall) * ease;
      const gap = Math.abs(samples[i]) - value;
      value += gap * (gap > 0 ? rise : fall);
      samples[i] = value;
    }
    this.#rise = rise;
    this.#fall = fall;
    this.value = value < NEGLIGIBLE ? 0 : value;
  }

  reset(): void {
    this.#rise = Number.NaN;
    this.value = 0;
  }
}
