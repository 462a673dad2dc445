import { MAX_EMITTERS, MAX_LISTENERS, MAX_VOICE_SLOTS } from "./limits.ts";

export const DISTANCE_CURVES = ["inverse", "linear", "logarithmic", "natural"] as const;

/** Pairs of a distance in metres and a value, nearest first. Between them the value runs straight, and beyond it holds. */
export type DistancePoints = Float64Array;

/** Every shape is a box with rounded edges: a sphere has no box, and a capsule's is a line. In metres. */
export interface RoundedBox {
  /** Half its size to the right, up and forward. */
  readonly half: readonly [number, number, number];
  readonly radius: number;
}

/** How much duller and quieter something makes a sound. */
export interface Muffling {
  /** In hertz. */
  readonly lowpass: number;
  readonly volume: number;
}

/** An attenuation's options after they have been checked. */
export interface AttenuationMessage {
  readonly curve: (typeof DISTANCE_CURVES)[number] | DistancePoints;
  readonly minDistance: number;
  readonly maxDistance: number;
  readonly rolloff: number;
  readonly shape: RoundedBox;
  /** The angles are those between the cone's axis and its sides, in radians. */
  readonly cone: { readonly inner: number; readonly outer: number; readonly outerVolume: number } | undefined;
  /** The cutoffs are natural logarithms of hertz. */
  readonly lowpass: DistancePoints | undefined;
  readonly highpass: DistancePoints | undefined;
  readonly reverb: DistancePoints | undefined;
  readonly spread: DistancePoints | undefined;
  readonly stereoWidth: number;
  readonly doppler: number;
  readonly occlusion: Muffling | undefined;
}

export interface ZoneMessage {
  readonly centre: readonly [number, number, number];
  /** The unit vectors right, up and forward. */
  readonly axes: readonly number[];
  readonly shape: RoundedBox;
  /** Metres outside it over which its hold fades. */
  readonly blend: number;
  readonly muffle: Muffling | undefined;
}

export interface SpatializerMessage {
  readonly name: string;
  readonly data: unknown;
}

/** Rows of the table of poses: first the voices' slots, and from here on the listeners. */
export const FIRST_LISTENER_POSE = MAX_VOICE_SLOTS;
/** A pose that belongs to nobody, for trying out a place. */
export const SPARE_POSE = FIRST_LISTENER_POSE + MAX_LISTENERS;
export const FIRST_EMITTER_POSE = SPARE_POSE + 1;
export const POSES = FIRST_EMITTER_POSE + MAX_EMITTERS;

/** A point or a direction. Any object with these will do, such as a three.js or Babylon vector. */
export interface Vector {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}
