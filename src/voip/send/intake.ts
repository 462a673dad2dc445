import { StreamResampler, smoothstep } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES } from "./blocks.ts";

/** How long the audio before a break takes to give way to what follows. */
const SPLICE_FRAMES = 120;

/** Turns chunks of any size and format into mono blocks at 48 kHz, with no click where the stream breaks. */
export class Intake {
  readonly #onBlock: (block: Float32Array) => void;
  #resampler: StreamResampler | undefined;
  #mono = new Float32Array(0);
  readonly #block = new Float32Array(BLOCK_FRAMES);
  #filled = 0;
  /** A copy, which `onBlock` may change. */
  readonly #handedOut = new Float32Array(BLOCK_FRAMES);
  /** How the audio before the last break might have gone on. */
  readonly #continuation = new Float32Array(SPLICE_FRAMES);
  #sinceBreak = SPLICE_FRAMES;

  constructor(onBlock: (block: Float32Array) => void) {
    this.#onBlock = onBlock;
  }

  write(channels: readonly Float32Array[], sampleRate: number): void {
    if (this.#resampler?.fromRate !== sampleRate) this.#breakOff();
    this.#resampler ??= new StreamResampler(sampleRate, VOIP_RATE);
    this.#append(this.#resampler.process(this.#mixDown(channels)));
  }

  /** `frames` are at 48 kHz. */
  writeSilence(frames: number): void {
    this.#breakOff();
    this.#append(new Float32Array(frames));
    this.#splice();
  }

  /** Hands out all that is held, a fade, and at least `silentFrames` more. Returns how many frames it added. */
  finish(silentFrames: number): number {
    this.#breakOff();
    const blocks = Math.ceil((this.#filled + SPLICE_FRAMES + silentFrames) / BLOCK_FRAMES);
    const frames = blocks * BLOCK_FRAMES - this.#filled;
    this.writeSilence(frames);
    return frames;
  }

  /** One NaN or huge sample would stay in the filters that follow for good. */
  #mixDown(channels: readonly Float32Array[]): Float32Array {
    const frames = channels[0].length;
    if (frames > this.#mono.length) this.#mono = new Float32Array(frames);
    for (let i = 0; i < frames; i++) {
      let sum = 0;
      for (let channel = 0; channel < channels.length; channel++) sum += channels[channel][i];
      this.#mono[i] = Number.isFinite(sum) ? Math.max(-1, Math.min(1, sum / channels.length)) : 0;
    }
    return this.#mono.subarray(0, frames);
  }

  #breakOff(): void {
    if (!this.#resampler) return;
    this.#append(this.#resampler.finish());
    this.#resampler = undefined;
    this.#splice();
  }

  /** The wave's mirror image carries on with the same value and slope. */
  #splice(): void {
    const before = (frames: number): number => this.#block[(this.#filled + BLOCK_FRAMES - 1 - frames) % BLOCK_FRAMES];
    for (let i = 0; i < SPLICE_FRAMES; i++) this.#continuation[i] = 2 * before(0) - before(i + 1);
    this.#sinceBreak = 0;
  }

  #append(samples: Float32Array): void {
    for (let i = 0; i < samples.length; i++) {
      let sample = samples[i];
      if (this.#sinceBreak < SPLICE_FRAMES) {
        const share = smoothstep(this.#sinceBreak / SPLICE_FRAMES);
        sample = sample * share + this.#continuation[this.#sinceBreak++] * (1 - share);
      }
      this.#block[this.#filled++] = sample;
      if (this.#filled < BLOCK_FRAMES) continue;
      this.#filled = 0;
      this.#handedOut.set(this.#block);
      this.#onBlock(this.#handedOut);
    }
  }
}
