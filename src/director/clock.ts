import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { Command, Moment } from "../protocol/commands.ts";
import { codeAt, type ViewOf } from "../protocol/records.ts";
import { BeatKind, Report } from "../protocol/reports.ts";
import { pauseFramesAt } from "../sources/fades.ts";
import { ENTRY_WORDS, Entry, Schedule } from "./schedule.ts";

/** Counts of beats that differ by less than this are the same. */
const SAME_BEAT = 1e-9;

// The tempo and the metre each hold from an anchor on, so that no error builds up from beat to beat.
const ANCHOR_FRAME = 0;
const ANCHOR_BEAT = 1;
const FRAMES_PER_BEAT = 2;
const METRE_BEAT = 3;
const METRE_BAR = 4;
const BEATS_PER_BAR = 5;
const NEXT_TICK = 6;
/** The frame at which a pause holds the clock, which begins a block. Infinite while it runs. */
const HALT_FRAME = 7;
/** The frame at which a leader's change of tempo was last reported. */
const TOLD_FRAME = 8;

/** A score enters a segment on a frame, which is not quite on its beat. */
const NEAR_BEAT = 1e-4;
/** In seconds. The game hears of a glide of pitch no more often than this. */
const REPORT_INTERVAL = 0.05;

/** A score, or a voice's markers: what drives a clock that has no tempo of its own. */
export interface ClockLeader {
  /** Called once the block's commands have run. Those that it lets go run afterwards. */
  beforeBlock(): void;
  /** Called when the block's parameters are settled. */
  afterModulation?(): void;
}

/** What a clock needs of the scheduler. Each method takes an entry of a `Schedule`. */
export interface ClockOwner {
  keepIn(schedule: Schedule, entry: Float64Array): void;
  /** Returns whether the command may act, and if so notes that it has. */
  claim(entry: Float64Array): boolean;
  /** The entry's time is now a frame of the next block. */
  resolved(entry: Float64Array, actsOnClock: boolean): void;
}

/**
 * Musical time. Commands wait here by beat or by bar, so that they follow changes of tempo and metre. An `offset`
 * counts frames into the next block.
 */
export class Clock {
  leader: ClockLeader | undefined = undefined;
  readonly #id: number;
  readonly #workspace: Workspace;
  readonly #owner: ClockOwner;
  readonly #state = new Float64Array(TOLD_FRAME + 1);
  readonly #byBeat: Schedule;
  readonly #byBar: Schedule;
  readonly #byMarker = new Schedule(4);
  /** The marker that is being passed, and its offset. */
  #marker = 0;
  #markerOffset = 0;
  readonly #due = new Float64Array(ENTRY_WORDS);

  constructor(workspace: Workspace, owner: ClockOwner, command: ViewOf<typeof Command.CreateClock>) {
    this.#workspace = workspace;
    this.#owner = owner;
    this.#id = command.clock;
    const room = command.firstFrame === Infinity ? 16 : undefined;
    this.#byBeat = new Schedule(room);
    this.#byBar = new Schedule(room);
    // An infinite anchor would turn to NaN at a change of tempo, and `runUntil` would never return.
    this.#state[ANCHOR_FRAME] = Math.min(Number.MAX_SAFE_INTEGER, Math.max(command.firstFrame, workspace.now[0]));
    this.#state[FRAMES_PER_BEAT] = (60 * workspace.config.sampleRate) / command.beatsPerMinute;
    this.#state[BEATS_PER_BAR] = command.beatsPerBar;
    this.#state[HALT_FRAME] = Infinity;
  }

  /** A pause counts from the block after the one that reports it. */
  get isRunning(): boolean {
    return this.#workspace.now[0] <= this.#state[HALT_FRAME];
  }

