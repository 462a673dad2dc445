import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Spatial } from "../spatial/attenuation.ts";

const WIDTH = Spatial.Count - Spatial.Gain;
// A voice's words lie together, as scattered voices would otherwise miss the cache for each: its values, then these.
const BLOCKS_LEFT = WIDTH;
const TARGETS = WIDTH + 1;
const WORDS = TARGETS + WIDTH;

/** The part of each voice's spatial values that must not jump. It glides to its latest target. */
export class SpatialSmoother {
  readonly values = new Float64Array(MAX_VOICE_SLOTS * WORDS);

  /** Adding a `Spatial` to this gives its index in `values`. */
  origin(slot: number): number {
    return slot * WORDS - Spatial.Gain;
  }

  /** With 0 `blocks` it jumps. */
  setTarget(slot: number, spatial: Float64Array, blocks: number): void {
    const { values } = this;
    const first = slot * WORDS;
    for (let i = 0; i < WIDTH; i++) {
      values[first + TARGETS + i] = spatial[Spatial.Gain + i];
      if (blocks === 0) values[first + i] = spatial[Spatial.Gain + i];
    }
    values[first + BLOCKS_LEFT] = blocks;
  }

  targetOf(slot: number, part: number): number {
    return this.values[this.origin(slot) + TARGETS + part];
  }

  /** Whether one part, a `Spatial`, has yet to reach its target. */
  glides(slot: number, part: number): boolean {
    return this.values[this.origin(slot) + part] !== this.values[this.origin(slot) + TARGETS + part];
  }

  step(slot: number): void {
    const { values } = this;
    const first = slot * WORDS;
    const blocksLeft = values[first + BLOCKS_LEFT];
    if (blocksLeft === 0) return;
    values[first + BLOCKS_LEFT] = blocksLeft - 1;
    const remaining = 1 - 1 / blocksLeft;
    for (let i = first; i < first + WIDTH; i++)
      values[i] = values[TARGETS + i] + (values[i] - values[TARGETS + i]) * remaining;
  }
}
