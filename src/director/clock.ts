import type { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import { Command, Moment } from "../protocol/commands.ts";
import { BeatKind, Report } from "../protocol/events.ts";
import { declickFramesAt } from "../sources/fades.ts";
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
/** The frame at which a pause holds it, which begins a block. Infinite while it runs. */
const HALT_FRAME = 7;

/** Takes a command that a clock has found the frame of. */
export interface FrameScheduler {
  /** The record is at the start of `words`. `epoch` is that of its row when it came. */
  takeFromClock(words: Float64Array, epoch: number): void;
}

/** Musical time. Commands wait here by beat or by bar, so that they follow changes of tempo and metre. */
export class Clock {
  readonly #id: number;
  readonly #workspace: Workspace;
  readonly #state = new Float64Array(HALT_FRAME + 1);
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
    this.#state[HALT_FRAME] = Number.POSITIVE_INFINITY;
  }

  /** Keeps the timed command at `words[start]` for a `Moment`, whose number is where its frame would be. */
  keep(moment: number, words: Float64Array, start: number, epoch: number, now: Float64Array): void {
    const state = this.#state;
    const count = words[start + TIME];
    // Whatever rounds to the next frame is still to come.
    const frame = Math.min(now[0], state[HALT_FRAME]) - 0.5;
    const beat = Math.max(0, state[ANCHOR_BEAT] + (frame - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT]);
    const bars = (beat - state[METRE_BEAT]) / state[BEATS_PER_BAR];
    if (moment === Moment.NextBeats) words[start + TIME] = count * Math.ceil(beat / count - HAIR);
    if (moment === Moment.NextBars) words[start + TIME] = count * Math.ceil((state[METRE_BAR] + bars) / count - HAIR);
    (moment === Moment.Beat || moment === Moment.NextBeats ? this.#byBeat : this.#byBar).add(words, start, epoch);
  }

  /** Puts beat 0 `offset` frames into the block that begins at `now[0]`, which may have been run already. */
  begin(now: Float64Array, offset: number, scheduler: FrameScheduler): void {
    this.#state[ANCHOR_FRAME] = Math.min(now[0] + offset, this.#state[HALT_FRAME]);
    this.run(now, scheduler);
  }

  /** As a `Schedule` does. */
  makeRoom(tables: readonly TweenTable[]): void {
    this.#byBeat.makeRoom(tables);
    this.#byBar.makeRoom(tables);
  }

  /** Changes the tempo, to `words[at]`, at `offset` frames into the block that begins at `now[0]`. */
  setTempo(words: Float64Array, at: number, now: Float64Array, offset: number): void {
    this.#moveAnchor(now, offset);
    this.#state[FRAMES_PER_BEAT] = (60 * this.#workspace.config.sampleRate) / words[at];
    this.#report(false);
  }

  /** It runs on for as long as a voice does that is paused with it, which plays to the end of its fade's last block. */
  pause(now: Float64Array, offset: number): void {
    const blocks = Math.ceil((offset + declickFramesAt(this.#workspace.config.sampleRate)) / FRAMES);
    this.#state[HALT_FRAME] = Math.min(this.#state[HALT_FRAME], now[0] + blocks * FRAMES);
  }

  /** Goes on from `offset` frames into the block that begins at `now[0]`, which may have been run already. */
  resume(now: Float64Array, offset: number, scheduler: FrameScheduler): void {
    const state = this.#state;
    if (state[HALT_FRAME] === Number.POSITIVE_INFINITY) return;
    this.#moveAnchor(now, offset);
    state[ANCHOR_FRAME] += Math.max(0, now[0] + offset - state[HALT_FRAME]);
    state[HALT_FRAME] = Number.POSITIVE_INFINITY;
    this.#report(false);
    this.run(now, scheduler);
  }

  /** Goes through the beats and the commands that fall in the block that begins at `now[0]`, in their order. */
  run(now: Float64Array, scheduler: FrameScheduler): void {
    const state = this.#state;
    if (now[0] === state[HALT_FRAME]) {
      this.#moveAnchor(now, 0);
      this.#report(false);
    }
    while (now[0] < state[HALT_FRAME]) {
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

  /** Brings the anchor up to `offset` frames into the block, or to where a pause holds it. The beats stay put. */
  #moveAnchor(now: Float64Array, offset: number): void {
    const state = this.#state;
    const frame = Math.min(now[0] + offset, state[HALT_FRAME]);
    if (frame <= state[ANCHOR_FRAME]) return;
    state[ANCHOR_BEAT] += (frame - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT];
    state[ANCHOR_FRAME] = frame;
  }

  /** Tells the game of the next beat, or of the anchor, where it has just halted, gone on or changed its tempo. */
  #report(isTick: boolean): void {
    const state = this.#state;
    // It waits for another clock to start it.
    if (state[ANCHOR_FRAME] >= Number.MAX_SAFE_INTEGER) return;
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
    words[at + 7] = isTick ? BeatKind.Tick : state[ANCHOR_FRAME] < state[HALT_FRAME] ? BeatKind.Change : BeatKind.Halt;
  }
}
