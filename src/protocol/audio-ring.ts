import { BLOCK_FRAMES } from "./limits.ts";

// Header cells, after one double that counts the frames taken.
const FILL = 2;
const STATE = 3;
const UNDERRUNS = 4;
const HEADER_BYTES = 32;

/** `Finished` means that the last frame has been written, and `Aborted` that both ends should stop now. */
export const RingState = { Open: 0, Finished: 1, Aborted: 2 } as const;

/** The reader keeps this many frames back, so that it has real sound to fade out when no more comes. */
const FADE_FRAMES = BLOCK_FRAMES;

/** Finished audio on its way from the renderer to a device, interleaved, in shared memory. Each end makes its own. */
export class AudioRing {
  readonly channels: number;
  /** In frames, a multiple of a block. */
  readonly capacity: number;
  readonly #taken: Float64Array;
  readonly #header: Int32Array;
  readonly #samples: Float32Array;
  /** Each end's own place, in frames. */
  #position = 0;
  #starved = false;
  #fadesIn = false;

  static allocate(frames: number, channels: number): SharedArrayBuffer {
    return new SharedArrayBuffer(AudioRing.bytesFor(frames, channels));
  }

  static bytesFor(frames: number, channels: number): number {
    return HEADER_BYTES + 4 * frames * channels;
  }

  constructor(memory: ArrayBufferLike, channels: number) {
    this.channels = channels;
    this.#taken = new Float64Array(memory, 0, 1);
    this.#header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.#samples = new Float32Array(memory, HEADER_BYTES);
    this.capacity = (this.#samples.length / channels) | 0;
    // A reader may take over from another.
    this.#position = (this.framesTaken % this.capacity) | 0;
  }

  get fill(): number {
    return Atomics.load(this.#header, FILL);
  }

  get framesTaken(): number {
    return this.#taken[0];
  }

  get underruns(): number {
    return Atomics.load(this.#header, UNDERRUNS);
  }

  get state(): number {
    return Atomics.load(this.#header, STATE);
  }

  set state(state: number) {
    // It only ever rises, whichever thread comes first.
    for (let from = 0; from < state; from++) Atomics.compareExchange(this.#header, STATE, from, state);
    Atomics.notify(this.#header, FILL);
  }

  /** Blocks until the fill is other than `fill` and the other end says so, or the time is up. */
  wait(fill: number, milliseconds: number): void {
    Atomics.wait(this.#header, FILL, fill, milliseconds);
  }

  wake(): void {
    Atomics.notify(this.#header, FILL);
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
    Atomics.add(this.#header, FILL, BLOCK_FRAMES);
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
      this.#taken[0] += BLOCK_FRAMES;
      Atomics.sub(this.#header, FILL, BLOCK_FRAMES);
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
    Atomics.add(this.#header, UNDERRUNS, 1);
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
