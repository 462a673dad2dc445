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
