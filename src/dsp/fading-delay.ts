import { DelayLine } from "./delay-line.ts";
import { smoothstep } from "./ramp.ts";

/** How long a change of length takes. */
export const FADE_SECONDS = 0.04;

/**
 * A delay of whole frames whose length can change while it plays. It crossfades to the new length, so nothing clicks
 * or bends in pitch. In a feedback loop, `read` and then `write` spans of at most `longestSpan` frames.
 */
export class FadingDelay {
  /** The length to have: a whole number of frames, from 1 to the constructor's `maxFrames`. */
  delayFrames = 1;
  readonly #line: DelayLine;
  readonly #fadeFrames: number;
  /** Zero until the first read. */
  #current = 0;
  #outgoing = 0;
  #fadeLeft = 0;

  constructor(sampleRate: number, maxFrames: number) {
    this.#line = new DelayLine(maxFrames);
    this.#fadeFrames = Math.round(FADE_SECONDS * sampleRate);
  }

  /** The most frames that can be read before they have to be written. */
  get longestSpan(): number {
    return this.#current === 0 ? this.delayFrames : Math.min(this.delayFrames, this.#current, this.#outgoing);
  }

  read(output: Float32Array, start: number, end: number): void {
    if (this.#current === 0) this.#current = this.#outgoing = this.delayFrames;
    if (this.#fadeLeft === 0 && this.#current !== this.delayFrames) {
      this.#current = this.delayFrames;
      this.#fadeLeft = this.#fadeFrames;
    }
    this.#line.readSpan(output, start, end, this.#current);
    if (this.#fadeLeft === 0) return;

    const count = Math.min(end - start, this.#fadeLeft);
    for (let i = 0; i < count; i++) {
      const share = smoothstep((this.#fadeLeft - i) / this.#fadeFrames);
      output[start + i] += share * (this.#line.read(this.#outgoing - i) - output[start + i]);
    }
    this.#fadeLeft -= count;
    if (this.#fadeLeft === 0) this.#outgoing = this.#current;
  }

  write(input: Float32Array, start: number, end: number): void {
    this.#line.writeSpan(input, start, end);
  }

  /** Writes a delayed copy of `input` to `output`, which is another array. */
  process(input: Float32Array, output: Float32Array, frames: number): void {
    for (let start = 0, end = 0; start < frames; start = end) {
      end = Math.min(frames, start + this.longestSpan);
      this.read(output, start, end);
      this.write(input, start, end);
    }
  }

  reset(): void {
    this.#line.reset();
    this.#current = 0;
    this.#fadeLeft = 0;
  }
}
