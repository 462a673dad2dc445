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
