// What the renderer is told of scores and markers. A score's frames are the mixer's at pitch 1.

/** A name's number is its index. */
export const EXITS = ["now", "beat", "bar", "marker", "end"] as const;
export const Exit = { Now: 0, Beat: 1, Bar: 2, Marker: 3, End: 4 } as const;

/** Where a segment is entered. The last is a marker. */
export const ENTRIES = ["start", "same", "last"] as const;
export const Entrance = { Start: 0, Same: 1, Last: 2, Marker: 3 } as const;

/** `id` is twice the number of its name, and one more for the end of a region. */
export interface MarkerPoint {
  readonly id: number;
  readonly frame: number;
}

/** One layer of a voice, with its markers in its source's frames, in rising order. */
export interface MarkedLayer {
  readonly slot: number;
  readonly markers: readonly MarkerPoint[];
}

/** Segments and markers go by their ids, where `NONE` stands for any, or for none. */
export interface TransitionRule {
  from: number;
  to: number;
  /** An `Exit`, with the count of beats or bars, or the marker. */
  on: number;
  every: number;
  marker: number;
  /** An `Entrance`. */
  enter: number;
  enterMarker: number;
  /** In frames of the output, or `DEFAULT_RAMP`. */
  fadeOut: number;
  fadeIn: number;
  via: number;
}

export interface StemMessage {
  readonly slot: number;
  /** Of its source. */
  readonly frames: number;
  /** The frames of the score between the lines on which its curves act, or 0 for at once. */
  readonly grid: number;
}

export interface SegmentMessage {
  readonly beatFrames: number;
  readonly beatsPerBar: number;
  /** In frames: what lies before its first bar, and its bars. */
  readonly pickup: number;
  readonly length: number;
  /** Counted from its first bar, in rising order. */
  readonly markers: readonly MarkerPoint[];
  /** What follows it: all of these in turn, or one. */
  readonly next: readonly { readonly segment: number; readonly repeat: number }[];
  readonly isRandom: boolean;
  /** Copies of its stems, so that it can sound over its own tail. */
  readonly takes: readonly (readonly StemMessage[])[];
}

export interface ScoreMessage {
  /** By id. An id stays with its name when the score is changed. */
  readonly segments: readonly (SegmentMessage | undefined)[];
  /** The first that fits counts. */
  readonly rules: readonly Partial<TransitionRule>[];
  /** Where it goes if its segment is taken out. */
  readonly start: number;
  /** The value that chooses the segment, or `NONE`. */
  readonly by: number;
  /** From each `from` on, in rising order, it chooses that segment. */
  readonly choices: readonly { readonly from: number; readonly segment: number }[];
}
