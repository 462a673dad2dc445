import { DelayLine } from "../../dsp/delay-line.ts";

/** The coarse search looks at the signal at about this rate, which is enough for the pitch of a voice. */
const COARSE_RATE = 8000;

/** Finds where a read head can jump to in a delay line with the waveform carrying on in step. */
export class Splicer {
  /** The sum of the channels, so that all of them jump together. */
  readonly guide: DelayLine;
  readonly #stride: number;
  readonly #compareFrames: number;

  /** It compares stretches of `compareFrames`, at delays of up to `maxDelay`. */
  constructor(sampleRate: number, maxDelay: number, compareFrames: number) {
    this.guide = new DelayLine(maxDelay + compareFrames);
    this.#stride = Math.max(1, Math.round(sampleRate / COARSE_RATE));
    this.#compareFrames = compareFrames;
  }

  /** The delay from `first` to `last` at which the signal is most like it is at `delay`. All are whole frames. */
  bestMatch(delay: number, first: number, last: number): number {
    const stride = this.#stride;
    const rough = this.#search(delay, first, last, stride);
    return this.#search(delay, Math.max(first, rough - stride), Math.min(last, rough + stride), 1);
  }

  #search(delay: number, first: number, last: number, step: number): number {
    const guide = this.guide;
    let best = first;
    let bestScore = Number.NEGATIVE_INFINITY;
    for (let candidate = first; candidate <= last; candidate += step) {
      let product = 0;
      let energy = 1e-20;
      for (let back = 0; back < this.#compareFrames; back += this.#stride) {
        const sample = guide.read(candidate + back);
        product += sample * guide.read(delay + back);
        energy += sample * sample;
      }
      const score = product / Math.sqrt(energy);
      if (score > bestScore) {
        bestScore = score;
        best = candidate;
      }
    }
    return best;
  }
}
