import { smoothstep } from "./smoothing.ts";

/**
 * Remembers one channel's recent samples. Delays count back from the next write: 1 is the newest sample, so reading
 * `n` and then writing delays a signal by `n` frames.
 */
export class DelayLine {
  /** The ring is its first `#mask + 1`. The rest is zero, and was once in use by a ring that had grown. */
  #samples: Float32Array;
  #mask: number;
  readonly #firstMask: number;
  #next = 0;
  #hasWrapped = false;

  /** `maxFrames` is the longest delay that will be read. */
  constructor(maxFrames: number) {
    const size = 1 << Math.ceil(Math.log2(maxFrames + 3));
    this.#samples = new Float32Array(size);
    this.#mask = this.#firstMask = size - 1;
  }

  /** For a processor's `memoryBytes`. */
  get memoryBytes(): number {
    return 4 * this.#samples.length;
  }

  /** Appends one sample. */
  write(sample: number): void {
    this.#samples[this.#next] = sample;
    this.#next = (this.#next + 1) & this.#mask;
    if (this.#next === 0) this.#hasWrapped = true;
  }

  /** The sample a whole number of frames back. */
  read(delay: number): number {
    return this.#samples[(this.#next - delay) & this.#mask];
  }

  /** The signal between samples, on a Catmull-Rom spline. `delay` is at least 2. */
  readCubic(delay: number): number {
    const samples = this.#samples;
    const mask = this.#mask;
    const whole = delay | 0;
    const t = delay - whole;
    const at = this.#next - whole;
    const a = samples[(at + 1) & mask];
    const b = samples[at & mask];
    const c = samples[(at - 1) & mask];
    const d = samples[(at - 2) & mask];
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
  }

  /** @internal Writes `input` from `start` up to `end`. */
  writeSpan(input: Float32Array, start: number, end: number): void {
    const samples = this.#samples;
    const mask = this.#mask;
    const offset = this.#next - start;
    if (end - start === input.length && offset + end <= mask + 1) samples.set(input, offset);
    else for (let i = start; i < end; i++) samples[(offset + i) & mask] = input[i];
    if (offset + end > mask) this.#hasWrapped = true;
    this.#next = (offset + end) & mask;
  }

  /** @internal Fills `output` from `start` up to `end`, beginning `delay` frames back. The span is no longer than `delay`. */
  readSpan(output: Float32Array, start: number, end: number, delay: number): void {
    const samples = this.#samples;
    const mask = this.#mask;
    const offset = this.#next - delay - start;
    for (let i = start; i < end; i++) output[i] = samples[(offset + i) & mask];
  }

  /** @internal `readSpan` for 128 frames. It reads their eight cache lines side by side, since a long line is seldom in the cache. */
  readBlock(output: Float32Array, delay: number): void {
    const samples = this.#samples;
    const first = (this.#next - delay) & this.#mask;
    if (first + 127 > this.#mask) {
      this.readSpan(output, 0, 128, delay);
      return;
    }
    for (let i = 0, at = first; i < 16; i++, at++) {
      output[i] = samples[at];
      output[i + 16] = samples[at + 16];
      output[i + 32] = samples[at + 32];
      output[i + 48] = samples[at + 48];
      output[i + 64] = samples[at + 64];
      output[i + 80] = samples[at + 80];
      output[i + 96] = samples[at + 96];
      output[i + 112] = samples[at + 112];
    }
  }

  /** Delays a block in place by a whole number of frames, at least 1. */
  process(block: Float32Array, frames: number, delay: number): void {
    const samples = this.#samples;
    const mask = this.#mask;
    const next = this.#next;
    for (let i = 0; i < frames; i++) {
      const delayed = samples[(next + i - delay) & mask];
      samples[(next + i) & mask] = block[i];
      block[i] = delayed;
    }
    if (next + frames > mask) this.#hasWrapped = true;
    this.#next = (next + frames) & mask;
  }

  /**
   * @internal Makes room for a delay of `frames`, until the next reset. What has been forgotten reads as silence, from
   * which the oldest samples fade in over `fadeFrames`.
   */
  grow(frames: number, fadeFrames: number): void {
    const oldSize = this.#mask + 1;
    if (frames + fadeFrames <= oldSize) return;
    const size = 1 << (32 - Math.clz32(frames + fadeFrames));
    if (size > this.#samples.length) {
      const larger = new Float32Array(size);
      larger.set(this.#samples.subarray(0, this.#hasWrapped ? oldSize : this.#next));
      this.#samples = larger;
    }
    this.#mask = size - 1;
    if (!this.#hasWrapped) return;
    const oldest = this.#next + size - oldSize;
    this.#samples.copyWithin(oldest, this.#next, oldSize).fill(0, this.#next, oldSize);
    for (let i = 0; i < fadeFrames; i++) this.#samples[(oldest + i) & this.#mask] *= smoothstep(i / fadeFrames);
  }

  reset(): void {
    // A short sound leaves most of a long line untouched.
    this.#samples.fill(0, 0, this.#hasWrapped ? this.#mask + 1 : this.#next);
    this.#mask = this.#firstMask;
    this.#next = 0;
    this.#hasWrapped = false;
  }
}

/** How long a change of length takes. */
export const FADE_SECONDS = 0.04;

/**
 * A delay of whole frames whose length can change while it plays. It crossfades to the new length, so nothing clicks
 * or bends in pitch. In a feedback loop, `read` and then `write` spans of at most `longestSpan` frames.
 */
export class FadingDelay {
  /** The length to have: a whole number of frames, from 1 up. One beyond `maxFrames` takes more memory. */
  delayFrames = 1;
  readonly #line: DelayLine;
  readonly #fadeFrames: number;
  /** Zero until the first read. */
  #current = 0;
  #outgoing = 0;
  #fadeLeft = 0;

  /** At least `maxFrames` of the past are kept. */
  constructor(sampleRate: number, maxFrames: number) {
    this.#fadeFrames = Math.round(FADE_SECONDS * sampleRate);
    this.#line = new DelayLine(maxFrames + this.#fadeFrames);
  }

  /** For a processor's `memoryBytes`. */
  get memoryBytes(): number {
    return this.#line.memoryBytes;
  }

  /** The most frames that can be read before they have to be written. */
  get longestSpan(): number {
    return this.#current === 0 ? this.delayFrames : Math.min(this.delayFrames, this.#current, this.#outgoing);
  }

  /** @internal Its line, to be read `delayFrames` back and written, unless its length is changing. */
  steadyLine(): DelayLine | undefined {
    if (this.#current === 0) this.#makeRoom();
    return this.#fadeLeft === 0 && this.#current === this.delayFrames ? this.#line : undefined;
  }

  read(output: Float32Array, start: number, end: number): void {
    this.#makeRoom();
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

  #makeRoom(): void {
    this.#line.grow(this.delayFrames, this.#fadeFrames);
    if (this.#current === 0) this.#current = this.#outgoing = this.delayFrames;
  }
}
