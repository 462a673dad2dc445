/** In packets: about 20 s of speech. */
export const REPLAY_WINDOW = 1024;

/** Remembers which of the latest counters have been seen. Any older one counts as seen. */
export class ReplayWindow {
  /** A ring of bits. */
  readonly #seen = new Int32Array(REPLAY_WINDOW / 32);
  #highest = -1;

  isFresh(counter: number): boolean {
    if (counter > this.#highest) return true;
    if (counter <= this.#highest - REPLAY_WINDOW) return false;
    const bit = counter % REPLAY_WINDOW;
    return (this.#seen[bit >> 5] & (1 << (bit & 31))) === 0;
  }

  /** Only for an authentic packet, or a forged counter could move the window. Returns whether it was fresh. */
  accept(counter: number): boolean {
    if (!this.isFresh(counter)) return false;
    for (let skipped = Math.max(this.#highest + 1, counter - REPLAY_WINDOW); skipped < counter; skipped++) {
      const bit = skipped % REPLAY_WINDOW;
      this.#seen[bit >> 5] &= ~(1 << (bit & 31));
    }
    this.#highest = Math.max(this.#highest, counter);
    const bit = counter % REPLAY_WINDOW;
    this.#seen[bit >> 5] |= 1 << (bit & 31);
    return true;
  }
}
