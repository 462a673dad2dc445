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
