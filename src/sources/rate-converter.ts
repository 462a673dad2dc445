import { FILTER_COUNT, integerSincFilters, sincIndexFor } from "../dsp/sinc.ts";
import {
  CURSOR_FRACTION,
  CURSOR_STEP,
  FRAMES,
  PAGE_FRAMES,
  ROW,
  SINC_PHASE_BITS,
  SINC_TABLE,
  SINC_TAPS,
  SINC_UNIT,
} from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE, Resampler } from "../protocol/commands.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import type { Playheads } from "./playheads.ts";
import { type Samples, UNPACKING_SLACK } from "./samples.ts";

/** A kernel keeps one step. A change larger than this would be a corner in the wave, so it is made in short runs. */
const LARGEST_STEP_JUMP = 0.02;
const RUN_FRAMES = 16;
const MOST_RUNS = FRAMES / RUN_FRAMES + 1;

/** The one rate conversion of a voice, pitch included. `plan` a block, `convert` each channel, then `advance`. */
export class RateConverter {
  /** The plan reads no further than this before the playhead, or past where the playhead ends. */
  margin = 0;
  /** The whole frames that the plan moves the playhead. */
  span = 0;
  /** Room for one channel of the most that a plan can read, for sources whose frames don't lie in a row. */
  readonly gathered: number;
  /** As much again, for `Samples`. */
  readonly unpacked: number;
  readonly largestMargin: number;
  readonly workspace: Workspace;
  readonly playheads: Playheads;
  // By a sinc filter's index: its address, and half of its taps.
  readonly #filters = new Int32Array(FILTER_COUNT);
  readonly #margins = new Int32Array(FILTER_COUNT);
  /** A page for what the sinc reads of floats. */
  readonly #packed: number;
  #resampler: number = Resampler.Sinc;
  #frames = 0;
  /** For each run, its position from the playhead's frame and its step. Then the position at the end. */
  readonly #runs = new Float64Array(2 * MOST_RUNS + 1);
  /** The output frame that each run starts on, and then the end. */
  readonly #runStarts = new Int32Array(MOST_RUNS + 1);
  #runCount = 0;

  constructor(workspace: Workspace, playheads: Playheads) {
    const { memory } = workspace;
    this.workspace = workspace;
    this.playheads = playheads;
    for (const [index, { table, taps, phaseBits, unit }] of integerSincFilters().entries()) {
      const filter = memory.allot(SINC_TABLE + table.length / 2);
      memory.integers[filter + SINC_TAPS] = taps;
      memory.integers[filter + SINC_PHASE_BITS] = phaseBits;
      memory.floats[filter + SINC_UNIT] = unit;
      memory.shorts.set(table, 2 * (filter + SINC_TABLE));
      this.#filters[index] = filter;
      this.#margins[index] = taps >> 1;
    }
    this.largestMargin = this.#margins[FILTER_COUNT - 1];
    // A stem can begin a few frames past its playhead.
    const longestRead = (FRAMES + 1) * MAX_STEP + 2 * this.largestMargin + 2;
    this.gathered = memory.allot(longestRead);
    this.unpacked = memory.allot(longestRead + UNPACKING_SLACK);
    this.#packed = memory.allot(longestRead);
  }

  plan(slot: number, frames: number): void {
    const playheads = this.playheads;
    const runs = this.#runs;
    const step = playheads.step[slot];
    const change = step - playheads.lastStep[slot];
    // A stem always glides over the whole block, so that those of different rates move alike.
    const isLocked = change !== 0 && playheads.isStem[slot] === 1;
    const glides = isLocked || Math.abs(change) > LARGEST_STEP_JUMP;
    const held = change === 0 || isLocked ? 0 : Math.max(0, playheads.onset[slot] - (FRAMES - frames));
    let position = playheads.fraction[slot];
    let run = 0;
    for (let done = 0; done < frames; done = this.#runStarts[run]) {
      const length = done < held ? held : glides ? RUN_FRAMES : FRAMES;
      const toCome = done < held ? 1 : glides ? Math.max(0, 1 - (done - held + RUN_FRAMES / 2) / (frames - held)) : 0;
      runs[2 * run] = position;
      runs[2 * run + 1] = step - change * toCome;
      position += runs[2 * run + 1] * Math.min(length, frames - done);
      this.#runStarts[++run] = Math.min(done + length, frames);
    }
    runs[2 * run] = position;
    this.#runCount = run;
    this.#frames = frames;
    this.span = position | 0;

    this.#resampler = playheads.usedResampler[slot];
    if (step === 1 && !glides && held === 0 && runs[0] === 0) this.margin = 0;
    else this.margin = this.#resampler === Resampler.Sinc ? this.#sincMargin(slot) : 2;
  }

