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
  readonly rooms: boolean;
}

/** A box that may be turned, in metres. */
export interface BoxMessage {
  readonly centre: ArrayLike<number>;
  /** The unit vectors right, up and forward. */
  readonly axes: ArrayLike<number>;
  /** Half its size along each. */
  readonly half: ArrayLike<number>;
}

export interface ZoneMessage {
  readonly box: BoxMessage;
  /** Of its rounded edges. */
  readonly radius: number;
  /** Metres outside it over which its hold fades. */
  readonly blend: number;
  readonly muffle: Muffling | undefined;
}

/** The id of the room that is whatever no other room holds. */
export const OUTSIDE = 0;

/** The middles of the bands in which absorption is given, in hertz. */
export const BANDS = [125, 1000, 4000] as const;

/** Above this many hertz, a dull sound falls by 6 dB an octave, as it does through a wall. */
export const DULL_HERTZ = 400;

/** A room's reverberation. Those of the reverb effect's parameters that are `undefined` come from Eyring's formula. */
export interface RoomReverb {
  readonly volume: number;
  readonly decay: number | undefined;
  readonly damping: number | undefined;
  readonly size: number;
  readonly preDelay: number;
  readonly highpass: number;
  readonly lowpass: number;
}

export interface RoomMessage {
  readonly boxes: readonly BoxMessage[];
  /** In cubic and square metres. The outside's volume is infinite. */
  readonly volume: number;
  readonly surface: number;
  /** The mean over its surface, in each of the `BANDS`. */
  readonly absorption: ArrayLike<number>;
  /** The gain of a reflection from a face across each axis of its boxes: left, right, floor, ceiling, back and front. */
  readonly reflectances: ArrayLike<number>;
  /** Scales them. */
  readonly reflections: number;
  /** In nepers, for the bass that goes through its walls. */
  readonly wallLoss: number;
  /** In metres: where a sound is as loud as its reverberation. */
  readonly criticalDistance: number;
  readonly reverb: RoomReverb | undefined;
  /** Where its reverberation plays. */
  readonly submix: number;
  readonly airAbsorption: number;
}

export interface PortalMessage extends BoxMessage {
  /** The gain for the bass that goes through it while it is shut. */
  readonly transmission: number;
}

/** One way by which a voice in another room is heard. */
export interface PathInfo<Portal = unknown> {
  /** The voice, where the path meets each portal, and the listener. */
  readonly points: readonly Vector[];
  /** From the voice's end. */
  readonly portals: readonly Portal[];
  /** Linear, for its bass, with the attenuation. */
  readonly volume: number;
  /** Whether it is the dull, straight one through walls and shut doors. */
  readonly throughWalls: boolean;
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
