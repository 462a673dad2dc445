import { viewOf } from "./byte-source.ts";

/** Reads bits, most significant first. Past the end it reads zeros and sets `overrun`, so callers check once. */
export class BitReader {
  /** In bits. */
  position: number;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;

  constructor(bytes: Uint8Array, byteOffset = 0) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.position = byteOffset * 8;
  }

  get overrun(): boolean {
    return this.position > this.#bytes.length * 8;
  }

  /** Up to 48 bits. */
  unsigned(count: number): number {
    if (count > 24) return this.unsigned(count - 24) * 0x1000000 + this.unsigned(24);
    const value = count === 0 ? 0 : this.#peek() >>> (32 - count);
    this.position += count;
    return value;
  }

  /** Two's complement, up to 48 bits. */
  signed(count: number): number {
    if (count > 24) return this.signed(count - 24) * 0x1000000 + this.unsigned(24);
    const value = count === 0 ? 0 : this.#peek() >> (32 - count);
    this.position += count;
    return value;
  }

  /** Counts the zeros before the next one, and consumes that too. */
  unary(): number {
    const start = this.position;
    let word = this.#peek();
    while (word === 0 && !this.overrun) {
      this.position += 24;
      word = this.#peek();
    }
    this.position += Math.clz32(word) + 1;
    return this.position - start - 1;
  }

  /** Fills part of `values` with signed Rice codes: a unary quotient, then a remainder of `parameter` bits. */
  rice(values: Float64Array, from: number, to: number, parameter: number): void {
    for (let i = from; i < to; i++) {
      // Nearly every code fits in one look.
      const word = this.#peek();
      const quotient = Math.clz32(word);
      const length = quotient + 1 + parameter;
      let folded: number;
      if (length <= 25) {
        folded = (quotient << parameter) | ((word >>> (32 - length)) ^ (1 << parameter));
        this.position += length;
      } else {
        folded = (this.unary() << parameter) | this.unsigned(parameter);
      }
      values[i] = (folded >>> 1) ^ -(folded & 1);
    }
  }

  /** The next 25 bits or more, at the top of a word. */
  #peek(): number {
    const at = this.position >> 3;
    return (at + 4 <= this.#bytes.length ? this.#view.getInt32(at) : this.#lastWord(at)) << (this.position & 7);
  }

  #lastWord(at: number): number {
    const bytes = this.#bytes;
    return (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8);
  }
}
