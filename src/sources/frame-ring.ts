import { FRAMES, ROW } from "../kernels/layout.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import { isSound } from "../protocol/pcm.ts";
import type { RateConverter } from "./rate-converter.ts";

/** More than any block can read, at the highest step with the widest filter. */
export const BLOCK_REACH = 2 * FRAMES * MAX_STEP + 512;

/** Frames that arrive in order and are played once, with enough of the past kept for a resampler. */
export class FrameRing {
  readonly channels: number;
  readonly words: number;
  /** Frames from the playhead on. While it is negative, what is written becomes the past. */
  ahead = 0;
  /** Whether the last frame has been written. */
  ended = false;
  readonly #converter: RateConverter;
  readonly #address: number;
  readonly #length: number;
  #playhead = 0;

  constructor(converter: RateConverter, channels: number, capacity: number) {
    this.#converter = converter;
    this.channels = channels;
    this.#length = capacity + converter.largestMargin;
    this.words = channels * this.#length;
    this.#address = converter.workspace.memory.allot(this.words);
    this.reset(0);
  }

  get room(): number {
    return this.#length - this.#converter.largestMargin - this.ahead;
  }

  /** Empties it, with silence as its past. The next `pastFrames` that are written go before the playhead. Below 0, silence comes first. */
  reset(pastFrames: number): void {
    const { workspace, largestMargin } = this.#converter;
    for (let channel = 0; channel < this.channels; channel++) {
      workspace.kernels.clear(this.#address + channel * this.#length, largestMargin + Math.max(0, -pastFrames));
    }
    this.#playhead = largestMargin;
    this.ahead = 0 - pastFrames;
    this.ended = false;
  }

  /** Appends `frames` from `samples[start]` on, where channels lie `stride` apart. The caller checks `room`. */
  write(samples: Float32Array | Float64Array, start: number, stride: number, frames: number): void {
    const { floats } = this.#converter.workspace.memory;
    const length = this.#length;
    for (let channel = 0; channel < this.channels; channel++) {
      const base = this.#address + channel * length;
      for (let i = 0, at = (this.#playhead + (this.ahead % length) + length) % length; i < frames; i++) {
        const sample = samples[start + channel * stride + i];
        floats[base + at] = isSound(sample) ? sample : 0;
        if (++at === length) at = 0;
      }
    }
    this.ahead += frames;
  }

  skip(frames: number): void {
    this.overtake(frames);
    this.ahead = Math.max(0, this.ahead);
  }

  /** Like `skip`, also past frames that have yet to be written. */
  overtake(frames: number): void {
    this.#playhead = (this.#playhead + frames) % this.#length;
    this.ahead -= frames;
  }

  /** Carries out the converter's plan into the rows from `lead` on. Returns whether there is more to come. */
  play(slot: number, row: number, lead: number): boolean {
    const converter = this.#converter;
    const { kernels } = converter.workspace;
    const { margin, span, gathered } = converter;
    const wanted = span + 2 * margin + 1;
    const tail = this.ended ? converter.playheads.isStem[slot] * margin : 0;
    const present = Math.min(wanted, margin + Math.max(-tail, this.ahead));
    const start = (this.#playhead - margin + this.#length) % this.#length;
    const beforeWrap = Math.min(present, this.#length - start);
    for (let channel = 0; channel < this.channels; channel++) {
      const base = this.#address + channel * this.#length;
      kernels.copy(base + start, gathered, beforeWrap);
      kernels.copy(base, gathered + beforeWrap, present - beforeWrap);
      kernels.clear(gathered + present, wanted - present);
      converter.convert(gathered + margin, row + channel * ROW + lead);
    }
    const ends = this.ended && span >= this.ahead + tail;
    if (ends) converter.silenceFrom(row, this.channels, lead + converter.framesWithin(this.ahead + tail));
    converter.advance(slot);
    if (tail > 0) this.overtake(span);
    else this.skip(Math.max(0, Math.min(span, this.ahead)));
    return !ends;
  }

  dispose(): void {
    this.#converter.workspace.memory.free(this.#address, this.words);
  }
}
