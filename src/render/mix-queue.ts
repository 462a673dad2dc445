import { GAIN_WORDS, MIX_GAINS, MIX_JOBS, MIX_LEVEL, MIX_WORDS, ROW, UNITY } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_SUBMIXES } from "../protocol/limits.ts";
import { MAX_FIELD_CHANNELS } from "../spatial/contract.ts";

/** Each submix's rows, or its field. */
export interface MixTargets {
  readonly channels: number;
  /** The address to add sound to. */
  feed(submix: number): number;
}

const QUEUE_WORDS = MIX_JOBS * MIX_WORDS;

/** Gathers tracks that go to the same submix, so that one pass over its rows adds several. */
export class MixQueue {
  readonly #workspace: Workspace;
  readonly #targets: MixTargets;
  /** In kernel memory, by submix. */
  readonly #jobs: number;
  /** Zeros, which serve as the row and the gains of a job that is left over. */
  readonly #idle: number;
  /** By submix: the tracks that it has been given since the last `flush`. */
  readonly #given = new Int32Array(MAX_SUBMIXES);
  /** The submixes that have been given any. */
  readonly #open = new Int32Array(MAX_SUBMIXES);
  #openCount = 0;

  constructor(workspace: Workspace, targets: MixTargets) {
    this.#workspace = workspace;
    this.#targets = targets;
    this.#jobs = workspace.memory.allot(MAX_SUBMIXES * QUEUE_WORDS);
    this.#idle = workspace.memory.allot(Math.max(ROW, MAX_FIELD_CHANNELS * GAIN_WORDS));
  }

  /** The row, the gains and the level's ramp must stay as they are until `flush`. */
  add(submix: number, row: number, gains: number, level: number): void {
    const { integers } = this.#workspace.memory;
    const given = this.#given[submix]++;
    if (given === 0) this.#open[this.#openCount++] = submix;
    const place = given & (MIX_JOBS - 1);
    const job = this.#jobs + submix * QUEUE_WORDS + place * MIX_WORDS;
    integers[job] = row;
    integers[job + MIX_GAINS] = gains;
    integers[job + MIX_LEVEL] = level;
    if (place === MIX_JOBS - 1) this.#run(submix);
  }

  flush(): void {
    for (let i = 0; i < this.#openCount; i++) {
      const submix = this.#open[i];
      while (this.#given[submix] % MIX_JOBS !== 0) this.add(submix, this.#idle, this.#idle, UNITY);
      this.#given[submix] = 0;
    }
    this.#openCount = 0;
  }

  #run(submix: number): void {
    const targets = this.#targets;
    this.#workspace.kernels.mix(this.#jobs + submix * QUEUE_WORDS, targets.feed(submix), targets.channels);
  }
}
