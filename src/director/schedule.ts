import type { TweenTable } from "../dsp/tween-table.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import { TIMED_RECORD_WORDS } from "../protocol/commands.ts";

// An entry is a timed command's record, then these.
const ORDER = TIMED_RECORD_WORDS;
export const EPOCH = ORDER + 1;
const ENTRY_WORDS = EPOCH + 1;
const TIME = RECORD_HEADER;
const TABLE = TIME + 1;
const ROW = TIME + 2;

/** Commands that wait for their time: a binary heap, earliest first, and ties in the order they came. */
export class Schedule {
  /** The entry that `take` took. */
  readonly due = new Float64Array(ENTRY_WORDS);
  /** The earliest entry comes first. */
  heap = new Float64Array(256 * ENTRY_WORDS);
  #count = 0;
  readonly #added = new Float64Array(1);

  /** Keeps the record at `words[start]`, with the epoch of the row that it addresses. */
  add(words: Float64Array, start: number, epoch: number): void {
    if (this.#count * ENTRY_WORDS === this.heap.length) this.#grow();
    const heap = this.heap;
    let entry = this.#count++;
    for (let i = 0; i < words[start + 1]; i++) heap[entry * ENTRY_WORDS + i] = words[start + i];
    heap[entry * ENTRY_WORDS + ORDER] = this.#added[0]++;
    heap[entry * ENTRY_WORDS + EPOCH] = epoch;
    for (let parent = (entry - 1) >> 1; entry > 0 && this.#isBefore(entry, parent); parent = (entry - 1) >> 1) {
      this.#swap(entry, parent);
      entry = parent;
    }
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  /** Moves the earliest entry to `due`. */
  take(): void {
    const { heap } = this;
    for (let i = 0; i < ENTRY_WORDS; i++) this.due[i] = heap[i];
    this.#swap(0, --this.#count);
    this.#sink(0);
  }

  /** When it is full, drops the commands of rows that have changed hands. Those for a distant time would pile up. */
  makeRoom(tables: readonly TweenTable[]): void {
    const { heap } = this;
    if (this.#count * ENTRY_WORDS < heap.length) return;
    for (let entry = this.#count - 1; entry >= 0; entry--) {
      const at = entry * ENTRY_WORDS;
      if (tables[heap[at + TABLE] | 0].epoch[heap[at + ROW] | 0] !== heap[at + EPOCH]) this.#swap(entry, --this.#count);
    }
    for (let entry = this.#count >> 1; entry >= 0; entry--) this.#sink(entry);
    // Or the next few commands would each pay for another pass.
    if (2 * this.#count * ENTRY_WORDS > heap.length) this.#grow();
  }

  #grow(): void {
    const larger = new Float64Array(2 * this.heap.length);
    larger.set(this.heap);
    this.heap = larger;
  }

  #sink(first: number): void {
    for (let entry = first, child = 2 * first + 1; child < this.#count; entry = child, child = 2 * entry + 1) {
      if (child + 1 < this.#count && this.#isBefore(child + 1, child)) child++;
      if (!this.#isBefore(child, entry)) break;
      this.#swap(child, entry);
    }
  }

  #isBefore(a: number, b: number): boolean {
    const heap = this.heap;
    const lead = heap[b * ENTRY_WORDS + TIME] - heap[a * ENTRY_WORDS + TIME];
    return lead > 0 || (lead === 0 && heap[a * ENTRY_WORDS + ORDER] < heap[b * ENTRY_WORDS + ORDER]);
  }

  #swap(a: number, b: number): void {
    const heap = this.heap;
    for (let i = 0; i < ENTRY_WORDS; i++) {
      const word = heap[a * ENTRY_WORDS + i];
      heap[a * ENTRY_WORDS + i] = heap[b * ENTRY_WORDS + i];
      heap[b * ENTRY_WORDS + i] = word;
    }
  }
}
