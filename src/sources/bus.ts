import { LAYOUTS } from "../dsp/channel-layouts.ts";
import { FRAMES, RAMP_WORDS, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { Panner, WIDENED_MONO } from "../spatial/panner.ts";
import type { Source } from "./source.ts";

const MATRIX_WORDS = MAX_CHANNELS * MAX_CHANNELS * RAMP_WORDS;

/** Sums what voices send to it, and is played by other voices in the same block. */
export class Bus implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  /** Higher than that of every bus that feeds it without delay. */
  rank = 0;

  /** Whether it had sound in the last block. */
  isUnderWay = false;
  #isFed = false;
  readonly #workspace: Workspace;
  readonly #words: number;
  readonly #rows: number;
  /** What comes round a loop, for the next block. */
  readonly #lateRows: number;
  #hasLate = false;
  /** For each channel count of a sender, the gains into this bus, as ramps that stand still. */
  readonly #matrices: number;
  /** How many sends lead from its voices to each bus without delay. */
  readonly #links = new Map<Bus, number>();

  constructor(workspace: Workspace, channels: number) {
    const { memory, kernels, config } = workspace;
    this.#workspace = workspace;
    this.sampleRate = config.sampleRate;
    this.channels = channels;
    this.#words = 2 * channels * ROW + LAYOUTS.length * MATRIX_WORDS;
    this.#rows = memory.allot(this.#words);
    this.#lateRows = this.#rows + channels * ROW;
    this.#matrices = this.#lateRows + channels * ROW;
    kernels.clear(this.#rows, this.#words);
    const panner = new Panner(channels);
    LAYOUTS.forEach((_, inputs) => {
      panner.pan(inputs, Float64Array.of(0), 0);
      panner.matrix.forEach((gain, cell) => {
        const ramp = this.#matrices + inputs * MATRIX_WORDS + cell * RAMP_WORDS;
        memory.floats.fill(gain, ramp, ramp + RAMP_WORDS);
      });
    });
  }

  /** Notes a send from one of its voices to `other`. Returns false, and notes nothing, if that would close a loop. */
  linkTo(other: Bus): boolean {
    if (other.#reaches(this)) return false;
    this.#links.set(other, (this.#links.get(other) ?? 0) + 1);
    other.#rankAbove(this.rank);
    return true;
  }

  unlinkFrom(other: Bus): void {
    const count = (this.#links.get(other) ?? 0) - 1;
    if (count > 0) this.#links.set(other, count);
    else this.#links.delete(other);
  }

  beginBlock(): void {
    const { kernels, memory } = this.#workspace;
    this.isUnderWay = this.#isFed;
    this.#isFed = false;
    kernels.clear(this.#rows, this.channels * ROW);
    if (!this.#hasLate) return;
    const { floats } = memory;
    for (let row = 0; row < this.channels * ROW; row += ROW) {
      for (let i = row; i < row + FRAMES; i++) {
        // A loop with too much gain saturates between 1 and 2, and one that dies away stops short of denormals.
        const x = floats[this.#lateRows + i];
        const size = Math.abs(x);
        floats[this.#rows + i] = size > 1 ? Math.sign(x) * (2 - 1 / size) : size > 1e-15 ? x : 0;
      }
    }
    kernels.clear(this.#lateRows, this.channels * ROW);
    this.#hasLate = false;
  }

  /** Adds a voice's rows, scaled by a ramp. `inputs` is its channel count as a `Panner` knows it. */
  add(row: number, inputs: number, level: number, late: number): void {
    this.#isFed = true;
    if (late) this.#hasLate = true;
    const target = late ? this.#lateRows : this.#rows;
    for (let channel = 0; channel < (inputs === WIDENED_MONO ? 2 : inputs); channel++) {
      const gains = this.#matrices + inputs * MATRIX_WORDS + channel * MAX_CHANNELS * RAMP_WORDS;
      this.#workspace.kernels.spread(row + channel * ROW, target, this.channels, gains, level);
    }
  }

  read(_slot: number, row: number, lead: number): boolean {
    for (let offset = lead; offset < this.channels * ROW; offset += ROW) {
      this.#workspace.kernels.copy(this.#rows + offset, row + offset, FRAMES - lead);
    }
    return true;
  }

  skip(): boolean {
    return true;
  }

  dispose(): void {
    this.#workspace.memory.free(this.#rows, this.#words);
  }

  #reaches(other: Bus): boolean {
    // A set visits what is added to it on the way, and each bus once.
    const reached = new Set<Bus>([this]);
    for (const bus of reached) for (const next of bus.#links.keys()) reached.add(next);
    return reached.has(other);
  }

  #rankAbove(rank: number): void {
    if (this.rank > rank) return;
    this.rank = rank + 1;
    for (const next of this.#links.keys()) next.#rankAbove(this.rank);
  }
}
