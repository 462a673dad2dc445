import { FRAMES, ROW } from "./layout.ts";
import type { KernelMemory } from "./memory.ts";

/** Neighbouring rows of kernel memory, which effects and taps see as plain planar arrays. */
export class Rows {
  readonly address: number;
  readonly count: number;
  readonly #memory: KernelMemory;
  /** By channel count. Kept, because making a view allocates. */
  #blocks: Float32Array[][] = [];
  #generation = -1;

  constructor(memory: KernelMemory, count: number, address = memory.allot(count * ROW)) {
    this.#memory = memory;
    this.count = count;
    this.address = address;
  }

  /** The first `channels` rows. Don't keep them past the block. */
  block(channels: number): readonly Float32Array[] {
    if (this.#generation !== this.#memory.generation) this.#makeViews();
    return this.#blocks[channels];
  }

  #makeViews(): void {
    const { floats, generation } = this.#memory;
    const rows = Array.from({ length: this.count }, (_, row) =>
      floats.subarray(this.address + row * ROW, this.address + row * ROW + FRAMES),
    );
    this.#blocks = Array.from({ length: this.count + 1 }, (_, channels) => rows.slice(0, channels));
    this.#generation = generation;
  }
}
