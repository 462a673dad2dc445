// A piece of music once its names have been looked up, and what the renderer is told of it.

import { DEFAULT_RAMP, NONE } from "../../protocol/commands.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_LAYERS } from "../../protocol/limits.ts";
import {
  ENTRIES,
  Entrance,
  EXITS,
  type ScoreMessage,
  type SegmentMessage,
  type TransitionRule,
} from "../../protocol/music.ts";
import { VOICE_PARAMS, VoiceColumn } from "../../protocol/params.ts";
import type { Marker } from "../../protocol/pcm.ts";
import type { Core } from "../core.ts";
import { type CurvePlan, inputNumber, planCurves } from "../parameters/curves.ts";
import type { Parameter } from "../parameters/parameter.ts";
import { check, choice, definedOnly, mistake, wrong } from "../schema.ts";
import { Sound } from "../sounds/sound.ts";
import { checkMarker, type Ids, type MarkerTrack } from "../time/markers.ts";
import { type Draw, plainDraw } from "../voices/plan.ts";
import type { MusicSettings, SegmentSettings, TransitionSettings } from "./options.ts";

/** In seconds. A take is to be free for this long before it is needed again. */
const REST = 0.5;
/** One sounds, one is made ready, and one fades out. */
const TAKES = { least: 3, most: 8 };
const ANY = "*";

interface Segment {
  readonly settings: SegmentSettings;
  readonly beatSeconds: number;
  readonly beatsPerBar: number;
  readonly stems: readonly { readonly sound: Sound; readonly curves: readonly CurvePlan[] }[];
}

const secondsOf = ({ settings, beatSeconds, beatsPerBar }: Segment): number =>
  settings.bars * beatsPerBar * beatSeconds;

/** Enough for it to repeat under its own tail. */
function takesOf(segment: Segment): number {
  const longest = Math.max(...segment.stems.map(({ sound }) => sound.duration));
  return Math.max(TAKES.least, Math.min(TAKES.most, Math.ceil((longest + REST) / secondsOf(segment))));
}

/** In seconds from its first bar. Stems that were exported together have the same ones, which count once. */
function markersOf({ settings, beatSeconds, stems }: Segment): Marker[] {
  const pickup = settings.pickupBeats * beatSeconds;
  const own = Object.entries(settings.markers).map(([name, beat]) => ({ name, start: beat * beatSeconds }));
  // A file has a marker on its nearest frame, or in a tag on its nearest millisecond.
  const onBeat = (seconds: number): number => {
    const nearest = Math.round((seconds - pickup) / beatSeconds) * beatSeconds;
    return Math.abs(seconds - pickup - nearest) < 0.001 ? nearest : seconds - pickup;
  };
  const ofStems = stems
    .flatMap(({ sound }) => sound.markers)
    .filter(({ name }) => !Object.hasOwn(settings.markers, name))
    .map(({ name, start, end }) => ({ name, start: onBeat(start), end: end && onBeat(end) }));
  return [...own, ...new Map(ofStems.map((marker) => [`${marker.start.toFixed(3)} ${marker.name}`, marker])).values()];
}

export class Arrangement {
  readonly start: string;
  readonly #core: Core;
  readonly #settings: MusicSettings;
  readonly #segments = new Map<string, Segment>();
  readonly #by: Parameter | undefined;
  /** From each number on, in rising order, the parameter chooses a segment or none. */
  readonly #choices: (readonly [from: number, segment: string | undefined])[];

