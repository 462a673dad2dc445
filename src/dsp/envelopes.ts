// Building blocks that follow the level of a signal.
import { NEGLIGIBLE } from "./levels.ts";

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

/**
 * Bridges the troughs of a level, so that a steady tone reads as its peak with no ripple. The output is at least the
 * largest of the last `holdFrames` inputs, and forgets any input within twice that time.
 */
export class PeakHold {
  readonly #holdFrames: number;
  #held = 0;
  /** The largest input since `#held` was taken. */
  #runnerUp = 0;
  #framesLeft = 0;

  constructor(holdFrames: number) {
    this.#holdFrames = Math.max(1, Math.ceil(holdFrames));
  }

  /** Replaces levels, which are never negative, with their held peaks. */
  process(levels: Float32Array, frames: number): void {
    let held = this.#held;
    let runnerUp = this.#runnerUp;
    let framesLeft = this.#framesLeft;
    for (let i = 0; i < frames; i++) {
      if (levels[i] > runnerUp) runnerUp = levels[i];
      if (--framesLeft <= 0 || runnerUp >= held) {
        held = runnerUp;
        runnerUp = 0;
        framesLeft = this.#holdFrames;
      }
      levels[i] = held;
    }
    this.#held = held;
    this.#runnerUp = runnerUp;
    this.#framesLeft = framesLeft;
  }

  reset(): void {
    this.#held = 0;
    this.#runnerUp = 0;
    this.#framesLeft = 0;
  }
}

/** The mean of the last `length` samples. It turns a step into a straight line of that length. */
export class MovingAverage {
  readonly #window: Float32Array;
  #next = 0;
  #sum = 0;

  constructor(length: number) {
    this.#window = new Float32Array(length);
  }

  process(samples: Float32Array, frames: number): void {
    const recent = this.#window;
    const scale = 1 / recent.length;
    let next = this.#next;
    let sum = this.#sum;
    for (let i = 0; i < frames; i++) {
      sum += samples[i] - recent[next];
      recent[next] = samples[i];
      if (++next === recent.length) next = 0;
      samples[i] = sum * scale;
    }
    this.#next = next;
    this.#sum = sum;
  }

  reset(): void {
    this.#window.fill(0);
    this.#next = 0;
    this.#sum = 0;
  }
}
