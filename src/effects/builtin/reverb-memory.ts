/**
 * Many delay lines end to end in one ring, as in a hardware reverb, so that a loop can reach them all with one array
 * and one mask. A line is just a number: frame `i` of this block is at `(position + line + i) & mask`, and a delay is
 * subtracted from that.
 */
export class DelayMemory {
  /** In double precision, because converting each sample costs more than the extra memory does. */
  samples = new Float64Array(0);
  mask = 0;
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
  allocate(): void {
    this.samples = new Float64Array(1 << Math.ceil(Math.log2(this.#reserved)));
    this.mask = this.samples.length - 1;
  }

  write(line: number, input: Float32Array, frames: number): void {
    const { samples, mask } = this;
    const at = this.position + line;
    for (let i = 0; i < frames; i++) samples[(at + i) & mask] = input[i];
  }

  /** Ends a block. */
  advance(frames: number): void {
    this.position = (this.position + frames) & this.mask;
  }

  reset(): void {
    this.samples.fill(0);
  }
}
