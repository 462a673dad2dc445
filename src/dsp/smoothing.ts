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
