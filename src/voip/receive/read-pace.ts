import { MS } from "./time.ts";

const WINDOW = 250 * MS;

/**
 * Turns reads that come in bursts into a steady clock. A packet has to be there for the earliest read that may want
 * it, so the clock follows the most eager read of the last one or two windows.
 */
export class ReadPace {
  #framesRead = 0;
  // The least by which the clock was ahead of the frames read, in this window and in the one before.
  #offset = Number.POSITIVE_INFINITY;
  #offsetBefore = Number.POSITIVE_INFINITY;
  #windowStart = Number.NEGATIVE_INFINITY;

  /** Notes a read. Returns the earliest time at which its first frame might have been asked for. */
  note(now: number, frames: number): number {
    const age = now - this.#windowStart;
    if (age >= WINDOW) {
      this.#offsetBefore = age < 2 * WINDOW ? this.#offset : Number.POSITIVE_INFINITY;
      this.#offset = Number.POSITIVE_INFINITY;
      this.#windowStart = now;
    }
    const start = this.#framesRead;
    this.#framesRead += frames;
    this.#offset = Math.min(this.#offset, now - this.#framesRead);
    return start + Math.min(this.#offset, this.#offsetBefore);
  }

  /** For when the reader has been free to stop. */
  restart(): void {
    this.#windowStart = Number.NEGATIVE_INFINITY;
  }
}
