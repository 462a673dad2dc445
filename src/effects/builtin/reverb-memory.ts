import { flushDenormal } from "../../dsp/silence.ts";
import { PlainRing } from "../../kernels/plain/reverb.ts";
import { simdRing } from "../../kernels/reverb.ts";
import type { ReverbRing } from "../../kernels/reverb-ring.ts";

/**
 * Many delay lines end to end in one ring, as in a hardware reverb, so that a loop can reach them all with one array
 * and one mask. A line is just a number: frame `i` of this block is at `(position + line + i) & mask`, and a delay is
 * subtracted from that.
 */
export class DelayMemory {
  /** Set by `allocate`. */
  ring!: ReverbRing;
  position = 0;
  readonly #maxFrames: number;
  #reserved = 0;

  constructor(maxFrames: number) {
    this.#maxFrames = maxFrames;
  }

  /** Returns a new line. */
  reserve(maxDelay: number): number {
    const line = (this.#reserved + maxDelay) | 0;
    this.#reserved = line + this.#maxFrames;
    return line;
  }

  /** Call once, when all lines are reserved. */
  allocate(simd: boolean): void {
    const size = 1 << Math.ceil(Math.log2(this.#reserved));
    this.ring = (simd && simdRing(size, this.#maxFrames)) || new PlainRing(size);
  }

  write(line: number, input: Float32Array, frames: number): void {
    const { samples, mask } = this.ring;
    const at = this.position + line;
    for (let i = 0; i < frames; i++) samples[(at + i) & mask] = flushDenormal(input[i]);
  }

  /** Ends a block. */
  advance(frames: number): void {
    this.position = (this.position + frames) & this.ring.mask;
  }

  reset(): void {
    this.ring.samples.fill(0);
  }
}
