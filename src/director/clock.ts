import type { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import { Command, Moment } from "../protocol/commands.ts";
import { Report } from "../protocol/events.ts";
import { EPOCH, Schedule } from "./schedule.ts";

const TIME = RECORD_HEADER;
/** A timed command's own first argument. */
const VALUE = RECORD_HEADER + 3;
/** Counts of beats that differ by less than this are the same. */
const HAIR = 1e-9;

// The tempo and the metre each hold from an anchor on, so that no error builds up from beat to beat.
const ANCHOR_FRAME = 0;
const ANCHOR_BEAT = 1;
const FRAMES_PER_BEAT = 2;
const METRE_BEAT = 3;
const METRE_BAR = 4;
const BEATS_PER_BAR = 5;
const NEXT_TICK = 6;

/** Takes a command that a clock has found the frame of. */
export interface FrameScheduler {
  /** The record is at the start of `words`. `epoch` is that of its row when it came. */
  takeFromClock(words: Float64Array, epoch: number): void;
}

/** Musical time. Commands wait here by beat or by bar, so that they follow changes of tempo and metre. */
export class Clock {
  readonly #id: number;
  readonly #workspace: Workspace;
  readonly #state = new Float64Array(NEXT_TICK + 1);
  readonly #byBeat = new Schedule();
  readonly #byBar = new Schedule();

  /** `words[at]` on holds the frame of its first beat, its tempo and its beats to a bar. */
  constructor(workspace: Workspace, id: number, words: Float64Array, at: number, now: Float64Array) {
    this.#workspace = workspace;
    this.#id = id;
    // An infinite anchor would turn to NaN at a change of tempo, and `run` would never return.
    this.#state[ANCHOR_FRAME] = Math.min(Number.MAX_SAFE_INTEGER, Math.max(words[at], now[0]));
    this.#state[FRAMES_PER_BEAT] = (60 * workspace.config.sampleRate) / words[at + 1];
    this.#state[BEATS_PER_BAR] = words[at + 2];
  }

  /** Keeps the timed command at `words[start]` for a `Moment`, whose number is where its frame would be. */
  keep(moment: number, words: Float64Array, start: number, epoch: number, now: Float64Array): void {
    const state = this.#state;
    const count = words[start + TIME];
    // Whatever rounds to the next frame is still to come.
    const beat = Math.max(0, state[ANCHOR_BEAT] + (now[0] - 0.5 - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT]);
    const bars = (beat - state[METRE_BEAT]) / state[BEATS_PER_BAR];
    if (moment === Moment.NextBeats) words[start + TIME] = count * Math.ceil(beat / count - HAIR);
    if (moment === Moment.NextBars) words[start + TIME] = count * Math.ceil((state[METRE_BAR] + bars) / count - HAIR);
    (moment === Moment.Beat || moment === Moment.NextBeats ? this.#byBeat : this.#byBar).add(words, start, epoch);
  }

  /** Puts beat 0 `offset` frames into the block that begins at `now[0]`, which may have been run already. */
  begin(now: Float64Array, offset: number, scheduler: FrameScheduler): void {
    this.#state[ANCHOR_FRAME] = now[0] + offset;
    this.run(now, scheduler);
  }

  /** As a `Schedule` does. */
  makeRoom(tables: readonly TweenTable[]): void {
    this.#byBeat.makeRoom(tables);
    this.#byBar.makeRoom(tables);
  }

  /** Changes the tempo, to `words[at]`, at `offset` frames into the block that begins at `now[0]`. */
  setTempo(words: Float64Array, at: number, now: Float64Array, offset: number): void {
    const state = this.#state;
    const frame = Math.max(now[0] + offset, state[ANCHOR_FRAME]);
    state[ANCHOR_BEAT] += (frame - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT];
    state[ANCHOR_FRAME] = frame;
    state[FRAMES_PER_BEAT] = (60 * this.#workspace.config.sampleRate) / words[at];
    if (frame < Number.MAX_SAFE_INTEGER) this.#report(false);
  }

  /** Goes through the beats and the commands that fall in the block that begins at `now[0]`, in their order. */
  run(now: Float64Array, scheduler: FrameScheduler): void {
    const state = this.#state;
    for (;;) {
      const ofBeats = this.#byBeat.isEmpty ? Number.POSITIVE_INFINITY : this.#byBeat.heap[TIME];
      const bar = this.#byBar.isEmpty ? Number.POSITIVE_INFINITY : this.#byBar.heap[TIME];
      const ofBars = state[METRE_BEAT] + (bar - state[METRE_BAR]) * state[BEATS_PER_BAR];
      const beat = Math.min(ofBeats, ofBars, state[NEXT_TICK]);
      const exact = state[ANCHOR_FRAME] + (beat - state[ANCHOR_BEAT]) * state[FRAMES_PER_BEAT];
      const frame = Math.max(now[0], Math.round(exact));
      if (frame >= now[0] + FRAMES) return;
      if (beat !== ofBeats && beat !== ofBars) {
        this.#report(true);
        continue;
      }
      const schedule = beat === ofBeats ? this.#byBeat : this.#byBar;
      const { due } = schedule;
      const isLate = exact < now[0] - 0.5;
      schedule.take();
      if (due[0] === Command.Tempo && !isLate) {
        state[ANCHOR_FRAME] = exact;
        state[ANCHOR_BEAT] = beat;
        state[FRAMES_PER_BEAT] = (60 * this.#workspace.config.sampleRate) / due[VALUE];
        this.#report(false);
      } else if (due[0] === Command.Metre && isLate) {
        due[TIME] = 1;
        this.keep(Moment.NextBars, due, 0, due[EPOCH] | 0, now);
      } else if (due[0] === Command.Metre) {
        state[METRE_BAR] = bar;
        state[METRE_BEAT] = beat;
        state[BEATS_PER_BAR] = due[VALUE];
      } else {
        due[TIME] = frame;
        scheduler.takeFromClock(due, due[EPOCH] | 0);
      }
    }
  }

  /** Hands on all that waits, to be done at once, for when the clock is removed. */
  flush(now: Float64Array, scheduler: FrameScheduler): void {
    for (const schedule of [this.#byBeat, this.#byBar]) {
      while (!schedule.isEmpty) {
        schedule.take();
        schedule.due[TIME] = now[0];
        scheduler.takeFromClock(schedule.due, schedule.due[EPOCH] | 0);
      }
    }
  }

  /** Tells the game of the next beat, or of the anchor, where the tempo has just changed. */
  #report(isTick: boolean): void {
    const state = this.#state;
    const { reports, config } = this.#workspace;
    const beat = isTick ? state[NEXT_TICK]++ : state[ANCHOR_BEAT];
    const bars = Math.floor((beat - state[METRE_BEAT]) / state[BEATS_PER_BAR]);
    const at = reports.add(Report.Beat, 8);
    const { words } = reports;
    words[at] = this.#id;
    words[at + 1] = Math.round(state[ANCHOR_FRAME] + (beat - state[ANCHOR_BEAT]) * state[FRAMES_PER_BEAT]);
    words[at + 2] = beat;
    words[at + 3] = state[METRE_BAR] + bars;
    words[at + 4] = beat - state[METRE_BEAT] - bars * state[BEATS_PER_BAR];
    words[at + 5] = (60 * config.sampleRate) / state[FRAMES_PER_BEAT];
    words[at + 6] = state[BEATS_PER_BAR];
    words[at + 7] = isTick ? 1 : 0;
  }
}
