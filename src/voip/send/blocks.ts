import { smoothstep } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";

/** Both speech libraries work on 10 ms at a time, and every packet is a whole number of those. */
export const BLOCK_FRAMES = 480;
export const BLOCK_SECONDS = BLOCK_FRAMES / VOIP_RATE;

export const blocksIn = (seconds: number): number => Math.round(seconds / BLOCK_SECONDS);

/** The mean square, leaving out the constant offset that some microphones have. */
export function powerOf(samples: Float32Array): number {
  let sum = 0;
  let squares = 0;
  for (let i = 0; i < samples.length; i++) {
    sum += samples[i];
    squares += samples[i] * samples[i];
  }
  return Math.max(0, squares / samples.length - (sum / samples.length) ** 2);
}

/** Fades `block`, in place, from itself to `other`, or from `other` back to itself. */
export function crossFade(block: Float32Array, other: Float32Array, towardsOther: boolean): void {
  for (let i = 0; i < BLOCK_FRAMES; i++) {
    const progress = smoothstep((i + 1) / BLOCK_FRAMES);
    block[i] += (other[i] - block[i]) * (towardsOther ? progress : 1 - progress);
  }
}

export const SILENT_BLOCK = new Float32Array(BLOCK_FRAMES);

export const powerAtDb = (decibels: number): number => 10 ** (decibels / 10);