  /** It throws for whatever is wrong with the settings. */
  constructor(core: Core, settings: MusicSettings) {
    const { segments, start, by, transitions } = settings;
    const names = Object.keys(segments).sort();
    this.#core = core;
    this.#settings = settings;
    for (const name of names) this.#segments.set(name, this.#planSegment(`segments.${name}`, segments[name]));
    if (names.includes(ANY))
      throw mistake("segments", ` can't have one named "${ANY}", which stands for any`, RangeError, ANY);
    for (const name of names)
      for (const { segment } of segments[name].next?.segments ?? [])
        this.checkSegment(`segments.${name}.next`, segment);
    this.#by = by === undefined ? undefined : core.registry.find("by", by, "parameter");
    this.#choices = this.#planChoices();
    const first = start ?? (names.length === 1 ? names[0] : this.#choices[0]?.[1]);
    this.start = this.checkSegment("start", first);
    for (const [i, { from, to, ...rule }] of transitions.entries()) {
      if (from !== ANY) this.checkSegment(`transitions[${i}].from`, from);
      if (to !== ANY) this.checkSegment(`transitions[${i}].to`, to);
      this.checkRule(`transitions[${i}].`, rule, from, to);
    }
    if (this.draw().length > MAX_LAYERS)
      throw new TuttiError(
        "limit-exceeded",
        `Music can have at most ${Math.floor(MAX_LAYERS / TAKES.least)} stems, and fewer if their tails are long`,
      );
  }

  /** What its parameter was last set to, or `NaN` if it has none. */
  get value(): number {
    return this.#by?.removed === false ? this.#by.held.param.now : Number.NaN;
  }

  /** The segment that its parameter chooses at present. */
  get chosen(): string | undefined {
    return this.#choices.findLast(([from]) => from <= this.value)?.[1];
  }

  checkSegment(where: string, name: string | undefined): string {
    return this.#segments.has(name as string)
      ? (name as string)
      : check(where, choice([...this.#segments.keys()]), name);
  }

  checkRule(prefix: string, { on, every, marker, enter, via }: TransitionSettings, from = ANY, to = ANY): void {
    if (every !== undefined && !["beat", "bar", undefined].includes(on))
      throw wrong(`${prefix}every`, 'left out unless on is "beat" or "bar"', every);
    if (marker !== undefined && on !== "marker")
      throw wrong(`${prefix}marker`, 'left out unless on is "marker"', marker);
    if (marker !== undefined) this.checkMarker(`${prefix}marker`, marker, from);
    if (typeof enter === "object") this.checkMarker(`${prefix}enter.marker`, enter.marker, to);
    if (via !== undefined) this.checkSegment(`${prefix}via`, via);
  }

  /** Nothing can be said of a sound that has yet to load. */
  checkMarker(where: string, marker: string, name = ANY): void {
    const segments = name === ANY ? [...this.#segments.values()] : [this.#segments.get(name) as Segment];
    if (segments.every(({ stems }) => stems.every(({ sound }) => sound.loaded)))
      checkMarker(where, marker, segments.flatMap(markersOf));
  }

  /** The layers of its voice: each stem of each take of each segment. */
  draw(): Draw[] {
    return [...this.#segments.values()].flatMap((segment) => {
      const take = segment.stems.map(({ sound, curves }, i): Draw => {
        const { volume } = segment.settings.stems[i];
        return { ...plainDraw(sound), volume: [volume, volume], curves, waitsFor: "score" };
      });
      return Array.from({ length: takesOf(segment) }, () => take).flat();
    });
  }

  /** `slots` are those of the layers that `draw` gave. */
  messageFor(slots: readonly number[], ids: Ids, track: MarkerTrack): ScoreMessage {
    const segments: SegmentMessage[] = [];
    const left = slots.values();
    for (const [name, segment] of this.#segments)
      segments[ids.of(name)] = this.#segmentMessage(name, segment, () => left.next().value as number, ids, track);
    const rank = ({ from, to }: { from: string; to: string }): number => 2 * Number(to !== ANY) + Number(from !== ANY);
    const idOf = (name: string): number | undefined => (name === ANY ? undefined : ids.of(name));
    const rules = this.#settings.transitions
      .toSorted((a, b) => rank(a) - rank(b))
      .map((rule) => ({
        ...this.ruleFor(rule, ids, track),
        ...definedOnly({ from: idOf(rule.from), to: idOf(rule.to) }),
      }));
    return {
      segments,
      rules: rules.reverse(),
      start: ids.of(this.start),
      by: this.#by?.removed === false ? this.#by.held.signal.row.id : NONE,
      choices: this.#choices.map(([from, name]) => ({ from, segment: name === undefined ? NONE : ids.of(name) })),
    };
  }

  ruleFor(settings: TransitionSettings, ids: Ids, track: MarkerTrack): Partial<TransitionRule> {
    const { on, every, marker, enter, fadeOut, fadeIn, via } = settings;
    const framesIn = (seconds = Number.NaN): number =>
      seconds >= 0 ? this.#core.link.framesIn(seconds) : DEFAULT_RAMP;
    return {
      ...(on && { on: EXITS.indexOf(on), every: 1, marker: marker === undefined ? NONE : track.idOf(marker) }),
      ...(every && { every }),
      ...(typeof enter === "string" && { enter: ENTRIES.indexOf(enter) }),
      ...(typeof enter === "object" && { enter: Entrance.Marker, enterMarker: track.idOf(enter.marker) }),
      ...(fadeOut !== undefined && { fadeOut: framesIn(fadeOut) }),
      ...(fadeIn !== undefined && { fadeIn: framesIn(fadeIn) }),
      ...(via && { via: ids.of(via) }),
    };
  }

  #planSegment(where: string, settings: SegmentSettings): Segment {
    const core = this.#core;
    const { tempo = this.#settings.tempo, beatsPerBar = this.#settings.beatsPerBar, bars, markers } = settings;
    const stems = settings.stems.map(({ sound: given, curves: ownCurves }, i) => {
      const stem = `${where}.stems[${i}]`;
      const sound = given instanceof Sound ? given : core.registry.find<Sound>(stem, given, "sound");
      if (sound.entry.link !== core.link.original && sound.entry.link !== core.link)
        throw mistake(stem, " belongs to another mixer");
      const curves = planCurves(core, `${stem}.`, ownCurves, { params: VOICE_PARAMS });
      const onPitch = curves.findIndex(({ target }) => target.column === VoiceColumn.Pitch);
      if (onPitch >= 0)
        throw mistake(`${stem}.curves[${onPitch}].target`, " can't be pitch, which would put the stem out of step");
      return { sound, curves };
    });
    if (bars * beatsPerBar < 1) throw wrong(`${where}.bars`, "at least one beat", bars, RangeError);
    for (const [name, beat] of Object.entries(markers))
      if (beat > bars * beatsPerBar)
        throw wrong(`${where}.markers.${name}`, `a beat from 0 to ${bars * beatsPerBar}`, beat, RangeError);
    return { settings, beatSeconds: 60 / tempo, beatsPerBar, stems };
  }

  #planChoices(): (readonly [number, string | undefined])[] {
    const by = this.#by;
    const named = new Map<number, string>();
    for (const [name, { settings }] of this.#segments) {
      const where = `segments.${name}.value`;
      if (settings.value === undefined) continue;
      if (!by) throw wrong(where, "left out unless the music has a by", settings.value);
      const from = inputNumber(where, by, settings.value);
      if (named.has(from)) throw wrong(where, "one that no other segment has", settings.value, RangeError);
      named.set(from, name);
    }
    if (by && named.size === 0) throw wrong("by", "left out unless a segment has a value", by.name);
    const edges = [...named.keys()].flatMap((from) => (by?.values ? [from, from + 1] : from)).sort((a, b) => a - b);
    return edges.map((from, i) => [i === 0 && !by?.values ? -Infinity : from, named.get(from)]);
  }

  #segmentMessage(
    name: string,
    segment: Segment,
    nextSlot: () => number,
    ids: Ids,
    track: MarkerTrack,
  ): SegmentMessage {
    const { sampleRate } = this.#core.link;
    const { settings, beatsPerBar } = segment;
    const beatFrames = segment.beatSeconds * sampleRate;
    const length = settings.bars * beatsPerBar * beatFrames;
    const grids = { now: 0, beat: beatFrames, bar: beatsPerBar * beatFrames };
    const { mode, segments: next = [{ segment: name, repeat: 1 }] } = settings.next ?? {};
    // Rounding must not put a marker on the last bar line past it.
    const frameOf = (seconds: number): number =>
      Math.abs(seconds * sampleRate - length) < 0.5 ? length : seconds * sampleRate;
    return {
      beatFrames,
      beatsPerBar,
      pickup: settings.pickupBeats * beatFrames,
      length,
      markers: track.pointsOf(markersOf(segment), frameOf, 0, length),
      next: next.map(({ segment: other, repeat }) => ({ segment: ids.of(other), repeat })),
      isRandom: mode === "random",
      takes: Array.from({ length: takesOf(segment) }, () =>
        segment.stems.map(({ sound }, i) => ({
          slot: nextSlot(),
          frames: sound.frames,
          grid: grids[settings.stems[i].on],
        })),
      ),
    };
  }
}
