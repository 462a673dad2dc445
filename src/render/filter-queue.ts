import { FilterMode, type Filters } from "../director/filters.ts";
import { FILTER_WORDS, JOB_WORDS, MOST_JOBS, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { VoiceBatch } from "./voice-batch.ts";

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
  run({ seats, widths, count, firstRow }: VoiceBatch): void {
    const { kernels, memory } = this.#workspace;
    const { integers } = memory;
    const filters = this.#filters;
    const { mode } = filters;
    let steady = 0;
    let gliding = 0;
    for (let i = 0, row = firstRow; i < count; row += widths[i++] * ROW) {
      const seat = seats[i];
      if (mode[seat] === FilterMode.Off) continue;
      for (let channel = 0; channel < widths[i]; channel++) {
        const job =
          mode[seat] === FilterMode.Steady
            ? this.#steadyJobs + JOB_WORDS * steady++
            : this.#glidingJobs + JOB_WORDS * gliding++;
        integers[job] = row + channel * ROW;
        integers[job + 1] = filters.address(seat, channel);
      }
    }
    if (steady > 0) kernels.filterSteady(this.#steadyJobs, this.#pad(this.#steadyJobs, steady), this.#highpass);
    if (gliding > 0) kernels.filterGliding(this.#glidingJobs, this.#pad(this.#glidingJobs, gliding), this.#highpass);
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
