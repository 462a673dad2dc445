import { BLOCK_FRAMES } from "./limits.ts";
import { FILL, HEADER_BYTES, RingHeader, RingState, UNDERRUNS } from "./ring-header.ts";

export { RingState };

/** The reader keeps this many frames back, so that it has real sound to fade out when no more comes. */
const FADE_FRAMES = BLOCK_FRAMES;

/** Finished audio on its way from the renderer to a device, interleaved, in shared memory. Each end makes its own. */
export class AudioRing extends RingHeader {
  readonly #samples: Float32Array;
  /** Each end's own place, in frames. */
  #position = 0;
  #starved = false;
  #fadesIn = false;

  constructor(memory: ArrayBufferLike, channels: number) {
    super(memory, channels);
    this.#samples = new Float32Array(memory, HEADER_BYTES);
    // A reader may take over from another.
    this.#position = (this.framesTaken % this.capacity) | 0;
  }

  /** Render thread. There must be room for the block. */
  push(block: readonly Float32Array[]): void {
    const { channels } = this;
    for (let channel = 0; channel < channels; channel++) {
      const samples = block[channel];
      for (let i = 0, at = this.#position * channels + channel; i < BLOCK_FRAMES; i++, at += channels) {
        this.#samples[at] = samples[i];
      }
    }
    this.#position = (this.#position + BLOCK_FRAMES) % this.capacity;
    Atomics.add(this.header, FILL, BLOCK_FRAMES);
  }

  /** Device thread. Whether `pop` would give the next block. After an underrun it waits for a cushion. */
  get canPop(): boolean {
    if (this.state === RingState.Finished) return this.fill > 0;
    return this.fill >= Math.max(BLOCK_FRAMES + FADE_FRAMES, this.#starved ? this.capacity >> 1 : 0);
  }

  /** Device thread. Gives one interleaved block: the next, or in an underrun a fade-out and then silence. */
  pop(block: Float32Array): void {
    const playing = this.canPop;
    if (!playing && (this.#starved || this.fill === 0)) {
      block.fill(0);
      return;
    }
    const first = this.#position * this.channels;
    for (let i = 0; i < block.length; i++) block[i] = this.#samples[first + i];
    if (this.#fadesIn) this.#fade(block, 1);
    this.#starved = this.#fadesIn = false;
    if (playing) {
      this.#position = (this.#position + BLOCK_FRAMES) % this.capacity;
      this.taken[0] += BLOCK_FRAMES;
      Atomics.sub(this.header, FILL, BLOCK_FRAMES);
    } else {
      // The block stays in the ring, and is played again as the fade-in.
      this.#fade(block, -1);
      this.noteUnderrun();
      this.#starved = true;
    }
  }

  /** Device thread. Counts an underrun, and makes the next block fade in. */
  noteUnderrun(): void {
    if (!this.#starved) this.countUnderrun();
    this.fadeIn();
  }

  /** Counts an underrun that has been faded further on. */
  countUnderrun(): void {
    Atomics.add(this.header, UNDERRUNS, 1);
  }

  /** Device thread. Makes the next block fade in, for a device that joins in mid-sound. */
  fadeIn(): void {
    this.#fadesIn = true;
  }

  /** `direction` is 1 for in and −1 for out. */
  #fade(block: Float32Array, direction: number): void {
    for (let i = 0; i < block.length; i++) {
      const frame = Math.floor(i / this.channels);
      block[i] *= 0.5 - 0.5 * direction * Math.cos((Math.PI * (frame + 0.5)) / FADE_FRAMES);
    }
  }
}
