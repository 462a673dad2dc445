import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Bearing } from "../spatial/bearing.ts";

const WIDTH = Bearing.Count - Bearing.Gain;

/** The part of each voice's bearing that must not jump. It glides to wherever it was last aimed. */
export class Hearing {
  readonly values = new Float64Array(MAX_VOICE_SLOTS * WIDTH);
  readonly #aims = new Float64Array(MAX_VOICE_SLOTS * WIDTH);
  readonly #blocksLeft = new Uint8Array(MAX_VOICE_SLOTS);

  /** Adding a `Bearing` to this gives its index in `values`. */
  origin(slot: number): number {
    return slot * WIDTH - Bearing.Gain;
  }

  /** With 0 `blocks` it jumps. */
  aim(slot: number, bearing: Float64Array, blocks: number): void {
    for (let i = 0; i < WIDTH; i++) {
      this.#aims[slot * WIDTH + i] = bearing[Bearing.Gain + i];
      if (blocks === 0) this.values[slot * WIDTH + i] = bearing[Bearing.Gain + i];
    }
    this.#blocksLeft[slot] = blocks;
  }

  step(slot: number): void {
    if (this.#blocksLeft[slot] === 0) return;
    const remaining = 1 - 1 / this.#blocksLeft[slot]--;
    for (let i = slot * WIDTH; i < (slot + 1) * WIDTH; i++) {
      this.values[i] = this.#aims[i] + (this.values[i] - this.#aims[i]) * remaining;
    }
  }
}
