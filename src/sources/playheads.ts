import { Resampler } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";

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
  readonly resampler = new Uint8Array(MAX_VOICE_SLOTS);
  /** Whether its source has nothing to play for now, and will rouse it when it has. */
  readonly isDry = new Uint8Array(MAX_VOICE_SLOTS);

  /** Under overload, no voice gets a better one than this. */
  bestResampler: number = Resampler.Sinc;

  /** The region that plays. Ends are exclusive. */
  readonly first = new Float64Array(MAX_VOICE_SLOTS);
  readonly end = new Float64Array(MAX_VOICE_SLOTS);
  readonly loopStart = new Float64Array(MAX_VOICE_SLOTS);
  /** 0 for no loop. */
  readonly loopEnd = new Float64Array(MAX_VOICE_SLOTS);
  /** 0, or if the voice has been round its loop, the end that then comes before `loopStart`. It outlasts the loop. */
  readonly wrapped = new Float64Array(MAX_VOICE_SLOTS);
  /** For a loaded sound: the address of its first frame, and the length of a channel. */
  readonly address = new Int32Array(MAX_VOICE_SLOTS);
  readonly channelWords = new Int32Array(MAX_VOICE_SLOTS);
  /** Before this frame, all that any resampler reads around the playhead lies in one piece. 0 if that is not known. */
  readonly straightUntil = new Int32Array(MAX_VOICE_SLOTS);

  /** Takes its numbers from a `CreateVoice` command's words. */
  setRegion(slot: number, words: Float64Array, at: number): void {
    this.isDry[slot] = 0;
    this.first[slot] = words[at];
    this.end[slot] = words[at + 1];
    this.loopStart[slot] = words[at + 2];
    this.loopEnd[slot] = words[at + 3];
    this.moveTo(slot, words, at + 4);
  }

  /** Jumps to the frame at `frames[index]`. */
  moveTo(slot: number, frames: Float64Array, index: number): void {
    this.frame[slot] = frames[index];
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