  /**
   * Plans, converts and advances a whole block of a loaded sound at once, if it is read in one piece and with one step,
   * as most are. Returns whether it was.
   */
  readStraight(slot: number, row: number, channels: number): boolean {
    const playheads = this.playheads;
    const step = playheads.step[slot];
    const fraction = playheads.fraction[slot];
    const frame = playheads.frame[slot];
    const position = fraction + step * FRAMES;
    const span = position | 0;
    // Other sources' playheads can be below 0, or beyond 31 bits.
    if (frame < 0 || frame + span >= playheads.straightUntil[slot]) return false;
    const change = step - playheads.lastStep[slot];
    if (change !== 0 && (Math.abs(change) > LARGEST_STEP_JUMP || (playheads.onset[slot] | playheads.isStem[slot]) > 0))
      return false;
    playheads.frame[slot] = frame + span;
    playheads.fraction[slot] = position - span;
    playheads.lastStep[slot] = step;
    const { doubles } = this.workspace.memory;
    doubles[CURSOR_FRACTION] = fraction;
    doubles[CURSOR_STEP] = step;
    this.#resampler = playheads.usedResampler[slot];
    const samples = playheads.samples[slot] as Samples;
    const isSinc = this.#resampler === Resampler.Sinc && (step !== 1 || fraction !== 0);
    const index = isSinc ? sincIndexFor(doubles, CURSOR_STEP) : 0;
    const before = isSinc ? this.#margins[index] - 1 : 1;
    const first = (frame | 0) - before;
    const count = span + 2 * before + 2;
    for (let channel = 0, target = row; channel < channels; channel++, target += ROW) {
      // The sinc reads integers where they lie.
      const page = isSinc ? samples.pageWith(channel, first, count) : NONE;
      if (page === NONE) this.#run(samples.floatsAt(channel, first, count) + before, target, FRAMES);
      else this.workspace.kernels.resampleSinc(page, first % PAGE_FRAMES, target, FRAMES, this.#filters[index]);
    }
    return true;
  }

  /** Filters grow toward both slow and fast reads, so the longest of a glide is at one of its ends. */
  #sincMargin(slot: number): number {
    const { step, lastStep } = this.playheads;
    return Math.max(this.#margins[sincIndexFor(step, slot)], this.#margins[sincIndexFor(lastStep, slot)]);
  }

  /** Runs the chosen resampler on floats, from the cursor. */
  #run(source: number, target: number, frames: number): void {
    const { kernels, memory } = this.workspace;
    const { doubles } = memory;
    if (doubles[CURSOR_STEP] === 1 && doubles[CURSOR_FRACTION] === 0) kernels.copy(source, target, frames);
    else if (this.#resampler === Resampler.Cubic) kernels.resampleCubic(source, target, frames);
    else if (this.#resampler === Resampler.Linear) kernels.resampleLinear(source, target, frames);
    else {
      const index = sincIndexFor(doubles, CURSOR_STEP);
      const margin = this.#margins[index];
      const lastFrame = (doubles[CURSOR_FRACTION] + doubles[CURSOR_STEP] * (frames - 1)) | 0;
      kernels.packInt16(source - margin + 1, this.#packed, lastFrame + 2 * margin);
      kernels.resampleSinc(this.#packed, 0, target, frames, this.#filters[index]);
    }
  }

  /** `source` is the address of the playhead's frame. */
  convert(source: number, target: number): void {
    const { memory } = this.workspace;
    const runs = this.#runs;
    for (let run = 0; run < this.#runCount; run++) {
      const whole = runs[2 * run] | 0;
      const done = this.#runStarts[run];
      memory.doubles[CURSOR_FRACTION] = runs[2 * run] - whole;
      memory.doubles[CURSOR_STEP] = runs[2 * run + 1];
      this.#run(source + whole, target + done, this.#runStarts[run + 1] - done);
    }
  }

  /** How many of the planned frames are read from less than `distance` source frames past the playhead's frame. */
  framesWithin(distance: number): number {
    const runs = this.#runs;
    let run = this.#runCount - 1;
    while (run > 0 && runs[2 * run] >= distance) run--;
    // The tolerance keeps rounding from adding a frame where the end falls exactly on one.
    const inRun = Math.ceil((distance - runs[2 * run]) / runs[2 * run + 1] - 1e-6);
    return Math.max(0, Math.min(this.#frames, this.#runStarts[run] + inRun)) | 0;
  }

  /** Clears each of a voice's rows from a frame to the end of the block. */
  silenceFrom(row: number, channels: number, frame: number): void {
    for (let channel = 0; channel < channels; channel++) {
      this.workspace.kernels.clear(row + channel * ROW + frame, FRAMES - frame);
    }
  }

  /** Moves the playhead through the rest of a block that is not read, and sets `span`. */
  skip(slot: number, lead: number): void {
    const playheads = this.playheads;
    if (playheads.step[slot] === playheads.lastStep[slot]) {
      const position = playheads.fraction[slot] + playheads.step[slot] * (FRAMES - lead);
      this.span = position | 0;
      playheads.frame[slot] += this.span;
      playheads.fraction[slot] = position - this.span;
    } else {
      this.plan(slot, FRAMES - lead);
      this.advance(slot);
    }
  }

  advance(slot: number): void {
    const playheads = this.playheads;
    playheads.frame[slot] += this.span;
    playheads.fraction[slot] = this.#runs[2 * this.#runCount] - this.span;
    playheads.lastStep[slot] = playheads.step[slot];
  }
}
