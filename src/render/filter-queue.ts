import { FilterMode, type Filters } from "../director/filters.ts";
import { FILTER_WORDS, JOB_WORDS, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";

/** Gathers tracks that need the same filter kernel, so that it can take four at a time. */
export class FilterQueue {
  readonly #workspace: Workspace;
  readonly #filters: Filters;
  readonly #highpass: number;
  readonly #steadyJobs: number;
  readonly #glidingJobs: number;
  #steadyCount = 0;
  #glidingCount = 0;
  /** A silent row and then a filter, for the lanes that are left over. */
  readonly #idle: number;

  constructor(workspace: Workspace, filters: Filters, isHighpass: boolean, capacity: number) {
    this.#workspace = workspace;
    this.#filters = filters;
    this.#highpass = isHighpass ? 1 : 0;
    this.#steadyJobs = workspace.memory.allot(capacity * JOB_WORDS);
    this.#glidingJobs = workspace.memory.allot(capacity * JOB_WORDS);
    this.#idle = workspace.memory.allot(ROW + FILTER_WORDS);
  }

  /** Queues a voice's tracks, which lie in the rows from `row` on, if its filter is on. */
  add(seat: number, row: number, width: number): void {
    const mode = this.#filters.mode[seat];
    if (mode === FilterMode.Off) return;
    const { integers } = this.#workspace.memory;
    for (let channel = 0; channel < width; channel++) {
      const job =
        mode === FilterMode.Steady
          ? this.#steadyJobs + JOB_WORDS * this.#steadyCount++
          : this.#glidingJobs + JOB_WORDS * this.#glidingCount++;
      integers[job] = row + channel * ROW;
      integers[job + 1] = this.#filters.address(seat, channel);
    }
  }

  run(): void {
    const { kernels } = this.#workspace;
    if (this.#steadyCount > 0) {
      kernels.filterSteady(this.#steadyJobs, this.#pad(this.#steadyJobs, this.#steadyCount), this.#highpass);
    }
    if (this.#glidingCount > 0) {
      kernels.filterGliding(this.#glidingJobs, this.#pad(this.#glidingJobs, this.#glidingCount), this.#highpass);
    }
    this.#steadyCount = this.#glidingCount = 0;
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
