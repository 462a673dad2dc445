// What the renderer tells of its work when it is asked.
import type { PathInfo, Vector } from "./space.ts";

/** What the renderer knows of one voice that has started. */
export interface VoiceSnapshot {
  readonly slot: number;
  readonly virtual: boolean;
  /** Its volume times its class's and its attenuation. */
  readonly volume: number;
  readonly position: Vector | undefined;
  readonly buffered: number | undefined;
  readonly room: number | undefined;
  readonly paths: readonly PathInfo<number>[];
}

/** A survey has so many slots, and these numbers for each. `Level` is an amplitude before panning, and `X` is NaN for a voice with no position. */
export const SURVEY_SLOTS = 1024;
export const Surveyed = { State: 0, Gain: 1, Level: 2, Distance: 3, X: 4, Y: 5, Z: 6, Count: 7 } as const;
export const SURVEY_STATES = ["ended", "scheduled", "paused", "waiting", "virtual", "real"] as const;

/** What changes a voice's level on its way to the output. */
export type GainCode =
  | "volume"
  | "cue"
  | "fade"
  | "lowpass"
  | "highpass"
  | "class-volume"
  | "class-muted"
  | "class-lowpass"
  | "solo"
  | "mix"
  | "curve"
  | "modulator"
  | "switch"
  | "attenuation"
  | "cone"
  | "occlusion"
  | "zone"
  | "portal"
  | "path"
  | "wall"
  | "air"
  | "panning"
  | "effect"
  | "send"
  | "room-reverb"
  | "submix-volume"
  | "submix-muted"
  | "limiter";

/** One gain, or one cutoff, and the row that it belongs to. */
export interface Step {
  readonly code: GainCode;
  /** A linear gain, or hertz. */
  readonly value: number;
  readonly table?: number | undefined;
  readonly row?: number | undefined;
  /** For a modulation: its modulator, or a `SignalOf`. */
  readonly signal?: number;
  /** An effect's type, and the gain of the part of its output that is still the same wave. */
  readonly effect?: string | undefined;
  readonly same?: number;
}

/** A way into a submix. */
export interface Feed {
  readonly submix: number;
  readonly steps: readonly Step[];
  /** In hertz: what a room's reverb takes in. */
  readonly band?: { readonly highpass: number; readonly lowpass: number } | undefined;
}

export interface SubmixFacts {
  /** Its effects, and then its volume. */
  readonly steps: readonly Step[];
  /** Its parent first, unless it is the master. */
  readonly feeds: readonly Feed[];
}

/** What the renderer does to one layer, as of the last block. */
export interface LayerFacts {
  /** Why it is not rendered, or makes no sound. */
  readonly hindrances: readonly (
    | "scheduled"
    | "paused"
    | "missed"
    | "delayed"
    | "loading"
    | "starved"
    | "virtual"
    | "out-of-earshot"
  )[];
  /** The most voices that are real. */
  readonly maxVoices: number;
  /** Its latest sound by channel, and the source's frames for each of the mixer's. Only a rendered voice has any. */
  readonly samples: readonly Float32Array[];
  readonly step: number;
  /** Whether `samples` have been through its fades and effects. */
  readonly areFaded: boolean;
  /** Whether an effect has made stereo of mono, so that each channel has the whole sound. */
  readonly isWidened: boolean;
  readonly isSoundSilent: boolean;
  readonly steps: readonly Step[];
  /** Whatever would set each filter. */
  readonly highpasses: readonly Step[];
  readonly lowpasses: readonly Step[];
  /** In metres, to its listener. */
  readonly distance: number | undefined;
  /** By track and speaker, without the attenuation: the impulse responses for its sound, and for the copy with no treble. */
  readonly panning: readonly (readonly Float32Array[])[];
  readonly dullPanning: readonly (readonly Float32Array[])[];
  /** Whether the first of `feeds` is its own submix. The others are sends. */
  readonly hasSubmix: boolean;
  readonly feeds: readonly Feed[];
  readonly roomReverbs: readonly Feed[];
  readonly submixes: ReadonlyMap<number, SubmixFacts>;
}

/** The parts of a block, which add up to all of it. */
export const STAGES = ["control", "voices", "rooms", "spatializer", "submixes", "limiter"] as const;

/** Loads are shares of the time rendered. */
export interface Costs {
  readonly seconds: number;
  readonly stages: Record<(typeof STAGES)[number], number>;
  readonly submixes: ReadonlyMap<number, number>;
  /** `submix` is `NONE` for those on voices. */
  readonly effects: readonly { readonly effect: string; readonly submix: number; readonly load: number }[];
  /** By a voice's `origin`: the load, and the mean count of its rendered voices. */
  readonly origins: ReadonlyMap<number, { load: number; voices: number }>;
}
