import { FILTER_COUNT, FILTERS_PER_OCTAVE, sincFilters } from "../dsp/sinc.ts";
import { CURSOR, FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { Resampler } from "../protocol/commands.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import type { Playheads } from "./playheads.ts";

/** A kernel keeps one step. A change larger than this would be a corner in the wave, so it is made in short runs. */
const LARGEST_STEP_JUMP = 0.02;
const RUN_FRAMES = 16;
/** In place of a resampler: the frames are copied as they are. */
const COPY = -1;

/** The one rate conversion of a voice, pitch included. `plan` a block, `convert` each channel, then `advance`. */
export class RateConverter {
  /** The plan reads no further than this before the playhead, or past where the playhead ends. */
  margin = 0;
  /** The whole frames that the plan moves the playhead. */
  span = 0;
  /** Room for one channel of the most that a plan can read, for sources whose frames don't lie in a row. */
  readonly gathered: number;
  readonly largestMargin: number;
  readonly workspace: Workspace;
  readonly playheads: Playheads;
  readonly #filters: { table: number; taps: number; phaseBits: number }[];
  #resampler: number = COPY;
  #filter = 0;
  #frames = 0;
  #runFrames = 0;
  /** For each run, its position from the playhead's frame and its step. Then the position at the end. */
  readonly #runs = new Float64Array(2 * (FRAMES / RUN_FRAMES) + 1);
  #runCount = 0;

  constructor(workspace: Workspace, playheads: Playheads) {
    const { memory } = workspace;
    this.workspace = workspace;
    this.playheads = playheads;
    this.#filters = sincFilters().map(({ table, taps, phaseBits }) => {
      const address = memory.allot(table.length);
      memory.floats.set(table, address);
      return { table: address, taps, phaseBits };
    });
    this.largestMargin = this.#filters[FILTER_COUNT - 1].taps >> 1;
    this.gathered = memory.allot(FRAMES * MAX_STEP + 2 * this.largestMargin + 2);
  }

  plan(slot: number, frames: number): void {
    const playheads = this.playheads;
    const runs = this.#runs;
    const step = playheads.step[slot];
    const change = step - playheads.lastStep[slot];
    const glides = Math.abs(change) > LARGEST_STEP_JUMP;
    const runFrames = glides ? RUN_FRAMES : FRAMES;
    let position = playheads.fraction[slot];
    let run = 0;
    for (let done = 0; done < frames; done += runFrames, run++) {
      runs[2 * run] = position;
      runs[2 * run + 1] = glides ? step - change * Math.max(0, 1 - (done + RUN_FRAMES / 2) / frames) : step;
      position += runs[2 * run + 1] * Math.min(runFrames, frames - done);
    }
    runs[2 * run] = position;
    this.#runCount = run;
    this.#runFrames = runFrames;
    this.#frames = frames;
    this.span = position | 0;

    this.#choose(slot, step === 1 && !glides && runs[0] === 0);
    this.margin = this.#resampler === Resampler.Sinc ? this.#filters[this.#filter].taps >> 1 : 2;
    if (this.#resampler === COPY) this.margin = 0;
  }

  /**
   * Plans, converts and advances a whole block of a loaded sound at once, if it is read in one piece and with one step,
   * as most are. Returns whether it was.
   */
  readStraight(slot: number, row: number, channels: number): boolean {
    const playheads = this.playheads;
    const step = playheads.step[slot];
    const fraction = playheads.fraction[slot];
    const frame = playheads.frame[slot] | 0;
    const position = fraction + step * FRAMES;
    const span = position | 0;
    if (frame + span >= playheads.straightUntil[slot]) return false;
    if (Math.abs(step - playheads.lastStep[slot]) > LARGEST_STEP_JUMP) return false;
    playheads.frame[slot] = frame + span;
    playheads.fraction[slot] = position - span;
    playheads.lastStep[slot] = step;
    const { doubles } = this.workspace.memory;
    doubles[CURSOR / 2] = fraction;
    doubles[CURSOR / 2 + 1] = step;
    this.#choose(slot, step === 1 && fraction === 0);
    const source = playheads.address[slot] + frame;
    this.#run(source, row, FRAMES);
    for (let channel = 1; channel < channels; channel++) {
      this.#run(source + channel * playheads.channelWords[slot], row + channel * ROW, FRAMES);
    }
    return true;
  }

  #choose(slot: number, copies: boolean): void {
    const playheads = this.playheads;
    this.#resampler = copies ? COPY : Math.min(playheads.resampler[slot], playheads.bestResampler);
    if (this.#resampler !== Resampler.Sinc) return;
    const octaves = playheads.step[slot] > 1 ? Math.log2(playheads.step[slot]) : 0;
    this.#filter = Math.min(FILTER_COUNT - 1, Math.ceil(octaves * FILTERS_PER_OCTAVE) | 0);
  }

  /** Runs the chosen resampler from the cursor. */
  #run(source: number, target: number, frames: number): void {
    const { kernels } = this.workspace;
    if (this.#resampler === Resampler.Cubic) kernels.resampleCubic(source, target, frames);
    else if (this.#resampler === COPY) kernels.copy(source, target, frames);
    else if (this.#resampler === Resampler.Linear) kernels.resampleLinear(source, target, frames);
    else {
      const { table, taps, phaseBits } = this.#filters[this.#filter];
      kernels.resampleSinc(source, target, frames, table, taps, phaseBits);
    }
  }

  /** `source` is the address of the playhead's frame. */
  convert(source: number, target: number): void {
    const { memory } = this.workspace;
    const runs = this.#runs;
    for (let run = 0, done = 0; run < this.#runCount; run++, done += this.#runFrames) {
      const whole = runs[2 * run] | 0;
      const frames = Math.min(this.#runFrames, this.#frames - done);
      memory.doubles[CURSOR / 2] = runs[2 * run] - whole;
      memory.doubles[CURSOR / 2 + 1] = runs[2 * run + 1];
      this.#run(source + whole, target + done, frames);
    }
  }

  /** How many of the planned frames are read from less than `distance` source frames past the playhead's frame. */
  framesWithin(distance: number): number {
    const runs = this.#runs;
    let run = this.#runCount - 1;
    while (run > 0 && runs[2 * run] >= distance) run--;
    // The tolerance keeps rounding from adding a frame where the end falls exactly on one.
    const inRun = Math.ceil((distance - runs[2 * run]) / runs[2 * run + 1] - 1e-6);
    return Math.max(0, Math.min(this.#frames, run * this.#runFrames + inRun)) | 0;
  }

  /** Clears each of a voice's rows from a frame to the end of the block. */
  silenceFrom(row: number, channels: number, frame: number): void {
    for (let channel = 0; channel < channels; channel++) {
      this.workspace.kernels.clear(row + channel * ROW + frame, FRAMES - frame);
    }
  }

  advance(slot: number): void {
    const playheads = this.playheads;
    playheads.frame[slot] += this.span;
    playheads.fraction[slot] = this.#runs[2 * this.#runCount] - this.span;
    playheads.lastStep[slot] = playheads.step[slot];
  }
}
