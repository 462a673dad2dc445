import { RESERVED_WORDS, UNITY } from "./layout.ts";

const WASM_PAGE_WORDS = 16384;
/** 4 GiB less a page: all that WebAssembly can address. */
const MAX_PAGES = 65535;
/** Allotments start on a cache line. */
const ALIGNMENT = 16;
/** A resampler's overrun may read this far past a sound. */
const SLACK_WORDS = 1024;

const aligned = (words: number): number => Math.ceil(words / ALIGNMENT) * ALIGNMENT;

/**
 * The one address space that the kernels work in: rows, filters, tables and sounds. Growing it empties every view, so
 * read `floats` afresh after `allot`, and rebuild longer-lived views when `generation` changes.
 */
export class KernelMemory {
  /** Missing where the platform has no WebAssembly at all. */
  readonly wasm = typeof WebAssembly === "undefined" ? undefined : new WebAssembly.Memory({ initial: 1 });
  floats: Float32Array = new Float32Array(this.wasm?.buffer ?? new ArrayBuffer(4 * WASM_PAGE_WORDS));
  integers: Int32Array = new Int32Array(this.floats.buffer);
  shorts: Int16Array = new Int16Array(this.floats.buffer);
  doubles: Float64Array = new Float64Array(this.floats.buffer);
  generation = 0;
  /** Free stretches below `#top`, by address. No two touch. */
  readonly #gaps: { address: number; words: number }[] = [];
  #top = RESERVED_WORDS;

  constructor() {
    this.floats.fill(1, UNITY, UNITY + 2);
  }

  /** Throws a `RangeError` when memory runs out. The words are zero only if nothing has been freed yet. */
  allot(size: number): number {
    const words = aligned(size);
    const index = this.#gaps.findIndex((gap) => gap.words >= words);
    if (index < 0) {
      this.#growTo(this.#top + words + SLACK_WORDS);
      this.#top += words;
      return (this.#top - words) | 0;
    }
    const gap = this.#gaps[index];
    gap.address += words;
    gap.words -= words;
    if (gap.words === 0) this.#gaps.splice(index, 1);
    return (gap.address - words) | 0;
  }

  free(address: number, size: number): void {
    const gaps = this.#gaps;
    const gap = { address, words: aligned(size) };
    let index = gaps.findLastIndex((other) => other.address < address) + 1;
    if (index > 0 && gaps[index - 1].address + gaps[index - 1].words === address) {
      const [before] = gaps.splice(--index, 1);
      gap.address = before.address;
      gap.words += before.words;
    }
    if (gaps[index]?.address === gap.address + gap.words) gap.words += gaps.splice(index, 1)[0].words;
    if (gap.address + gap.words === this.#top) this.#top = gap.address;
    else gaps.splice(index, 0, gap);
  }

  #growTo(words: number): void {
    const pages = this.floats.length / WASM_PAGE_WORDS;
    const needed = Math.ceil(words / WASM_PAGE_WORDS);
    if (needed <= pages) return;
    if (needed > MAX_PAGES) throw new RangeError("a mixer can hold at most 4 GiB");
    // Pages cost nothing until they are touched, and each growth has a fixed cost, so take a margin.
    const wanted = Math.min(MAX_PAGES, Math.max(needed, Math.ceil(pages * 1.25)));
    if (this.wasm) {
      this.wasm.grow(wanted - pages);
      this.floats = new Float32Array(this.wasm.buffer);
    } else {
      const larger = new Float32Array(wanted * WASM_PAGE_WORDS);
      larger.set(this.floats);
      this.floats = larger;
    }
    this.integers = new Int32Array(this.floats.buffer);
    this.shorts = new Int16Array(this.floats.buffer);
    this.doubles = new Float64Array(this.floats.buffer);
    this.generation++;
  }
}
