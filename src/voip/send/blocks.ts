import { smoothstep } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";

/** Both speech libraries work on 10 ms at a time, and every packet is a whole number of those. */
export const BLOCK_FRAMES = 480;
export const BLOCK_SECONDS = BLOCK_FRAMES / VOIP_RATE;

/** In seconds. */
export const LONGEST_PRE_ROLL = 0.3;
/** How long the audio before a break takes to give way to what follows. */
export const SPLICE_FRAMES = 120;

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

/** Stays on for a number of blocks after its cause has gone. */
export class Hold {
  #blocksSince = Number.POSITIVE_INFINITY;

  /** Call it once a block. */
  advance(isCaused: boolean): void {
    this.#blocksSince = isCaused ? 0 : this.#blocksSince + 1;
  }

  lasts(blocks: number): boolean {
    return this.#blocksSince <= blocks;
  }

  release(): void {
    this.#blocksSince = Number.POSITIVE_INFINITY;
  }
}
