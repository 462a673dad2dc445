import { BLOCK_FRAMES } from "../protocol/limits.ts";

/** Of rendered time. Most sounds of a game come again sooner, and find their processors waiting. */
const IDLE_SECONDS = 30;
const MAX_IDLE_BYTES = 32 * 2 ** 20;
/** A user's processor need not state its size, so the count is bounded too. */
const MAX_IDLE_ITEMS = 1024;

/** Something that is kept between uses, so that playing a sound makes no garbage. */
export interface Pooled {
  /** Items with one owner and one channel count can stand in for each other. */
  readonly owner: object;
  readonly channels: number;
  /** It must not change while the item is idle. */
  readonly bytes: number;
  /** The pool's own: the block in which the item became idle. */
  idleSince: number;
  /** Called when the pool lets go of it. */
  dispose(): void;
}

/** A renderer's idle processors, effect kinds and generator rings. It lets go of those that have been idle longest. */
export class Pool {
  /** Held by all such items, in use or idle. Each adds its own when it is made, and takes them off when it goes. */
  bytes = 0;
  readonly #idleBlocks: number;
  /** The first `#count` are idle, oldest first. Its length is fixed, since an array that shrinks makes garbage. */
  readonly #idle: (Pooled | undefined)[] = Array.from({ length: MAX_IDLE_ITEMS });
  #count = 0;
  #idleBytes = 0;
  #block = 0;

  constructor(sampleRate: number) {
    this.#idleBlocks = Math.ceil((IDLE_SECONDS * sampleRate) / BLOCK_FRAMES);
  }

  /** The newest that fits, so that those which a burst left over grow old. */
  take<Item extends Pooled>(owner: object, channels: number): Item | undefined {
    for (let i = this.#count - 1; i >= 0; i--) {
      const item = this.#idle[i] as Item;
      if (item.owner === owner && item.channels === channels) return this.#remove(i) as Item;
    }
    return undefined;
  }

  giveBack(item: Pooled): void {
    if (this.#count === MAX_IDLE_ITEMS) this.#remove(0).dispose();
    item.idleSince = this.#block;
    this.#idle[this.#count++] = item;
    this.#idleBytes += item.bytes;
  }

  endBlock(): void {
    this.#block++;
    while (this.#count > 0) {
      const isStale = this.#block - (this.#idle[0] as Pooled).idleSince > this.#idleBlocks;
      if (!isStale && this.#idleBytes <= MAX_IDLE_BYTES) return;
      this.#remove(0).dispose();
    }
  }

  #remove(index: number): Pooled {
    const idle = this.#idle;
    const item = idle[index] as Pooled;
    this.#count--;
    for (let i = index; i < this.#count; i++) idle[i] = idle[i + 1];
    idle[this.#count] = undefined;
    this.#idleBytes -= item.bytes;
    return item;
  }
}
