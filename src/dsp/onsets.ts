/**
 * Readers ramp a value across the block. This tells them of those that must hold still for a while first, because
 * a tween begins in the middle of it.
 */
export class Onsets {
  /** By cell: how many frames into this block it begins to move, or 0. */
  readonly frames: Uint8Array;
  /** By cell, where there is an onset: the value that it would have without that tween. A modulator may be moving it. */
  readonly before: Float64Array;
  count = 0;
  readonly #cells: Int32Array;

  constructor(cells: number) {
    this.frames = new Uint8Array(cells);
    this.before = new Float64Array(cells);
    this.#cells = new Int32Array(cells);
  }

  /** Call it before `values[cell]` changes. Of several onsets, the first counts. */
  add(cell: number, frames: number, values: Float64Array): void {
    if (frames === 0) return;
    if (this.frames[cell] === 0) {
      this.#cells[this.count++] = cell;
      this.before[cell] = values[cell];
    }
    this.frames[cell] = earlier(this.frames[cell], frames);
  }

  /** What `values[cell]` would be, had no tween begun in the middle of this block. */
  without(cell: number, values: Float64Array): number {
    return this.frames[cell] > 0 ? this.before[cell] : values[cell];
  }

  /** Call it as the block ends. */
  clear(): void {
    while (this.count > 0) this.frames[this.#cells[--this.count]] = 0;
  }
}

/** Of two onsets, either of which may be 0 for none. */
export function earlier(a: number, b: number): number {
  return a === 0 || (b !== 0 && b < a) ? b : a;
}
