/** Gathers interleaved samples into chunks of one size. */
export class Chunker {
  readonly #onChunk: (chunk: Float32Array) => void;
  #chunk: Float32Array;
  #filled = 0;

  /** `onChunk` may keep its chunk. */
  constructor(frames: number, channels: number, onChunk: (chunk: Float32Array) => void) {
    this.#chunk = new Float32Array(frames * channels);
    this.#onChunk = onChunk;
  }

  /** Samples that complete the next chunk. */
  get missing(): number {
    return this.#chunk.length - this.#filled;
  }

  add(samples: Float32Array): void {
    for (let done = 0; done < samples.length; ) {
      const length = Math.min(this.missing, samples.length - done);
      this.#chunk.set(samples.subarray(done, done + length), this.#filled);
      this.#filled += length;
      done += length;
      if (this.missing > 0) return;
      const full = this.#chunk;
      this.#chunk = new Float32Array(full.length);
      this.#filled = 0;
      this.#onChunk(full);
    }
  }
}
