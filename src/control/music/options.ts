// What a composer can say of a piece of music.

import { ENTRIES, EXITS } from "../../protocol/music.ts";
import { VOLUME } from "../../protocol/params.ts";
import { curveList, parameterOrName } from "../parameters/curves.ts";
import { nameOption } from "../registry.ts";
import {
  choice,
  convert,
  custom,
  dictionary,
  either,
  type Input,
  integer,
  list,
  number,
  optional,
  options,
  type Parsed,
  type Schema,
  text,
  where,
} from "../schema.ts";
import { Sound } from "../sounds/sound.ts";
import { metre, tempo } from "../time/clock.ts";

const A_SOUND = "a loaded or streamed sound, or its name";
const sound: Schema<Sound | string> = either(
  A_SOUND,
  text(A_SOUND),
  custom<Sound>(A_SOUND, (value) => value instanceof Sound),
);

export const LINES = ["now", "beat", "bar"] as const;

const stem = options({
  /** It starts with the segment's pickup, and what lies after the segment's bars rings on. */
  sound,
  /** Linear. Default 1. */
  volume: optional(number(VOLUME.min, VOLUME.max), 1),
  /** From game parameters to its `volume`, `lowpass`, `highpass` and `pan`. Default: none. */
  curves: curveList,
  /** When its curves follow a change: `"now"`, the default, or on the next `"beat"` or `"bar"`. */
  on: optional(choice(LINES), "now"),
});

/** One of the sounds that play together in a segment. */
export interface StemOptions extends Input<typeof stem> {}

const nextItem = options({
  /** Its name. */
  segment: text(),
  /** How often it plays in a row. Default 1. */
  repeat: optional(integer(1, 1e6), 1),
});

const nextItems = list(
  either(
    "the name of a segment, or an object with a segment",
    convert(text(), (segment) => ({ segment, repeat: 1 })),
    nextItem,
  ),
);

const playlist = options({
  /** `"sequence"`, the default, plays all in turn. `"random"` plays one, and never the same twice running. */
  mode: optional(choice(["sequence", "random"]), "sequence"),
  /** After the last that plays comes that one's own `next`. */
  segments: nextItems,
});

const segment = options({
  /** Its length, without its pickup and its tail. */
  bars: number(1 / 64, 1e5),
  /** The sounds that play together. */
  stems: where(
    list(
      either(
        "a sound, or an object with a sound",
        convert(sound, (given): Parsed<typeof stem> => ({ sound: given, volume: 1, on: "now" })),
        stem,
      ),
    ),
    "a list of at least one sound",
    ({ length }) => length > 0,
  ),
  /** Default: that of the music. */
  tempo: optional(tempo),
  /** Default: that of the music. */
  beatsPerBar: optional(metre),
  /** The beats of its stems that lie before its first bar. Default 0. */
  pickupBeats: optional(number(0, 1024), 0),
  /** Points in it by name, in beats from its first bar. It has those of its stems' sounds too. Default: none. */
  markers: optional(dictionary(number(0)), {}),
  /** What follows it: a segment, a list of them in turn, or a random one. With `[]` the music ends. Default: itself. */
  next: optional(
    either(
      "the name of a segment, a list of them, or an object with segments",
      convert(
        text(),
        (name): Parsed<typeof playlist> => ({ mode: "sequence", segments: [{ segment: name, repeat: 1 }] }),
      ),
      convert(nextItems, (segments): Parsed<typeof playlist> => ({ mode: "sequence", segments })),
      playlist,
    ),
  ),
  /** The value of the music's `by` that chooses it, or the number from which on that does. Default: none. */
  value: optional(either("a number, or one of a parameter's values", number(), text())),
});

/** A stretch of music with one tempo and one metre. */
export interface SegmentOptions extends Input<typeof segment> {}
export type SegmentSettings = Parsed<typeof segment>;

export const transitionOptions = options({
  /** Where the old segment is left: `"now"`, or on its next `"beat"`, `"bar"` or `"marker"`, or at its `"end"`. Default `"bar"`. */
  on: optional(choice(EXITS)),
  /** For `"beat"` and `"bar"`: only on whole multiples of so many. Default 1. */
  every: optional(number(1 / 64, 1e6)),
  /** For `"marker"`: only on the one with this name. Default: any. */
  marker: optional(text()),
  /** Where the new one is entered: at its `"start"`, the default, the `"same"` beat, where it was `"last"` left, or a marker. */
  enter: optional(
    either(
      'one of "start", "same", "last", or an object with a marker',
      choice(ENTRIES),
      options({
        /** The name of one of the new segment's markers. */
        marker: text(),
      }),
    ),
  ),
  /** Seconds that the old one fades out over. Default: 10 ms, but at its end its tail rings on. */
  fadeOut: optional(number(0, 3600)),
  /** Seconds that the new one fades in over. Default: none from its start, and 10 ms from further in. */
  fadeIn: optional(number(0, 3600)),
  /** A segment that plays once between the two. Default: none. */
  via: optional(text()),
});

/** How music gets from one segment to another. */
export interface TransitionOptions extends Input<typeof transitionOptions> {}
export type TransitionSettings = Parsed<typeof transitionOptions>;

const rule = options({
  /** The segment that is left, or `"*"`, the default, for any. */
  from: optional(text(), "*"),
  /** The segment that is wanted, or `"*"`, the default, for any. */
  to: optional(text(), "*"),
  ...transitionOptions.entries,
});

export const musicOptions = options({
  /** `playMusic` takes it in place of the music. */
  name: nameOption,
  /** Beats a minute, from 1 to 2,000. Default 120. */
  tempo: optional(tempo, 120),
  /** From 1 to 64. Default 4. */
  beatsPerBar: optional(metre, 4),
  /** By name. */
  segments: where(dictionary(segment), "an object with at least one segment", (all) => Object.keys(all).length > 0),
  /** The segment that it begins with, unless `by` chooses one. With one segment, or with `by`, it can be left out. */
  start: optional(text()),
  /** The game parameter that chooses among the segments that have a `value`. Default: none. */
  by: optional(parameterOrName),
  /** Of those that fit, one that names both ends counts first, then one that names `to`, then `from`, and of equals the last. */
  transitions: optional(list(rule), []),
});

/** For `mixer.createMusic`. */
export interface MusicOptions extends Input<typeof musicOptions> {}
export type MusicSettings = Parsed<typeof musicOptions>;
