import { FilterMode, type Filters } from "../director/filters.ts";
import { FILTER_WORDS, JOB_WORDS, MOST_JOBS, ROW } from "../kernels/layout.ts";
import type { KernelMemory } from "../kernels/memory.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

/** Enough tracks to fill the kernels' lanes, and few enough to stay in the first cache. The last voice may add more. */
const FULL_ROWS = MOST_JOBS - MAX_CHANNELS;

/** The voices whose sources have been read, and that wait for the later stages. Their rows lie one after another. */
export class VoiceBatch {
  readonly slots = new Int32Array(FULL_ROWS);
  readonly strips = new Int32Array(FULL_ROWS);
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

  add(slot: number, strip: number, width: number): void {
    const index = this.count++;
    this.slots[index] = slot;
    this.strips[index] = strip;
    this.widths[index] = width;
    this.nextRow += width * ROW;
  }

  clear(): void {
    this.count = 0;
    this.nextRow = this.firstRow;
  }
}

/** Gathers tracks that need the same filter kernel, so that it can take four at a time. */
export class FilterQueue {
  readonly #workspace: Workspace;
  readonly #filters: Filters;
  readonly #highpass: number;
  readonly #steadyJobs: number;
  readonly #glidingJobs: number;
  /** A silent row and then a filter, for the lanes that are left over. */
  readonly #idle: number;

  constructor(workspace: Workspace, filters: Filters, isHighpass: boolean) {
    this.#workspace = workspace;
    this.#filters = filters;
    this.#highpass = isHighpass ? 1 : 0;
    this.#steadyJobs = workspace.memory.allot(MOST_JOBS * JOB_WORDS);
    this.#glidingJobs = workspace.memory.allot(MOST_JOBS * JOB_WORDS);
    this.#idle = workspace.memory.allot(ROW + FILTER_WORDS);
  }

  /** Filters the tracks of each voice whose filter is on. */
  run({ strips, widths, count, firstRow }: VoiceBatch): void {
    const { kernels, memory } = this.#workspace;
    const { integers } = memory;
    const filters = this.#filters;
    const modes = filters.mode;
    const steadyJobs = this.#steadyJobs;
    const glidingJobs = this.#glidingJobs;
    let steady = 0;
    let gliding = 0;
    for (let i = 0, row = firstRow; i < count; i++) {
      const strip = strips[i];
      const width = widths[i];
      const mode = modes[strip];
      for (let channel = 0; mode !== FilterMode.Off && channel < width; channel++) {
        const job =
          mode === FilterMode.Steady ? steadyJobs + JOB_WORDS * steady++ : glidingJobs + JOB_WORDS * gliding++;
        integers[job] = row + channel * ROW;
        integers[job + 1] = filters.address(strip, channel);
      }
      row += width * ROW;
    }
    if (steady > 0) kernels.filterSteady(steadyJobs, this.#pad(steadyJobs, steady), this.#highpass);
    if (gliding > 0) kernels.filterGliding(glidingJobs, this.#pad(glidingJobs, gliding), this.#highpass);
  }

  #pad(jobs: number, count: number): number {
    const { integers } = this.#workspace.memory;
    let padded = count;
    for (; padded % 4 !== 0; padded++) {
      integers[jobs + padded * JOB_WORDS] = this.#idle;
      integers[jobs + padded * JOB_WORDS + 1] = this.#idle + ROW;
    }
    return padded;
  }
}
