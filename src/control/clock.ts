import { Command, Moment, Table } from "../protocol/commands.ts";
import { BeatKind } from "../protocol/events.ts";
import { checkFunction, checkInteger, checkNumber, checkOptions, wrong } from "./check.ts";
import type { Link } from "./link.ts";
import { checkTime, type MusicalTime, soonestTime, type Time, type TimeOptions, timeOrNow } from "./time.ts";
import { Timeline } from "./timeline.ts";

/** For `mixer.createClock`. */
export interface ClockOptions {
  /** Options that take a clock take this in its place. */
  name?: string;
  /** Beats a minute, from 1 to 2,000. Default 120. */
  tempo?: number;
  /** From 1 to 64. Default 4. */
  beatsPerBar?: number;
  /** When beat 0 falls, which can be on another clock. Default: at once. */
  at?: Time;
}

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

const SLOWEST = 1;
const FASTEST = 2000;

const checkMetre = (beats: unknown): number => checkInteger("beatsPerBar", beats, 1, 64);

/** Musical time, kept on the render thread. What waits for a beat follows later changes of tempo and metre. */
export class Clock {
  readonly name: string | undefined;
  /** @internal */
  readonly id: number;
  /** @internal */
  readonly timeline: Timeline;
  readonly #link: Link;
  readonly #delegates = new Set<(beat: Beat) => void>();
  readonly #start: Mark;
  /** The latest few, since the newest may not have been heard yet. */
  #beats: Mark[] = [];

  /** @internal */
  constructor(link: Link, options: ClockOptions) {
    const {
      name,
      tempo = 120,
      beatsPerBar = 4,
      at,
    } = checkOptions("createClock's options", options, ["name", "tempo", "beatsPerBar", "at"]);
    const when = checkTime(link, at);
    const settings = [
      typeof when === "number" ? when : Number.POSITIVE_INFINITY,
      checkNumber("tempo", tempo, SLOWEST, FASTEST),
      checkMetre(beatsPerBar),
    ];
    this.#link = link;
    this.timeline = new Timeline(link.host);
    this.name = link.clocks.checkFree(name);
    this.id = link.clockIds.take();
    const time = soonestTime(link, when);
    this.#start = { beat: 0, bar: 0, beatInBar: 0, time, tempo, beatsPerBar };
    link.clocks.add(name, this);
    link.clocksById[this.id] = this;
    link.send(Command.CreateClock, this.id, ...settings);
    if (typeof when === "object") link.sendTimed(Command.StartClock, when, Table.Clock, this.id);
  }

  /** The beat that is being heard, with its fraction. For animation: nothing should be scheduled by it. */
  get position(): number {
    const heard = this.#link.heardTime;
    const last = this.#beats.findLast(({ time }) => time <= heard);
    return last ? last.beat + (last.halted ? 0 : ((heard - last.time) * last.tempo) / 60) : 0;
  }

  /** As of `mixer.time`. */
  get paused(): boolean {
    return this.timeline.paused;
  }

  // These make values for any `at` option.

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
    const link = this.#link;
    if (!link.clocks.has(this)) return;
    const when = checkTime(link, checkOptions("setTempo's options", options, ["at"]).at);
    if (typeof when === "object" && when.clock !== this.id)
      throw wrong("at", "a time, or one on this clock", options.at, RangeError);
    if (Number.isFinite(tempo))
      link.sendTimed(Command.Tempo, when, Table.Clock, this.id, Math.max(SLOWEST, Math.min(FASTEST, tempo)));
    else link.ignoreBadValue("clock.setTempo");
  }

  /** Changes the metre from a bar line on: by default the next. */
  setBeatsPerBar(beatsPerBar: number, options: { bar?: number } = {}): void {
    const { bar } = checkOptions("setBeatsPerBar's options", options, ["bar"]);
    const when = {
      clock: this.id,
      moment: bar === undefined ? Moment.NextBars : Moment.Bar,
      count: checkInteger("bar", bar ?? 1, 0),
    };
    if (this.#link.clocks.has(this))
      this.#link.sendTimed(Command.Metre, when, Table.Clock, this.id, checkMetre(beatsPerBar));
  }

  /** Holds its beats, and all that waits for them. It halts as voices that are paused with it do, so they stay in step. */
  pause(options: TimeOptions = {}): void {
    this.#setPaused("pause", 1, options);
  }

  /** Goes on from where it was paused. `at` can't be on this clock, where it would never come. */
  resume(options: TimeOptions = {}): void {
    this.#setPaused("resume", 0, options);
  }

  /** Returns a function that removes the delegate. */
  onBeat(delegate: (beat: Beat) => void): () => void {
    this.#delegates.add(checkFunction("delegate", delegate));
    return () => void this.#delegates.delete(delegate);
  }

  /** Stops it for good. Whatever was waiting for it, or is given a time on it later, happens at once. */
  remove(): void {
    const link = this.#link;
    if (!link.clocks.has(this)) return;
    link.clocks.delete(this.name, this);
    link.clocksById[this.id] = undefined;
    link.send(Command.RemoveClock, this.id);
  }

  /** @internal The `mixer.time` of a `Moment`, if the clock runs from now on, at this tempo and metre. */
  estimate(moment: number, count: number): number {
    const last = this.#beats.at(-1) ?? this.#start;
    const { beat, bar, beatInBar, tempo, beatsPerBar } = last;
    const soonest = this.#link.host.schedulableFrame / this.#link.sampleRate;
    const time = last.halted ? soonest : last.time;
    const now = Math.max(0, beat + ((soonest - time) * tempo) / 60);
    const inBars = moment === Moment.Bar || moment === Moment.NextBars;
    const isNext = moment === Moment.NextBeats || moment === Moment.NextBars;
    const target = isNext
      ? count * Math.ceil((inBars ? bar + (now - beat + beatInBar) / beatsPerBar : now) / count)
      : count;
    return time + ((inBars ? (target - bar) * beatsPerBar - beatInBar : target - beat) * 60) / tempo;
  }

  /** @internal Takes a `Beat` report's arguments. */
  tick([, frame, beat, bar, beatInBar, tempo, beatsPerBar, kind]: Float64Array): void {
    const event: Beat = { beat, bar, beatInBar, time: frame / this.#link.sampleRate, tempo, beatsPerBar };
    this.#beats = [...this.#beats.slice(-15), { ...event, halted: kind === BeatKind.Halt }];
    if (kind !== BeatKind.Tick) return;
    for (const delegate of [...this.#delegates]) this.#link.callDelegate("onBeat", () => delegate(event));
  }

  #setPaused(call: string, paused: number, options: TimeOptions): void {
    const link = this.#link;
    if (!link.clocks.has(this)) return;
    const when = timeOrNow(link, `clock.${call}`, checkOptions(`${call}'s options`, options, ["at"]).at);
    if (typeof when === "number") this.timeline.note(Command.Pause, when, paused);
    else if (!paused && when.clock === this.id)
      throw wrong("at", "a time, or one on another clock", options.at, RangeError);
    link.sendTimed(Command.Pause, when, Table.Clock, this.id, paused);
  }
}
