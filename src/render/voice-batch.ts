import { MOST_JOBS, ROW } from "../kernels/layout.ts";
import type { KernelMemory } from "../kernels/memory.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

/** Enough tracks to fill the kernels' lanes, and few enough to stay in the first cache. The last voice may add more. */
const FULL_ROWS = MOST_JOBS - MAX_CHANNELS;

/** The voices whose sources have been read, and that wait for the later stages. Their rows lie one after another. */
export class VoiceBatch {
  readonly slots = new Int32Array(FULL_ROWS);
  readonly seats = new Int32Array(FULL_ROWS);
  readonly widths = new Int32Array(FULL_ROWS);
  count = 0;
  readonly firstRow: number;
  /** Where the next voice's rows go. */
  nextRow: number;

  constructor(memory: KernelMemory) {
    this.firstRow = memory.allot(MOST_JOBS * ROW);
    this.nextRow = this.firstRow;
  }

  get isFull(): boolean {
    return this.nextRow >= this.firstRow + FULL_ROWS * ROW;
  }

  add(slot: number, seat: number, width: number): void {
    const index = this.count++;
    this.slots[index] = slot;
    this.seats[index] = seat;
    this.widths[index] = width;
    this.nextRow += width * ROW;
  }

  clear(): void {
    this.count = 0;
    this.nextRow = this.firstRow;
  }
}
