/** Milliseconds between stamps that the system's clock cannot tell apart. */
const STEP = 2 ** -10;

/**
 * Orders the game's words, in milliseconds since 1970. A stamp is later than all that the clock has given or seen, so
 * the game's next word wins even at a relay whose system clock is behind.
 */
export class StampClock {
  #latest = 0;

  next(): number {
    this.#latest = Math.max(Date.now(), this.#latest + STEP);
    return this.#latest;
  }

  witness(stamp: number): void {
    this.#latest = Math.max(this.#latest, stamp);
  }
}
