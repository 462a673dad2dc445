import { NEGLIGIBLE } from "./levels.ts";

/** An S-curve from 0 to 1 that is level at both ends, so that a fade along it has no corner. */
export function smoothstep(position: number): number {
  return position * position * (3 - 2 * position);
}

/**
 * A straight line across each block, from the last block's target to this one's. Set `target`, call `begin`, then read
 * it as often as needed. The first block after `reset` is level.
 *
 * Here and in the other building blocks, settings are fields because a fraction passed as an argument can allocate.
 */
export class Ramp {
  /** The value at the block's last frame. */
  target = 0;
  /** @internal The value just before the block's first frame. */
  from = 0;
  /** @internal The change from one frame to the next. */
  step = 0;
  #reached = Number.NaN;

  /** Starts a block of `frames`, which ends on `target`. */
  begin(frames: number): void {
    this.from = Number.isNaN(this.#reached) ? this.target : this.#reached;
    this.step = (this.target - this.from) / frames;
    this.#reached = this.target;
  }

  /** The value at a frame of this block. */
  at(frame: number): number {
    return this.from + this.step * (frame + 1);
  }

  /** Multiplies the samples by the ramp. */
  scale(samples: Float32Array, frames: number): void {
    const { from, step } = this;
    for (let i = 0; i < frames; i++) samples[i] *= from + step * (i + 1);
  }

  /** Crossfades `samples`, in place, from themselves where the ramp is 0 to `wet` where it is 1. */
  blend(samples: Float32Array, wet: Float32Array, frames: number): void {
    const { from, step } = this;
    for (let i = 0; i < frames; i++) {
      const share = from + step * (i + 1);
      samples[i] = samples[i] * (1 - share) + wet[i] * share;
    }
  }

  reset(): void {
    this.#reached = Number.NaN;
  }
}

/** Eases towards a target, for a value such as a delay time that must move more slowly than its parameter does. */
export class Slew {
  /** The first block after `reset` starts here. */
  target = 0;
  readonly #share: number;
  #value = Number.NaN;

  /** It covers 63% of a step in `seconds`. */
  constructor(sampleRate: number, seconds: number) {
    this.#share = 1 - Math.exp(-1 / (seconds * sampleRate));
  }

  /** Fills `output` with the next values. */
  process(output: Float32Array, frames: number): void {
    const target = this.target;
    const kept = 1 - this.#share;
    let gap = Math.abs(this.#value - target) > 1e-9 ? this.#value - target : 0;
    for (let i = 0; i < frames; i++) {
      gap *= kept;
      output[i] = target + gap;
    }
    this.#value = target + gap;
  }

  reset(): void {
    this.#value = Number.NaN;
  }
}

/** The share of a gap that is left after `frames`, where 63% of it is covered in `seconds`. */
export function leftAfter(frames: number, seconds: number, sampleRate: number): number {
  // A time of −0 would otherwise give infinity.
  return Math.exp(-frames / Math.abs(seconds * sampleRate));
}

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
