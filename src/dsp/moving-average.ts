/** The mean of the last `length` samples. It turns a step into a straight line of that length. */
export class MovingAverage {
  readonly #window: Float32Array;
  #next = 0;
  #sum = 0;

  constructor(length: number) {
    this.#window = new Float32Array(length);
  }

  process(samples: Float32Array, frames: number): void {
    const recent = this.#window;
    const scale = 1 / recent.length;
    let next = this.#next;
    let sum = this.#sum;
    for (let i = 0; i < frames; i++) {
      sum += samples[i] - recent[next];
      recent[next] = samples[i];
      if (++next === recent.length) next = 0;
      samples[i] = sum * scale;
    }
    this.#next = next;
    this.#sum = sum;
  }

  reset(): void {
    this.#window.fill(0);
    this.#next = 0;
    this.#sum = 0;
  }
}
