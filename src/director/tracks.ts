import { FILTER_WORDS, RAMP_WORDS } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

// A track's record in kernel memory: a gain ramp for each speaker, then its two filters.
export const TRACK_GAINS = 0;
export const TRACK_FILTERS = MAX_CHANNELS * RAMP_WORDS;
export const TRACK_WORDS = TRACK_FILTERS + 2 * FILTER_WORDS;

export const NO_SEAT = -1;

/**
 * A voice that is being rendered has a seat, and each of its channels is a track. Tracks hold what the director
 * decides and the kernels carry out.
 */
export class Tracks {
  readonly seats: number;
  readonly #base: number;
  readonly #freeSeats: Int32Array;
  #freeCount: number;

  constructor(workspace: Workspace) {
    // Voices that are fading out or ringing don't count against `maxVoices`, so they need seats besides.
    this.seats = 2 * workspace.config.maxVoices + 16;
    this.#base = workspace.memory.allot(this.seats * MAX_CHANNELS * TRACK_WORDS);
    this.#freeSeats = Int32Array.from({ length: this.seats }, (_, i) => this.seats - 1 - i);
    this.#freeCount = this.seats;
  }

  takeSeat(): number {
    return this.#freeCount > 0 ? this.#freeSeats[--this.#freeCount] : NO_SEAT;
  }

  freeSeat(seat: number): void {
    this.#freeSeats[this.#freeCount++] = seat;
  }

  /** First channels lie side by side, since most voices have no other. */
  index(seat: number, channel: number): number {
    return channel * this.seats + seat;
  }

  address(seat: number, channel: number): number {
    return this.#base + this.index(seat, channel) * TRACK_WORDS;
  }
}
