import {
  FILTER_BAND,
  FILTER_CUTOFF_FROM,
  FILTER_CUTOFF_TO,
  FILTER_LOW,
  FILTER_ONSET,
  FILTER_WET_FROM,
  FILTER_WET_TO,
  FILTER_WORDS,
  FRAMES,
} from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { Tracks } from "./strips.ts";

/** Which kernel a filter needs in this block. */
export const FilterMode = { Off: 0, Steady: 1, Gliding: 2 } as const;

/** As a share of the sample rate. Nearer to half of it, the filter would ring. */
const HIGHEST_CUTOFF = 0.49;
/** In hertz. */
const LOWEST_CUTOFF = 1;
const QUIET = 1e-6;

/** One of the two built-in filters, for every strip. A filter that is wide open fades out, and then costs nothing. */
export class Filters {
  /** By strip. */
  readonly mode: Uint8Array;
  /** By strip: the cutoff for this block, in hertz. */
  readonly cutoff: Float64Array;
  /** By strip: the cutoff that the tracks have. */
  readonly applied: Float64Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #isHighpass: boolean;
  /** In kernel memory, by track. */
  readonly #filters: number;
  /** By strip: the wet share, as the frames of its fade that have gone by. */
  readonly #wetFrames: Uint16Array;

  constructor(workspace: Workspace, tracks: Tracks, isHighpass: boolean) {
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#isHighpass = isHighpass;
    this.#filters = workspace.memory.allot(tracks.strips * MAX_CHANNELS * FILTER_WORDS);
    this.mode = new Uint8Array(tracks.strips);
    this.cutoff = new Float64Array(tracks.strips);
    this.applied = new Float64Array(tracks.strips);
    this.#wetFrames = new Uint16Array(tracks.strips);
  }

  address(strip: number, channel: number): number {
    return this.#filters + this.#tracks.index(strip, channel) * FILTER_WORDS;
  }

  /** Sets the tracks' filters for this block. With `jump` they start empty, and at their cutoff. Returns whether they are still moving. */
  step(strip: number, width: number, jump: boolean, onset: number): boolean {
    const { memory, config, rampBlocks } = this.#workspace;
    const cutoff = this.cutoff[strip];
    if (!jump && cutoff === this.applied[strip] && this.mode[strip] !== FilterMode.Gliding) return false;
    const wanted = this.#isHighpass ? cutoff > 0 : cutoff < config.sampleRate / 2;
    const full = rampBlocks * FRAMES;
    const wetBefore = jump ? (wanted ? full : 0) : this.#wetFrames[strip];
    const wet = wanted ? Math.min(full, wetBefore + FRAMES - onset) : Math.max(0, wetBefore - FRAMES + onset);
    const fresh = jump || wetBefore === 0;
    const moves = fresh || cutoff !== this.applied[strip];
    const steady = wetBefore === full && wet === full && (jump || !moves);
    this.#wetFrames[strip] = wet;
    this.applied[strip] = cutoff;
    this.mode[strip] = wet + wetBefore === 0 ? FilterMode.Off : steady ? FilterMode.Steady : FilterMode.Gliding;
    if (this.mode[strip] === FilterMode.Off) return false;

    const { floats } = memory;
    const share = Math.min(HIGHEST_CUTOFF, Math.max(LOWEST_CUTOFF, cutoff) / config.sampleRate);
    const prewarped = Math.tan(Math.PI * share);
    for (let channel = 0; channel < width; channel++) {
      const filter = this.address(strip, channel);
      if (fresh) floats[filter + FILTER_BAND] = floats[filter + FILTER_LOW] = 0;
      floats[filter + FILTER_CUTOFF_FROM] = fresh ? prewarped : floats[filter + FILTER_CUTOFF_TO];
      floats[filter + FILTER_CUTOFF_TO] = prewarped;
      floats[filter + FILTER_ONSET] = onset;
      floats[filter + FILTER_WET_FROM] = wetBefore / full;
      floats[filter + FILTER_WET_TO] = wet / full;
    }
    return !steady;
  }

  /** Gives a mono voice's second track the state of its first. */
  split(strip: number): void {
    this.#workspace.kernels.copy(this.address(strip, 0), this.address(strip, 1), FILTER_WORDS);
  }

  isRinging(strip: number, width: number): boolean {
    if (this.mode[strip] === FilterMode.Off) return false;
    const { floats } = this.#workspace.memory;
    for (let channel = 0; channel < width; channel++) {
      const filter = this.address(strip, channel);
      if (Math.abs(floats[filter + FILTER_BAND]) + Math.abs(floats[filter + FILTER_LOW]) > QUIET) return true;
    }
    return false;
  }
}
