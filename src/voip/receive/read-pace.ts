import { MS } from "./time.ts";

const WINDOW = 250 * MS;
/** Reads this close together belong to one burst. */
const INSTANT = 1 * MS;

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
  /** Until the first read after a restart. */
  #restartedAt: number | undefined;
  #unknownUntil = Number.NEGATIVE_INFINITY;

  /** Notes a read. Returns the earliest time at which its first frame might have been asked for, if that is known. */
  note(now: number, frames: number): number | undefined {
    // A first read that is shorter than the wait for it is only the start of a burst, whose length is yet to be seen.
    if (frames < now - (this.#restartedAt ?? now)) this.#unknownUntil = now + INSTANT;
    this.#restartedAt = undefined;
    const age = now - this.#windowStart;
    if (age >= WINDOW) {
      this.#offsetBefore = age < 2 * WINDOW ? this.#offset : Number.POSITIVE_INFINITY;
      this.#offset = Number.POSITIVE_INFINITY;
      this.#windowStart = now;
    }
    const start = this.#framesRead;
    this.#framesRead += frames;
    this.#offset = Math.min(this.#offset, now - this.#framesRead);
    return now < this.#unknownUntil ? undefined : start + Math.min(this.#offset, this.#offsetBefore);
  }

  /** For when the reader has been free to stop. */
  restart(now: number): void {
    this.#restartedAt = now;
    this.#windowStart = Number.NEGATIVE_INFINITY;
  }
}
