/** Scrambles 32 bits so that neighbouring inputs give unrelated outputs. */
function scramble(bits: number): number {
  let x = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return x ^ (x >>> 16);
}

const GOLDEN_STEP = 0x9e3779b9 | 0;

/** Seeded random numbers, the same on every platform: a scrambled counter with a period of 2³². */
export class Random {
  // A typed array, because a field that holds all 32 bits is boxed on some engines.
  readonly #counter = new Int32Array(1);

  /** Restarts the sequence. Each `stream` of one seed is a sequence of its own. */
  seed(seed: number, stream = 0): void {
    this.#counter[0] = scramble(scramble(seed) + stream);
  }

  /** From 0 up to, but not including, 1. */
  next(): number {
    this.#counter[0] += GOLDEN_STEP;
    return (scramble(this.#counter[0]) >>> 0) / 2 ** 32;
  }

  /** From 0 up to 2³⁰. For code that runs too seldom to be inlined, where a fraction would be boxed. */
  nextInteger(): number {
    this.#counter[0] += GOLDEN_STEP;
    return scramble(this.#counter[0]) >>> 2;
  }
}
