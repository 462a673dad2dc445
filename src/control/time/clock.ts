import { Command, Moment } from "../../protocol/commands.ts";
import { Table } from "../../protocol/params.ts";
import type { ViewOf } from "../../protocol/records.ts";
import { BeatKind, type Report } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { Delegates } from "../events.ts";
import type { Row } from "../link.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import {
  abortSignal,
  check,
  choice,
  custom,
  either,
  type Input,
  integer,
  number,
  optional,
  options,
  type Parsed,
  parse,
  type Schema,
  wrong,
} from "../schema.ts";
import { AT_ONCE, type Call, IMMEDIATE, Timeline, type When } from "./calls.ts";

/**
 * A point in musical time: a beat or a bar by its number from 0, or the next one to come. With `every`, it is the next
 * whole multiple of that many: 0.5 beats is an eighth note, and 4 bars a phrase.
 */
export type MusicalTime = { clock: Clock | string } & (
  | { beat: number }
  | { bar: number }
  | { next: "beat" | "bar"; every?: number | undefined }
);

/** The next time that a voice or a piece of music passes a marker. If it ends first, what waits for this is called off. */
export class MarkerTime {
  /** @internal */
  readonly clock: Clock;
  readonly #id: number;

  /** @internal */
  constructor(clock: Clock, id: number) {
    this.clock = clock;
    this.#id = id;
  }

  /** @internal */
  get when(): When {
    return { clock: this.clock.row, moment: Moment.Marker, time: this.#id };
  }
}

/** Seconds in `mixer.time`, a point on a clock, or a marker. One that is past means at once. */
export type Time = number | MusicalTime | MarkerTime;

const clock = handleOrName<Clock>("clock");
const A_TIME = "a finite number of seconds, or a point on a clock";
const musicalTimes = [
  custom<MarkerTime>(A_TIME, (value) => value instanceof MarkerTime),
  options({ clock, beat: number(0) }),
  options({ clock, bar: integer(0) }),
  options({ clock, next: choice(["beat"]), every: optional(number(1 / 64, 1e6)) }),
  options({ clock, next: choice(["bar"]), every: optional(integer(1, 1e6)) }),
] as const;

export const time: Schema<Time> = either(A_TIME, number(), ...musicalTimes);

/** For a call on a running sound, which must not throw for a NaN from the game's physics. It warns instead. */
export const anyNumber: Schema<number> = custom("a number", (value) => typeof value !== "object");

export const timeOptions = options({
  /** When it takes effect. Default: at once. */
  at: optional<Schema<Time>>(either(A_TIME, anyNumber, ...musicalTimes)),
  /** Aborting it calls this off, if its time has not come. */
  signal: optional(abortSignal),
});

/** For a call that can be scheduled. It takes the place of calls of its kind that wait for its time or a later one. */
export interface TimeOptions extends Input<typeof timeOptions> {}

export const isBadTime = (at: Time | undefined): boolean =>
  at !== undefined && typeof at !== "object" && !Number.isFinite(at);

export function whenOf({ link, registry }: Core, { at, signal }: TimeOptions): When {
  if (typeof at !== "object") return { time: Math.max(AT_ONCE, Math.round((at ?? AT_ONCE) * link.sampleRate)), signal };
  if (at instanceof MarkerTime) return { ...at.when, signal };
  const isRemoved = at.clock instanceof Clock && at.clock.removed;
  if (isRemoved)
    link.warnOnce("bad-value", "A call was given a time on a clock that has been removed, which never comes.");
  const { row: clock } = isRemoved ? (at.clock as Clock) : registry.find("at.clock", at.clock, "clock");
  if ("beat" in at) return { clock, moment: Moment.Beat, time: at.beat, signal };
  if ("bar" in at) return { clock, moment: Moment.Bar, time: at.bar, signal };
  return { clock, moment: at.next === "beat" ? Moment.NextBeats : Moment.NextBars, time: at.every ?? 1, signal };
}

/** Begins a call such as `stop`, which acts even on a time that is no number. `name` is what the warning calls it. */
export function beginCall(core: Core, name: string, { at, signal }: TimeOptions): Call {
  if (isBadTime(at)) core.link.warnOnce("bad-value", `${name} was given a time that is no number, and acted at once.`);
  else if (at !== undefined || signal) return core.calls.begin(whenOf(core, { at, signal }));
  return IMMEDIATE;
}

/** Pauses or resumes the rows of a voice, a class or a clock. `name` is such as `"voice.pause"`. */
export function sendPause(
  core: Core,
  name: string,
  rows: readonly Row[],
  pauses: Timeline<boolean>,
  given: TimeOptions,
): void {
  const timing = parse(name, timeOptions, given);
  if (!rows.some(({ owned }) => owned)) return;
  const paused = name.endsWith("pause");
  const call = beginCall(core, name, timing);
  if (!paused && call.when.clock === rows[0])
    throw wrong("at", "a time, or one on another clock", given.at, RangeError);
  for (const row of rows) core.calls.send(Command.Pause, call, row, { paused });
  pauses.note(call, paused);
}

/** The `mixer.time` at which it will be, if its clock's tempo and metre stay as they are. */
export function estimateTime({ link, registry }: Core, { clock, moment = 0, time }: When): number {
  const owner = clock && registry.all<Clock>("clock").find(({ row }) => row === clock);
  const estimate = clock
    ? moment === Moment.Marker
      ? 0
      : (owner?.estimate(moment, time) ?? 0)
    : time / link.sampleRate;
  return Math.max(estimate, link.host.schedulableFrame / link.sampleRate);
}

const SLOWEST = 1;
const FASTEST = 2000;
export const tempo = number(SLOWEST, FASTEST);
export const metre = integer(1, 64);

const clockOptions = options({
  /** Options that take a clock take this in its place. */
  name: nameOption,
  /** Beats a minute, from 1 to 2,000. Default 120. */
  tempo: optional(tempo, 120),
  /** From 1 to 64. Default 4. A change holds from the next bar. */
  beatsPerBar: optional(metre, 4),
  /** When beat 0 falls. If that is on a clock that is removed first, this one goes too. Default: at once. It can't be changed. */
  at: optional(time),
});

/** For `mixer.createClock`. */
export interface ClockOptions extends Input<typeof clockOptions> {}

const metreOptions = options({ bar: optional(integer(0)), signal: timeOptions.entries.signal });

/** One beat of a clock. It arrives before it is heard, by about the mixer's latency. */
export interface Beat {
  /** Counted from 0 since the clock began. */
  readonly beat: number;
  /** Counted from 0. */
  readonly bar: number;
  /** 0 on the downbeat. */
  readonly beatInBar: number;
  /** It is heard when `mixer.heardTime` reaches this. */
  readonly time: number;
  /** In beats a minute. */
  readonly tempo: number;
  readonly beatsPerBar: number;
}

/** A beat, or a point between two, from which the clock runs on or at which a pause holds it. */
interface Mark extends Beat {
  readonly halted?: boolean;
}

/**
 * Musical time, kept on the render thread. What waits for a beat follows later changes of tempo and metre, and is
 * called off when the clock is removed.
 */
export class Clock extends Part<typeof clockOptions> {
  /** @internal */
  readonly row: Row;
  readonly #core: Core;
  readonly #pauses: Timeline<boolean>;
  readonly #delegates: Delegates<Beat>;
  /** Whether a score or a voice drives it. */
  readonly #isLed: boolean;
  readonly #start: Mark;
  /** The latest few, since the newest may not have been heard yet. */
  #marks: Mark[] = [];

