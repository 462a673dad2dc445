import { whiteNoise } from "../support/signals.ts";

export const CLIP_RATE = 44100;
/** Low enough that the sum never clips. */
export const CLIP_AMPLITUDE = 0.1;
/** In metres. Every engine's default law makes the gain 1 over it. */
export const DISTANCE = 5;

export interface CrowdVoice {
  readonly clip: number;
  /** In seconds. Voices that share a clip start apart, so that they are uncorrelated from the first frame. */
  readonly offset: number;
  readonly pitch: number;
  /** In hertz. */
  readonly lowpass: number;
  readonly position: { x: number; y: number; z: number };
}

export const makeClips = (): Float32Array<ArrayBuffer>[] =>
  Array.from({ length: 16 }, (_, clip) => whiteNoise(2 * CLIP_RATE, CLIP_AMPLITUDE, clip + 1));

/** Any number of voices, spread over the same pitches and cutoffs. */
export const crowdOf = (count: number): readonly CrowdVoice[] =>
  Array.from({ length: count }, (_, v) => ({
    clip: v % 16,
    offset: (2 * v) / count,
    pitch: 0.8 + (0.45 * v) / count,
    lowpass: 800 + (13 * 512 * v) / count,
    position: { x: DISTANCE * Math.sin(v), y: 0, z: DISTANCE * Math.cos(v) },
  }));

export const CROWD = crowdOf(512);
