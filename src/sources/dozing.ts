import { FRAMES } from "../kernels/layout.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Playheads } from "./playheads.ts";

/** The longest doze, in frames, which keeps a position's rounding error far below a sample's. */
const LONGEST = 2 ** 20;

/** Lets a virtual voice of a loaded sound be left alone while its playhead is a straight line, and catches it up later. */
export class Dozing {
  /** By slot: the frame of the block in which it must be looked at again, or 0 if it is awake. */
  readonly until = new Float64Array(MAX_VOICE_SLOTS);
  /** No virtual voice needs looking at before this frame, unless its parameters change. */
  readonly allUntil = new Float64Array(1);
  readonly #playheads: Playheads;
  readonly #clock: Float64Array;
  /** By slot: the frame that its playhead is right for, or infinity if it is paused. */
  readonly #since = new Float64Array(MAX_VOICE_SLOTS);

  /** `clock[0]` is the first frame of the block that is being rendered, or of the next. */
  constructor(playheads: Playheads, clock: Float64Array) {
    this.#playheads = playheads;
    this.#clock = clock;
  }

  /** For a voice that has been moved through this block. It is woken a block before it would end. */
  doze(slot: number, paused: boolean): void {
    const { frame, end, step, loopEnd } = this.#playheads;
    const next = this.#clock[0] + FRAMES;
    this.#since[slot] = next;
    this.until[slot] = next + LONGEST;
    if (paused) this.#since[slot] = Number.POSITIVE_INFINITY;
    else if (loopEnd[slot] === 0)
      this.until[slot] = next + Math.max(0, Math.min(LONGEST, (end[slot] - frame[slot] - 1) / step[slot] - 2 * FRAMES));
  }

  /** Call it before anything changes how the voice moves. */
  wake(slot: number): void {
    if (this.until[slot] === 0) return;
    const playheads = this.#playheads;
    const position =
      playheads.fraction[slot] + playheads.lastStep[slot] * Math.max(0, this.#clock[0] - this.#since[slot]);
    this.until[slot] = this.allUntil[0] = 0;
    playheads.frame[slot] += Math.floor(position);
    playheads.fraction[slot] = position - Math.floor(position);
    playheads.wrap(slot);
  }
}