  /** Keeps an entry whose time is the count of a `Moment`. */
  keep(moment: number, entry: Float64Array): void {
    const state = this.#state;
    const count = entry[Entry.Time];
    // Whatever rounds to the next frame is still to come.
    const frame = Math.min(this.#workspace.now[0], state[HALT_FRAME]) - 0.5;
    const beat = Math.max(0, state[ANCHOR_BEAT] + (frame - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT]);
    const bars = (beat - state[METRE_BEAT]) / state[BEATS_PER_BAR];
    if (moment === Moment.NextBeats) entry[Entry.Time] = count * Math.ceil(beat / count - SAME_BEAT);
    if (moment === Moment.NextBars)
      entry[Entry.Time] = count * Math.ceil((state[METRE_BAR] + bars) / count - SAME_BEAT);
    const inBeats = moment === Moment.Beat || moment === Moment.NextBeats;
    this.#owner.keepIn(moment === Moment.Marker ? this.#byMarker : inBeats ? this.#byBeat : this.#byBar, entry);
  }

  sweep(drops: (entry: Float64Array) => boolean): void {
    this.#byBeat.sweep(drops);
    this.#byBar.sweep(drops);
    this.#byMarker.sweep(drops);
  }

  /** Reports a marker, and lets go of what waits for it. A late one has an offset below 0. */
  passMarker(id: number, offset: number): void {
    const report = Report.Marker.add(this.#workspace.reports);
    report.clock = this.#id;
    report.id = this.#marker = id;
    report.frame = this.#workspace.now[0] + offset;
    this.#markerOffset = Math.max(0, offset);
    this.#byMarker.sweep(this.#resolveAtMarker);
  }

  reportSegment(segment: number, leadsTo: number, firstBeat: number, offset: number): void {
    const report = Report.Segment.add(this.#workspace.reports);
    report.clock = this.#id;
    report.segment = segment;
    report.leadsTo = leadsTo;
    report.frame = this.#workspace.now[0] + offset;
    report.firstBeat = firstBeat;
  }

  /**
   * A score enters a segment, so many `beats` after its first bar. The counts of beats and bars only ever rise, so they
   * skip ahead until they fit it. Returns the beat of that first bar.
   */
  enter(offset: number, beats: number, beatsPerBar: number, framesPerBeat: number): number {
    const state = this.#state;
    const frame = this.#workspace.now[0] + offset;
    const since = (Math.min(frame, state[HALT_FRAME]) - state[ANCHOR_FRAME]) / state[FRAMES_PER_BEAT];
    const beat = Math.max(0, state[ANCHOR_BEAT] + since);
    const bar = state[METRE_BAR] + (beat - state[METRE_BEAT]) / state[BEATS_PER_BAR];
    state[METRE_BEAT] = Math.ceil(beat - beats - NEAR_BEAT) + 0;
    state[METRE_BAR] = Math.ceil(bar - beats / beatsPerBar - NEAR_BEAT) + 0;
    state[BEATS_PER_BAR] = beatsPerBar;
    state[NEXT_TICK] = Math.max(state[NEXT_TICK], Math.ceil(state[METRE_BEAT] + beats - NEAR_BEAT));
    state[TOLD_FRAME] = -Infinity;
    this.follow(offset, state[METRE_BEAT] + beats, framesPerBeat);
    return state[METRE_BEAT];
  }

  /** It is at a beat, and goes on from there. Returns whether the game has been told. */
  follow(offset: number, beat: number, framesPerBeat: number): boolean {
    const state = this.#state;
    const { now, config } = this.#workspace;
    const tells = state[HALT_FRAME] < Infinity || now[0] - state[TOLD_FRAME] >= REPORT_INTERVAL * config.sampleRate;
    state[ANCHOR_FRAME] = now[0] + offset;
    state[ANCHOR_BEAT] = beat;
    state[FRAMES_PER_BEAT] = framesPerBeat;
    state[HALT_FRAME] = Infinity;
    if (tells) state[TOLD_FRAME] = now[0];
    if (tells) this.#report(false);
    return tells;
  }

  /** It stands still from the next block on, until it is told where it is. */
  hold(): void {
    this.#state[HALT_FRAME] = Math.min(this.#state[HALT_FRAME], this.#workspace.now[0]);
    this.runUntil(FRAMES);
  }

  /** Puts beat 0 into the next block, which may have been run already. */
  begin(offset: number): void {
    this.#state[ANCHOR_FRAME] = Math.min(this.#workspace.now[0] + offset, this.#state[HALT_FRAME]);
    this.runUntil(FRAMES);
  }

  setTempo(command: ViewOf<typeof Command.Tempo>, offset: number): void {
    this.#moveAnchor(offset);
    this.#state[FRAMES_PER_BEAT] = (60 * this.#workspace.config.sampleRate) / command.beatsPerMinute;
    this.#report(false);
  }

  /** It runs on for as long as a voice does that is paused with it. */
  pause(offset: number): void {
    const { now, config } = this.#workspace;
    this.#state[HALT_FRAME] = Math.min(this.#state[HALT_FRAME], now[0] + pauseFramesAt(config.sampleRate, offset));
  }

  /** Goes on in the next block, which may have been run already. */
  resume(offset: number): void {
    const state = this.#state;
    if (state[HALT_FRAME] === Infinity) return;
    this.#moveAnchor(offset);
    state[ANCHOR_FRAME] += Math.max(0, this.#workspace.now[0] + offset - state[HALT_FRAME]);
    state[HALT_FRAME] = Infinity;
    this.#report(false);
    this.runUntil(FRAMES);
  }

  /** Goes through the beats and the commands that fall in the next block before `offset`, in their order. */
  runUntil(offset: number): void {
    const state = this.#state;
    const { now, config } = this.#workspace;
    const owner = this.#owner;
    const due = this.#due;
    if (now[0] === state[HALT_FRAME]) {
      this.#moveAnchor(0);
      this.#report(false);
    }
    while (now[0] < state[HALT_FRAME]) {
      const ofBeats = this.#byBeat.isEmpty ? Infinity : this.#byBeat.heap[Entry.Time];
      const bar = this.#byBar.isEmpty ? Infinity : this.#byBar.heap[Entry.Time];
      const ofBars = state[METRE_BEAT] + (bar - state[METRE_BAR]) * state[BEATS_PER_BAR];
      const beat = Math.min(ofBeats, ofBars, state[NEXT_TICK]);
      const exact = state[ANCHOR_FRAME] + (beat - state[ANCHOR_BEAT]) * state[FRAMES_PER_BEAT];
      // What waits for a beat that a leader has skipped acts as it skips.
      const frame = Math.max(now[0], Math.round(this.leader ? Math.max(exact, state[ANCHOR_FRAME]) : exact));
      if (frame >= now[0] + offset) return;
      if (beat !== ofBeats && beat !== ofBars) {
        this.#report(true);
        continue;
      }
      const barIsOlder = this.#byBar.heap[Entry.Order] < this.#byBeat.heap[Entry.Order];
      const schedule = beat === ofBars && (beat !== ofBeats || barIsOlder) ? this.#byBar : this.#byBeat;
      schedule.take();
      due.set(schedule.due);
      const code = codeAt(due, Entry.Record);
      const isLate = exact < now[0] - 0.5;
      if (code === Command.Metre.code && isLate) {
        due[Entry.Time] = 1;
        this.keep(Moment.NextBars, due);
        continue;
      }
      // These two act on the exact beat, and not on the nearest frame.
      const actsHere = code === Command.Metre.code || (code === Command.Tempo.code && !isLate);
      due[Entry.Time] = frame;
      owner.resolved(due, actsHere);
      if (!actsHere || !owner.claim(due)) continue;
      if (code === Command.Tempo.code) {
        state[ANCHOR_FRAME] = exact;
        state[ANCHOR_BEAT] = beat;
        state[FRAMES_PER_BEAT] = (60 * config.sampleRate) / Command.Tempo.at(due, Entry.Record).beatsPerMinute;
        this.#report(false);
      } else {
        state[METRE_BAR] = bar;
        state[METRE_BEAT] = beat;
        state[BEATS_PER_BAR] = Command.Metre.at(due, Entry.Record).beatsPerBar;
      }
    }
  }

  readonly #resolveAtMarker = (entry: Float64Array): boolean => {
    if (entry[Entry.Time] !== this.#marker) return false;
    entry[Entry.Time] = this.#workspace.now[0] + this.#markerOffset;
    this.#owner.resolved(entry, false);
    return true;
  };

  /** Brings the anchor up to `offset`, or to where a pause holds it. The beats stay put. */
  #moveAnchor(offset: number): void {
    const state = this.#state;
    const frame = Math.min(this.#workspace.now[0] + offset, state[HALT_FRAME]);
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
    const report = Report.Beat.add(reports);
    report.clock = this.#id;
    report.kind = isTick ? BeatKind.Tick : state[ANCHOR_FRAME] < state[HALT_FRAME] ? BeatKind.Change : BeatKind.Halt;
    report.frame = Math.round(state[ANCHOR_FRAME] + (beat - state[ANCHOR_BEAT]) * state[FRAMES_PER_BEAT]);
    report.beat = beat;
    report.bar = state[METRE_BAR] + bars;
    report.beatInBar = beat - state[METRE_BEAT] - bars * state[BEATS_PER_BAR];
    report.tempo = (60 * config.sampleRate) / state[FRAMES_PER_BEAT];
    report.beatsPerBar = state[BEATS_PER_BAR] | 0;
  }
}
