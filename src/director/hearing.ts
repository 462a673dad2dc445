import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Bearing } from "../spatial/bearing.ts";

const WIDTH = Bearing.Count - Bearing.Gain;
// A voice's words lie together, as scattered voices would otherwise miss the cache for each: its values, then these.
const BLOCKS_LEFT = WIDTH;
const AIMS = WIDTH + 1;
const WORDS = AIMS + WIDTH;

/** The part of each voice's bearing that must not jump. It glides to wherever it was last aimed. */
export class Hearing {
  readonly values = new Float64Array(MAX_VOICE_SLOTS * WORDS);

  /** Adding a `Bearing` to this gives its index in `values`. */
  origin(slot: number): number {
    return slot * WORDS - Bearing.Gain;
  }

  /** With 0 `blocks` it jumps. */
  aim(slot: number, bearing: Float64Array, blocks: number): void {
    const { values } = this;
    const first = slot * WORDS;
    for (let i = 0; i < WIDTH; i++) {
      values[first + AIMS + i] = bearing[Bearing.Gain + i];
      if (blocks === 0) values[first + i] = bearing[Bearing.Gain + i];
    }
    values[first + BLOCKS_LEFT] = blocks;
  }

  /** Whether one part, a `Bearing`, has yet to reach its aim. */
  glides(slot: number, part: number): boolean {
    return this.values[this.origin(slot) + part] !== this.values[this.origin(slot) + AIMS + part];
  }

  step(slot: number): void {
    const { values } = this;
    const first = slot * WORDS;
    const blocksLeft = values[first + BLOCKS_LEFT];
    if (blocksLeft === 0) return;
    values[first + BLOCKS_LEFT] = blocksLeft - 1;
    const remaining = 1 - 1 / blocksLeft;
    for (let i = first; i < first + WIDTH; i++)
      values[i] = values[AIMS + i] + (values[i] - values[AIMS + i]) * remaining;
  }
}
