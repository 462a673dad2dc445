import { FRAMES } from "../kernels/layout.ts";
import type { Command } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { ViewOf } from "../protocol/records.ts";
import type { Samples } from "./samples.ts";

/** Where each voice is in its source, by slot. Positions count the source's frames. */
export class Playheads {
  // The position is kept in two parts, so that it stays exact however long a sound is.
  readonly frame = new Float64Array(MAX_VOICE_SLOTS);
  readonly fraction = new Float64Array(MAX_VOICE_SLOTS);
  /** Source frames for each output frame, as this block ends. */
  readonly step = new Float64Array(MAX_VOICE_SLOTS);
  /** The step as the last block ended. */
  readonly lastStep = new Float64Array(MAX_VOICE_SLOTS);
  /** The frames for which that still holds in this block, where a tween begins in its middle. */
  readonly onset = new Uint8Array(MAX_VOICE_SLOTS);
  /** The one that it asked for, and the one that it has, which overload can make worse. */
  readonly resampler = new Uint8Array(MAX_VOICE_SLOTS);
  readonly usedResampler = new Uint8Array(MAX_VOICE_SLOTS);
  /** Whether its source has nothing to play for now, and will wake it when it has. */
  readonly isDry = new Uint8Array(MAX_VOICE_SLOTS);

  /** Whether it is part of a score. It then keeps time whatever its rate or its stream does, and rings on past its end. */
  readonly isStem = new Uint8Array(MAX_VOICE_SLOTS);

  /** The region that plays. Ends are exclusive. */
  readonly first = new Float64Array(MAX_VOICE_SLOTS);
  readonly end = new Float64Array(MAX_VOICE_SLOTS);
  readonly loopStart = new Float64Array(MAX_VOICE_SLOTS);
  /** 0 for no loop. */
  readonly loopEnd = new Float64Array(MAX_VOICE_SLOTS);
  /** 0, or if the voice has been round its loop, the end that then comes before `loopStart`. It outlasts the loop. */
  readonly wrapped = new Float64Array(MAX_VOICE_SLOTS);
  /** For a loaded sound, once it has been read. */
  readonly samples = new Array<Samples | undefined>(MAX_VOICE_SLOTS).fill(undefined);
  /** Before this frame, all that any resampler reads around the playhead lies in one piece. 0 if that is not known. */
  readonly straightUntil = new Int32Array(MAX_VOICE_SLOTS);

  begin(voice: ViewOf<typeof Command.CreateVoice>): void {
    const { slot } = voice;
    this.isDry[slot] = this.isStem[slot] = 0;
    this.resampler[slot] = this.usedResampler[slot] = voice.resampler;
    this.first[slot] = voice.first;
    this.end[slot] = voice.end;
    this.loopStart[slot] = voice.loopStart;
    this.loopEnd[slot] = voice.loopEnd;
    this.frame[slot] = Math.floor(voice.offset);
    this.jumped(slot);
    this.fraction[slot] = voice.offset % 1;
  }

  /** Call it after setting `frame`. */
  jumped(slot: number): void {
    this.fraction[slot] = 0;
    this.wrapped[slot] = this.straightUntil[slot] = 0;
    this.wrap(slot);
  }

  /** Brings a playhead that has passed its loop's end back inside. */
  wrap(slot: number): void {
    const loopEnd = this.loopEnd[slot];
    if (loopEnd === 0 || this.frame[slot] < loopEnd) return;
    const loopStart = this.loopStart[slot];
    this.frame[slot] = loopStart + ((this.frame[slot] - loopStart) % (loopEnd - loopStart));
    this.wrapped[slot] = loopEnd;
    this.straightUntil[slot] = 0;
  }
}

/** The longest that a playhead is left alone, in frames, which keeps a position's rounding error far below a sample's. */
const LONGEST = 2 ** 20;

/** Lets a virtual voice of a sound be left alone while its playhead is a straight line, and catches it up later. */
export class IdlePlayheads {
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
  park(slot: number, paused: boolean): void {
    const { frame, end, step, loopEnd } = this.#playheads;
    const next = this.#clock[0] + FRAMES;
    this.#since[slot] = next;
    this.until[slot] = next + LONGEST;
    if (paused) this.#since[slot] = Number.POSITIVE_INFINITY;
    else if (loopEnd[slot] === 0)
      this.until[slot] = next + Math.max(0, Math.min(LONGEST, (end[slot] - frame[slot] - 1) / step[slot] - 2 * FRAMES));
  }

  /** Call it before anything changes how the voice moves. */
  catchUp(slot: number): void {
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
