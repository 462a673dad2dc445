// Ways to keep voices' slots in order, none of which makes garbage.
import { NONE } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";

/** A list of slots in the order that they joined it. */
export class SlotList {
  readonly slots = new Int32Array(MAX_VOICE_SLOTS);
  count = 0;

  add(slot: number): void {
    this.slots[this.count++] = slot;
  }
}

/** Circular lists. A slot that is in none is its own `next`. Nodes past the slots can serve as the heads of lists. */
export class SlotRings {
  readonly next: Int32Array;
  readonly #previous: Int32Array;

  constructor(heads = 0) {
    this.next = new Int32Array(MAX_VOICE_SLOTS + heads).map((_, node) => node);
    this.#previous = this.next.slice();
  }

  /** Makes `slot` the last of the ring that begins at `first`. */
  add(slot: number, first: number): void {
    const last = this.#previous[first];
    this.next[last] = this.#previous[first] = slot;
    this.#previous[slot] = last;
    this.next[slot] = first;
  }

  remove(slot: number): void {
    this.next[this.#previous[slot]] = this.next[slot];
    this.#previous[this.next[slot]] = this.#previous[slot];
    this.next[slot] = this.#previous[slot] = slot;
  }
}

/** A binary heap, whose first slot is before all others. It grows at a new high-water mark. */
export class SlotHeap {
  slots = new Int32Array(8);
  count = 0;
  readonly #places: Int32Array;
  readonly #isBefore: (slot: number, other: number) => boolean;

  /** `places` has each slot's index or `NONE`. Heaps that have no slot in common can share it. */
  constructor(places: Int32Array, isBefore: (slot: number, other: number) => boolean) {
    this.#places = places;
    this.#isBefore = isBefore;
  }

  add(slot: number): void {
    if (this.count === this.slots.length) {
      const larger = new Int32Array(2 * this.count);
      larger.set(this.slots);
      this.slots = larger;
    }
    this.#rise(slot, this.count++);
  }

  remove(slot: number): void {
    const place = this.#places[slot];
    const last = this.slots[--this.count];
    this.#places[slot] = NONE;
    if (last === slot) return;
    this.#rise(last, place);
    this.#sink(last, this.#places[last]);
  }

  /** Call it when the order has changed. */
  reorder(): void {
    for (let place = (this.count >> 1) - 1; place >= 0; place--) this.#sink(this.slots[place], place);
  }

  #rise(slot: number, from: number): void {
    let place = from;
    for (; place > 0 && this.#isBefore(slot, this.slots[(place - 1) >> 1]); place = (place - 1) >> 1) {
      this.#put(this.slots[(place - 1) >> 1], place);
    }
    this.#put(slot, place);
  }

  #sink(slot: number, from: number): void {
    const { slots, count } = this;
    let place = from;
    for (let child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
      if (child + 1 < count && this.#isBefore(slots[child + 1], slots[child])) child++;
      if (!this.#isBefore(slots[child], slot)) break;
      this.#put(slots[child], place);
    }
    this.#put(slot, place);
  }

  #put(slot: number, place: number): void {
    this.slots[place] = slot;
    this.#places[slot] = place;
  }
}
