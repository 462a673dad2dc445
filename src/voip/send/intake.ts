import { StreamResampler, smoothstep } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, SPLICE_FRAMES } from "./blocks.ts";

/** Turns mono chunks of any size and rate into blocks at 48 kHz, with no click where the stream breaks. */
export class Intake {
  readonly #onBlock: (block: Float32Array) => void;
  #resampler: StreamResampler | undefined;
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

  /** Whether the next block will hold audio that has been written already. */
  get holdsAudio(): boolean {
    return this.#filled > 0 || (this.#resampler?.fromRate ?? VOIP_RATE) !== VOIP_RATE;
  }

  write(samples: Float32Array, sampleRate: number): void {
    if (this.#resampler?.fromRate !== sampleRate) this.#breakOff();
    this.#resampler ??= new StreamResampler(sampleRate, VOIP_RATE);
    // One NaN or huge sample would stay in the filters that follow for good.
    this.#append(this.#resampler.process(samples.map((x) => Math.max(-1, Math.min(1, x)) || 0)));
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
