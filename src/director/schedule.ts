import { RECORD_HEADER } from "../protocol/batch.ts";
import { Command, isTimed } from "../protocol/commands.ts";
import { sizeAt } from "../protocol/records.ts";

/** Where the parts of an entry begin. */
export const Entry = {
  /** A frame, a beat or a bar. */
  Time: 0,
  /** Counts the commands as they arrive. */
  Order: 1,
  /** The epoch that the command's row had when it arrived. */
  Epoch: 2,
  Record: 3,
} as const;

const widths = Object.values(Command).map((type) => (isTimed(type) ? type.width : 0));
export const ENTRY_WORDS = Entry.Record + RECORD_HEADER + Math.max(...widths);

/** Timed commands that wait: a binary heap, earliest first, and ties in the order that they arrived. */
export class Schedule {
  /** The entry that `take` took. */
  readonly due = new Float64Array(ENTRY_WORDS);
  /** The earliest entry comes first. */
  heap: Float64Array;
  #count = 0;

  /** It has room for so many at first. */
  constructor(entries = 256) {
    this.heap = new Float64Array(entries * ENTRY_WORDS);
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  get isFull(): boolean {
    return this.#count * ENTRY_WORDS === this.heap.length;
  }

  add(entry: Float64Array): void {
    if (this.isFull) this.#grow();
    let index = this.#count++;
    const length = Entry.Record + sizeAt(entry, Entry.Record);
    for (let i = 0; i < length; i++) this.heap[index * ENTRY_WORDS + i] = entry[i];
    for (let parent = (index - 1) >> 1; index > 0 && this.#isBefore(index, parent); parent = (index - 1) >> 1) {
      this.#swap(index, parent);
      index = parent;
    }
  }

  /** Moves the earliest entry to `due`. */
  take(): void {
    this.#show(0);
    this.#swap(0, --this.#count);
    this.#sink(0);
  }

  /** Drops the entries that `drops` picks. It is shown each in `due`. */
  sweep(drops: (entry: Float64Array) => boolean): void {
    for (let index = this.#count - 1; index >= 0; index--) {
      this.#show(index);
      if (drops(this.due)) this.#swap(index, --this.#count);
    }
    for (let index = this.#count >> 1; index >= 0; index--) this.#sink(index);
    // Or a full schedule would be swept again for each of the next few commands.
    if (2 * this.#count * ENTRY_WORDS > this.heap.length) this.#grow();
  }

  #show(index: number): void {
    for (let i = 0; i < ENTRY_WORDS; i++) this.due[i] = this.heap[index * ENTRY_WORDS + i];
  }

  #grow(): void {
    const larger = new Float64Array(2 * this.heap.length);
    larger.set(this.heap);
    this.heap = larger;
  }

  #sink(first: number): void {
    for (let index = first, child = 2 * first + 1; child < this.#count; index = child, child = 2 * index + 1) {
      if (child + 1 < this.#count && this.#isBefore(child + 1, child)) child++;
      if (!this.#isBefore(child, index)) break;
      this.#swap(child, index);
    }
  }

  #isBefore(a: number, b: number): boolean {
    const { heap } = this;
    const lead = heap[b * ENTRY_WORDS + Entry.Time] - heap[a * ENTRY_WORDS + Entry.Time];
    return lead > 0 || (lead === 0 && heap[a * ENTRY_WORDS + Entry.Order] < heap[b * ENTRY_WORDS + Entry.Order]);
  }

  #swap(a: number, b: number): void {
    const { heap } = this;
    for (let i = 0; i < ENTRY_WORDS; i++) {
      const word = heap[a * ENTRY_WORDS + i];
      heap[a * ENTRY_WORDS + i] = heap[b * ENTRY_WORDS + i];
      heap[b * ENTRY_WORDS + i] = word;
    }
  }
}
