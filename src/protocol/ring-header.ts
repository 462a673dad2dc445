// Header cells, after one double that counts the frames taken.
export const FILL = 2;
const STATE = 3;
export const UNDERRUNS = 4;
export const HEADER_BYTES = 32;

/** `Finished` means that the last frame has been written, and `Aborted` that both ends should stop now. */
export const RingState = { Open: 0, Finished: 1, Aborted: 2 } as const;

/** An `AudioRing` as a thread sees it that neither writes nor reads its audio. */
export class RingHeader {
  readonly channels: number;
  /** In frames, a multiple of a block. */
  readonly capacity: number;
  protected readonly taken: Float64Array;
  protected readonly header: Int32Array;

  static allocate(frames: number, channels: number): SharedArrayBuffer {
    return new SharedArrayBuffer(RingHeader.bytesFor(frames, channels));
  }

  static bytesFor(frames: number, channels: number): number {
    return HEADER_BYTES + 4 * frames * channels;
  }

  constructor(memory: ArrayBufferLike, channels: number) {
    this.channels = channels;
    this.taken = new Float64Array(memory, 0, 1);
    this.header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.capacity = ((memory.byteLength - HEADER_BYTES) / 4 / channels) | 0;
  }

  get fill(): number {
    return Atomics.load(this.header, FILL);
  }

  get framesTaken(): number {
    return this.taken[0];
  }

  get underruns(): number {
    return Atomics.load(this.header, UNDERRUNS);
  }

  get state(): number {
    return Atomics.load(this.header, STATE);
  }

  set state(state: number) {
    // It only ever rises, whichever thread comes first.
    for (let from = 0; from < state; from++) Atomics.compareExchange(this.header, STATE, from, state);
    Atomics.notify(this.header, FILL);
  }

  /** Blocks until the fill is other than `fill` and the other end says so, or the time is up. */
  wait(fill: number, milliseconds: number): void {
    Atomics.wait(this.header, FILL, fill, milliseconds);
  }

  wake(): void {
    Atomics.notify(this.header, FILL);
  }
}