  /** @internal */
  constructor(core: Core, given: ClockOptions, isLed = false) {
    super(core.registry, "clock", "createClock", clockOptions, given);
    const { tempo, beatsPerBar, at } = this.settings;
    const when = whenOf(core, { at });
    this.#core = core;
    this.#pauses = new Timeline(core.calls, false);
    this.#delegates = new Delegates(core.link, "onBeat");
    this.#isLed = isLed;
    this.#start = { beat: 0, bar: 0, beatInBar: 0, time: estimateTime(core, when), tempo, beatsPerBar };
    this.row = core.link.takeRow(Table.Clock);
    core.clocks[this.row.id] = { Beat: (report) => this.#take(report) };
    const firstFrame = when.clock || isLed ? Infinity : when.time;
    core.link.send(Command.CreateClock, { clock: this.row.id, firstFrame, beatsPerMinute: tempo, beatsPerBar });
    if (!when.clock) return;
    const start = core.calls.begin(when);
    start.onDropped = () => this.remove();
    core.calls.send(Command.StartClock, start, this.row, {});
  }

  /** The beat that is being heard, with its fraction. For animation: nothing should be scheduled by it. */
  get position(): number {
    const heard = this.#core.link.heardTime;
    const last = this.#marks.findLast(({ time }) => time <= heard);
    return last ? last.beat + (last.halted ? 0 : ((heard - last.time) * last.tempo) / 60) : 0;
  }

  /** As of `mixer.time`. */
  get paused(): boolean {
    return this.#pauses.now;
  }

  /** A beat by its number from 0, for any `at`. */
  beat(beat: number): MusicalTime {
    return { clock: this, beat };
  }

  /** The start of a bar by its number from 0, for any `at`. */
  bar(bar: number): MusicalTime {
    return { clock: this, bar };
  }

  /** The next whole multiple of `every` beats, by default 1. 0.5 is an eighth note. */
  nextBeat(every = 1): MusicalTime {
    return { clock: this, next: "beat", every };
  }

  /** The next whole multiple of `every` bars, by default 1. */
  nextBar(every = 1): MusicalTime {
    return { clock: this, next: "bar", every };
  }

  /** In beats a minute. */
  setTempo(tempo: number, options: TimeOptions = {}): void {
    this.#checkNotLed();
    const timing = parse("setTempo", timeOptions, options);
    if (this.removed) return;
    const call = beginCall(this.#core, "clock.setTempo", timing);
    if ((call.when.clock ?? this.row) !== this.row)
      throw wrong("at", "a time, or one on this clock", options.at, RangeError);
    const beatsPerMinute = Math.max(SLOWEST, Math.min(FASTEST, tempo));
    if (Number.isFinite(tempo)) this.#core.calls.send(Command.Tempo, call, this.row, { beatsPerMinute });
    else this.#core.link.ignoreBadValue("clock.setTempo");
  }

  /** Changes the metre from a bar line on: by default the next. */
  setBeatsPerBar(beatsPerBar: number, options: Input<typeof metreOptions> = {}): void {
    this.#checkNotLed();
    const { calls } = this.#core;
    const { bar, signal } = parse("setBeatsPerBar", metreOptions, options);
    const values = { beatsPerBar: check("beatsPerBar", metre, beatsPerBar) };
    const when = { clock: this.row, moment: bar === undefined ? Moment.NextBars : Moment.Bar, time: bar ?? 1, signal };
    calls.send(Command.Metre, calls.begin(when), this.row, values);
  }

  /** Holds its beats, and all that waits for them. It halts as voices that are paused with it do, so they stay in step. */
  pause(options: TimeOptions = {}): void {
    this.#checkNotLed();
    sendPause(this.#core, "clock.pause", [this.row], this.#pauses, options);
  }

  /** Goes on from where it was paused. `at` can't be on this clock, where it would never come. */
  resume(options: TimeOptions = {}): void {
    this.#checkNotLed();
    sendPause(this.#core, "clock.resume", [this.row], this.#pauses, options);
  }

  /** Returns a function that removes the delegate. */
  onBeat(delegate: (beat: Beat) => void): () => void {
    return this.#delegates.add(delegate);
  }

  /** As `onBeat`, for the first beat of each bar. */
  onBar(delegate: (beat: Beat) => void): () => void {
    return this.#delegates.add(delegate, ({ beatInBar }) => beatInBar === 0);
  }

  override remove(): void {
    if (!this.removed) this.#checkNotLed();
    this.end();
  }

  /** @internal Removes one that is led. */
  end(): void {
    super.remove();
  }

  /** @internal The `mixer.time` of a `Moment`, if the clock runs from now on, at this tempo and metre. */
  estimate(moment: number, count: number): number {
    const { link } = this.#core;
    const last = this.#marks.at(-1) ?? this.#start;
    const { beat, bar, beatInBar, tempo, beatsPerBar } = last;
    const soonest = link.host.schedulableFrame / link.sampleRate;
    const time = last.halted ? soonest : last.time;
    const now = Math.max(0, beat + ((soonest - time) * tempo) / 60);
    const inBars = moment === Moment.Bar || moment === Moment.NextBars;
    const isNext = moment === Moment.NextBeats || moment === Moment.NextBars;
    const target = isNext
      ? count * Math.ceil((inBars ? bar + (now - beat + beatInBar) / beatsPerBar : now) / count)
      : count;
    return time + ((inBars ? (target - bar) * beatsPerBar - beatInBar : target - beat) * 60) / tempo;
  }

  #checkNotLed(): void {
    if (this.#isLed) throw new TypeError("This clock belongs to a piece of music. Change, pause or stop that instead");
  }

  #take({ kind, frame, beat, bar, beatInBar, tempo, beatsPerBar }: ViewOf<typeof Report.Beat>): void {
    const { link } = this.#core;
    if (this.removed) return;
    const event: Beat = { beat, bar, beatInBar, time: frame / link.sampleRate, tempo, beatsPerBar };
    this.#marks = [...this.#marks.slice(-15), { ...event, halted: kind === BeatKind.Halt }];
    if (kind === BeatKind.Tick) this.#delegates.call(event);
  }

  /** @internal */
  protected apply(_: unknown, { tempo, beatsPerBar, ...rest }: Partial<Parsed<typeof clockOptions>>): void {
    if ("at" in rest) throw new TypeError("A clock's at can't be changed. To move its beats, pause and resume it");
    if (tempo !== undefined) this.setTempo(tempo);
    if (beatsPerBar !== undefined) this.setBeatsPerBar(beatsPerBar);
  }

  /** @internal */
  protected free(): void {
    const { link, calls } = this.#core;
    this.#marks = [{ ...this.#start, beat: this.position, time: 0, halted: true }];
    this.row.disown();
    link.send(Command.RemoveClock, { clock: this.row.id });
    calls.clockRemoved(this.row);
  }
}
