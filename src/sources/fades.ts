import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";

/** The shortest fade that is sure not to click, in seconds. */
const DECLICK_SECONDS = 0.01;

const declickFramesAt = (sampleRate: number): number => Math.round(DECLICK_SECONDS * sampleRate) | 0;

/** Frames from a block's start until a pause at `offset` holds still: the end of its fade's last block. */
export function pauseFramesAt(sampleRate: number, offset: number): number {
  return (Math.ceil((offset + declickFramesAt(sampleRate)) / FRAMES) * FRAMES) | 0;
}

/** A gain for each voice that opens to 1 or closes to 0, starting on an exact frame. */
export class Fades {
  readonly declickFrames: number;
  /** By slot: 1 while the gain is anything but a steady 1. */
  readonly active = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #workspace: Workspace;
  /** The gain as the last block ended. */
  readonly #level = new Float64Array(MAX_VOICE_SLOTS);
  readonly #from = new Float64Array(MAX_VOICE_SLOTS);
  readonly #to = new Uint8Array(MAX_VOICE_SLOTS);
  /** In frames, and negative until the fade begins. */
  readonly #elapsed = new Int32Array(MAX_VOICE_SLOTS);
  readonly #length = new Int32Array(MAX_VOICE_SLOTS);
  /** Whether it follows a quarter of a sine, which keeps the power of a crossfade steady. */
  readonly #equalPower = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #gains = new Float32Array(FRAMES);

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.declickFrames = declickFramesAt(workspace.config.sampleRate);
  }

  /** `level` is 0 or 1. */
  jump(slot: number, level: number): void {
    this.#level[slot] = level;
    this.begin(slot, level, 0, 0);
    this.active[slot] = 1 - level;
  }

  /** Heads for `level`, 0 or 1, from `offset` frames into the next block. */
  begin(slot: number, level: number, offset: number, frames: number, equalPower = false): void {
    this.#equalPower[slot] = equalPower ? 1 : 0;
    this.#from[slot] = this.#level[slot];
    this.#to[slot] = level;
    this.#elapsed[slot] = -offset;
    this.#length[slot] = frames;
    this.active[slot] = 1;
  }

  /** If its last fade was one that opens, begins that again from silence. */
  reopen(slot: number, offset: number): void {
    if (this.#to[slot] === 0 || this.#length[slot] === 0) return;
    this.#level[slot] = 0;
    this.begin(slot, 1, offset, this.#length[slot], this.#equalPower[slot] === 1);
  }

  /** Gives a voice the rest of another's fade in. Returns whether there was any. */
  copyOpening(slot: number, other: number): boolean {
    if (!this.active[other] || this.#to[other] === 0) return false;
    this.#level[slot] = this.#from[other];
    this.begin(slot, 1, -this.#elapsed[other], this.#length[other], this.#equalPower[other] === 1);
    this.#level[slot] = this.#level[other];
    return true;
  }

  levelOf(slot: number): number {
    return this.#level[slot];
  }

  isClosed(slot: number): boolean {
    return this.#to[slot] === 0 && this.#level[slot] === 0;
  }

  /** Whether it is closing, with no more to go than a stop that has just begun. */
  closesSoon(slot: number): boolean {
    return this.#to[slot] === 0 && this.#length[slot] - this.#elapsed[slot] <= this.declickFrames + FRAMES;
  }

  /** Whether a fade of `frames` from `offset` on would close sooner than the one under way. */
  wouldCloseSooner(slot: number, offset: number, frames: number): boolean {
    return this.#to[slot] === 1 || offset + frames < this.#length[slot] - this.#elapsed[slot];
  }

  /** Scales one block of the voice's rows, and moves the fade on. */
  apply(slot: number, row: number, channels: number): void {
    const gains = this.#gains;
    const from = this.#from[slot];
    const to = this.#to[slot];
    const elapsed = this.#elapsed[slot];
    const length = this.#length[slot];
    // A short fade is steep, so its corners are rounded. A long one is heard as a fade, and runs straight.
    const rounded = length <= this.declickFrames;
    const curved = this.#equalPower[slot] === 1;
    for (let i = channels > 0 ? 0 : FRAMES - 1; i < FRAMES; i++) {
      const done = elapsed + i + 1;
      const t = done <= 0 ? 0 : done >= length ? 1 : done / length;
      const turn = curved ? (to ? Math.sin((t * Math.PI) / 2) : 1 - Math.sin(((1 - t) * Math.PI) / 2)) : t;
      gains[i] = from + (to - from) * (rounded ? t * t * (3 - 2 * t) : turn);
    }
    const { floats } = this.#workspace.memory;
    for (let samples = row; samples < row + channels * ROW; samples += ROW) {
      for (let i = 0; i < FRAMES; i++) floats[samples + i] *= gains[i];
    }
    const finished = elapsed + FRAMES >= length;
    this.#elapsed[slot] = finished ? length : elapsed + FRAMES;
    this.#level[slot] = finished ? to : gains[FRAMES - 1];
    if (finished && to === 1) this.active[slot] = 0;
  }
}
