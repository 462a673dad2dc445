/** Gathers audio for the game thread, so that it goes in one message with each report. */
export class AudioBatch {
  #samples = new Float32Array(4096);
  #length = 0;

  readonly add = (samples: Float32Array): void => {
    const length = this.#length + samples.length;
    if (length > this.#samples.length) {
      const larger = new Float32Array(2 * length);
      larger.set(this.#samples);
      this.#samples = larger;
    }
    this.#samples.set(samples, this.#length);
    this.#length = length;
  };

  /** `undefined` if it is empty. */
  take(): Float32Array | undefined {
    const samples = this.#length > 0 ? this.#samples.slice(0, this.#length) : undefined;
    this.#length = 0;
    return samples;
  }
}
