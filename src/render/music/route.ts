// Where a score goes, and when: its playlists and its transition rules. Positions are frames from a segment's first bar.

import { DEFAULT_RAMP, NONE } from "../../protocol/commands.ts";
import { Entrance, Exit, type ScoreMessage, type SegmentMessage, type TransitionRule } from "../../protocol/music.ts";

/** Positions that differ by less than this many frames are the same. */
export const SAME_FRAME = 1e-4;

const DEFAULT_RULE: TransitionRule = {
  from: NONE,
  to: NONE,
  on: Exit.Bar,
  every: 1,
  marker: NONE,
  enter: Entrance.Start,
  enterMarker: NONE,
  fadeOut: DEFAULT_RAMP,
  fadeIn: DEFAULT_RAMP,
  via: NONE,
};

/** One stay in a segment. */
export class Visit {
  /** `NONE` for silence. */
  segment = NONE;
  /** The score's time at its first bar, and the position at which it is entered. */
  origin = 0;
  entry = 0;
  fadeIn = DEFAULT_RAMP;
  /** The segment in whose `next` it stands, or `NONE`; its place there; and how often it has played in a row. */
  list = NONE;
  index = 0;
  round = 1;
  /** For a bridge: where it leads, and how that is entered. */
  bridgeTo = NONE;
  bridgeEntry = 0;
  bridgeFade = DEFAULT_RAMP;

  reset(segment: number, entry = 0, fadeIn = DEFAULT_RAMP): void {
    this.segment = segment;
    this.list = this.bridgeTo = NONE;
    this.entry = entry;
    this.fadeIn = fadeIn;
  }

  bridge(segment: number, to: number, entry: number, fadeIn: number): void {
    this.reset(segment);
    this.bridgeTo = to;
    this.bridgeEntry = entry;
    this.bridgeFade = fadeIn;
  }
}

/** Fills `rule` with the one for a transition, and lays the call's own options over it. */
export function findRule(
  rule: TransitionRule,
  { rules }: ScoreMessage,
  from: number,
  to: number,
  own: Partial<TransitionRule> | undefined,
): void {
  const fits = (each: Partial<TransitionRule>): boolean => (each.from ?? from) === from && (each.to ?? to) === to;
  Object.assign(rule, DEFAULT_RULE, to === NONE ? undefined : rules.find(fits), own);
}

/** The first point at or after `earliest` at which a rule lets a segment be left, or else the last one. */
export function exitFrom(segment: SegmentMessage, { on, every, marker }: TransitionRule, earliest: number): number {
  const { beatFrames, beatsPerBar, length, markers } = segment;
  if (on === Exit.Now) return Math.min(length, earliest);
  if (on === Exit.Beat || on === Exit.Bar) {
    const grid = every * beatFrames * (on === Exit.Bar ? beatsPerBar : 1);
    return Math.min(length, grid * Math.ceil((earliest - SAME_FRAME) / grid));
  }
  let last = length;
  for (const { id, frame } of on === Exit.Marker ? markers : []) {
    if (frame <= 0 || (marker === NONE ? id % 2 === 1 : id !== marker)) continue;
    last = frame;
    if (frame >= earliest - SAME_FRAME) break;
  }
  return last;
}

/** `same` and `last` are in beats, so that they hold across tempos. */
export function entryTo(segment: SegmentMessage, rule: TransitionRule, same: number, last: number): number {
  const { enter, enterMarker } = rule;
  const beats = enter === Entrance.Same ? same : enter === Entrance.Last ? last : 0;
  const marked = enter === Entrance.Marker ? segment.markers.find(({ id }) => id === enterMarker)?.frame : undefined;
  return wrapped(segment, marked ?? beats * segment.beatFrames);
}

/** A position past a segment's end goes round. */
export function wrapped({ length }: SegmentMessage, position: number): number {
  const within = position - length * Math.floor((position + SAME_FRAME) / length);
  return within < SAME_FRAME ? 0 : within;
}

/** Makes `next` what follows a visit by itself. `luck` is from 0 to 1, and `lastPick` is the item that was drawn last time. */
export function follow(next: Visit, visit: Visit, { segments }: ScoreMessage, luck: number, lastPick: number): void {
  const outer = segments[visit.list];
  const item = outer?.next[visit.index];
  const repeats = item?.segment === visit.segment && visit.round < item.repeat;
  const goesOn = repeats || (outer?.isRandom === false && visit.index + 1 < outer.next.length);
  const list = goesOn ? visit.list : visit.segment;
  const { next: items, isRandom } = segments[list] as SegmentMessage;
  let index = goesOn ? visit.index + Number(!repeats) : 0;
  if (!goesOn && isRandom) {
    const avoids = lastPick !== NONE && lastPick < items.length && items.length > 1;
    index = Math.floor(luck * (items.length - Number(avoids)));
    if (avoids && index >= lastPick) index++;
  }
  next.reset(items[index]?.segment ?? NONE);
  next.list = list;
  next.index = index;
  next.round = repeats ? visit.round + 1 : 1;
}
