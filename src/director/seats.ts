import type { Workspace } from "../kernels/workspace.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { NO_SEAT, Tracks } from "./tracks.ts";

/** Which voices are being rendered. One that is to become virtual fades out first, and can turn back until it is gone. */
export class Seats {
  readonly tracks: Tracks;
  /** By slot. */
  readonly of = new Int32Array(MAX_VOICE_SLOTS).fill(NO_SEAT);
  /** By slot: whether it is real, and not on its way out. */
  readonly isReal = new Uint8Array(MAX_VOICE_SLOTS);
  /** By seat: 1, or less while it fades. */
  readonly presence: Float64Array;
  /** The seated slots. Their order depends on the commands alone, never on which slots they got. */
  readonly slots: Int32Array;
  count = 0;
  readonly #rampBlocks: number;
  /** By slot: how many blocks' worth of its presence it has lost. */
  readonly #fadedBlocks = new Uint8Array(MAX_VOICE_SLOTS);
  #anyLeft = false;

  constructor({ config, rampBlocks }: Workspace) {
    this.tracks = new Tracks(config.maxVoices);
    this.presence = new Float64Array(this.tracks.seats);
    this.slots = new Int32Array(this.tracks.seats);
    this.#rampBlocks = rampBlocks;
  }

  /** Returns whether there was a seat. */
  seat(slot: number): boolean {
    this.tidy();
    this.of[slot] = this.tracks.takeSeat();
    if (this.of[slot] === NO_SEAT) return false;
    this.slots[this.count++] = slot;
    this.#fadedBlocks[slot] = 0;
    return true;
  }

  /** It stays in `slots` until `tidy`, so that this can be called while going through them. */
  unseat(slot: number): void {
    if (this.of[slot] === NO_SEAT) return;
    this.tracks.freeSeat(this.of[slot]);
    this.of[slot] = NO_SEAT;
    this.#anyLeft = true;
  }

  tidy(): void {
    if (!this.#anyLeft) return;
    let kept = 0;
    for (let i = 0; i < this.count; i++) if (this.of[this.slots[i]] !== NO_SEAT) this.slots[kept++] = this.slots[i];
    this.count = kept;
    this.#anyLeft = false;
  }

  isFading(slot: number): boolean {
    return this.#fadedBlocks[slot] > 0 || this.isReal[slot] === 0;
  }

  hasFadedOut(slot: number): boolean {
    return this.isReal[slot] === 0 && this.#fadedBlocks[slot] === this.#rampBlocks;
  }

  stepPresence(slot: number): void {
    const faded = this.#fadedBlocks[slot] + (this.isReal[slot] ? -1 : 1);
    this.#fadedBlocks[slot] = Math.max(0, Math.min(this.#rampBlocks, faded));
    this.presence[this.of[slot]] = 1 - this.#fadedBlocks[slot] / this.#rampBlocks;
  }
}
