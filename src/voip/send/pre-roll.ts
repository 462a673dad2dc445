import { createBlock } from "../../platform/addon.ts";
import { BLOCK_FRAMES, blocksIn } from "./blocks.ts";
import { LONGEST_PRE_ROLL } from "./settings.ts";

const CAPACITY = blocksIn(LONGEST_PRE_ROLL);

/** The latest blocks that were not sent. */
export class PreRoll {
  readonly #blocks = createBlock(CAPACITY, BLOCK_FRAMES);
  readonly #audible = new Array<boolean>(CAPACITY).fill(false);
  /** Since it was last empty. */
  #kept = 0;

  keep(block: Float32Array, isAudible: boolean): void {
    const slot = this.#kept++ % CAPACITY;
    this.#blocks[slot].set(block);
    this.#audible[slot] = isAudible;
  }

  clear(): void {
    this.#kept = 0;
  }

  /**
   * Empties it, and returns up to `most` of the latest blocks, oldest first. A listener has to catch up on each one, so
   * of the silence at their start only one block stays, to fade in on.
   */
  take(most: number): Float32Array[] {
    const end = this.#kept;
    const oldest = Math.max(0, end - most);
    let sound = oldest;
    while (sound < end && !this.#audible[sound % CAPACITY]) sound++;
    const start = sound === end ? end : Math.max(oldest, sound - 1);
    this.clear();
    return Array.from({ length: end - start }, (_, i) => this.#blocks[(start + i) % CAPACITY]);
  }
}
