import type { Workspace } from "../kernels/workspace.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
export const NO_STRIP = -1;

/**
 * A voice that is being rendered has a strip, and each of its channels is a track. Tracks hold what the director
 * decides and the kernels carry out.
 */
export class Tracks {
  readonly strips: number;
  readonly #freeStrips: Int32Array;
  #freeCount: number;

  constructor(strips: number) {
    this.strips = strips;
    this.#freeStrips = Int32Array.from({ length: this.strips }, (_, i) => this.strips - 1 - i);
    this.#freeCount = this.strips;
  }

  takeStrip(): number {
    return this.#freeCount > 0 ? this.#freeStrips[--this.#freeCount] : NO_STRIP;
  }

  freeStrip(strip: number): void {
    this.#freeStrips[this.#freeCount++] = strip;
  }

  /** First channels lie side by side, since most voices have no other. */
  index(strip: number, channel: number): number {
    return channel * this.strips + strip;
  }
}

/** Which voices are being rendered. One that is to become virtual fades out first, and can turn back until it is gone. */
export class ChannelStrips {
  readonly tracks: Tracks;
  /** By slot. */
  readonly of = new Int32Array(MAX_VOICE_SLOTS).fill(NO_STRIP);
  /** By slot: whether it is real, and not on its way out. */
  readonly isReal = new Uint8Array(MAX_VOICE_SLOTS);
  /** By strip: 1, or less while it fades. */
  readonly presence: Float64Array;
  /** The rendered slots. Their order depends on the commands alone, never on which slots they got. */
  readonly slots: Int32Array;
  count = 0;
  readonly #rampBlocks: number;
  /** By slot: how many blocks' worth of its presence it has lost. */
  readonly #fadedBlocks = new Uint8Array(MAX_VOICE_SLOTS);
  #anyLeft = false;

  constructor({ config, rampBlocks }: Workspace) {
    // Besides the real voices, as many may be ringing out, and as many again fading to become virtual.
    this.tracks = new Tracks(3 * config.maxVoices + 16);
    this.presence = new Float64Array(this.tracks.strips);
    this.slots = new Int32Array(this.tracks.strips);
    this.#rampBlocks = rampBlocks;
  }

  /** Returns whether there was a strip. */
  assign(slot: number): boolean {
    this.tidy();
    this.of[slot] = this.tracks.takeStrip();
    if (this.of[slot] === NO_STRIP) return false;
    this.slots[this.count++] = slot;
    this.#fadedBlocks[slot] = 0;
    return true;
  }

  /** It stays in `slots` until `tidy`, so that this can be called while going through them. */
  release(slot: number): void {
    if (this.of[slot] === NO_STRIP) return;
    this.tracks.freeStrip(this.of[slot]);
    this.of[slot] = NO_STRIP;
    this.#anyLeft = true;
  }

  tidy(): void {
    if (!this.#anyLeft) return;
    let kept = 0;
    for (let i = 0; i < this.count; i++) if (this.of[this.slots[i]] !== NO_STRIP) this.slots[kept++] = this.slots[i];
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
