import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import type { BorrowedPcm, Pcm } from "../protocol/pcm.ts";
import type { Playheads } from "./playheads.ts";
import type { RateConverter } from "./rate-converter.ts";
import type { Source } from "./source.ts";

/** A sound that lies whole in kernel memory, one channel after another. */
export class Clip implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly frames: number;
  /** `NONE` while it has no memory. */
  address: number = NONE;
  /** Whether its samples are in place. Until then its voices wait. */
  filled = false;
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  readonly #converter: RateConverter;

  /** Takes the shape of `pcm`, and leaves allotting and filling to the caller. */
  constructor(converter: RateConverter, pcm: Pcm) {
    this.#workspace = converter.workspace;
    this.#playheads = converter.playheads;
    this.#converter = converter;
    this.sampleRate = pcm.sampleRate;
    this.channels = pcm.channels.length;
    this.frames = pcm.channels[0].length;
  }

  get words(): number {
    return this.channels * this.frames;
  }

  read(slot: number, row: number, lead: number): boolean {
    if (!this.filled) {
      this.#workspace.kernels.clear(row, this.channels * ROW);
      return true;
    }
    const playheads = this.#playheads;
    const converter = this.#converter;
    converter.plan(slot, FRAMES - lead);
    const { margin, span } = converter;
    const frame = playheads.frame[slot] | 0;
    const loopEnd = playheads.loopEnd[slot] | 0;
    const low = (playheads.wrapped[slot] ? playheads.loopStart[slot] : playheads.first[slot]) | 0;
    const high = loopEnd > 0 ? loopEnd : playheads.end[slot] | 0;
    const inOnePiece = frame - margin >= low && frame + span + margin < high;

    for (let channel = 0; channel < this.channels; channel++) {
      const samples = this.address + channel * this.frames;
      if (!inOnePiece) this.#gather(slot, samples, frame - margin, span + 2 * margin + 1);
      converter.convert(inOnePiece ? samples + frame : converter.gathered + margin, row + channel * ROW + lead);
    }

    const last = high + playheads.isStem[slot] * margin;
    const ends = loopEnd === 0 && frame + span >= last;
    if (ends) converter.silenceFrom(row, this.channels, lead + converter.framesWithin(last - frame));
    converter.advance(slot);
    playheads.address[slot] = this.address;
    playheads.channelWords[slot] = this.frames;
    playheads.straightUntil[slot] = frame + span - converter.largestMargin >= low ? high - converter.largestMargin : 0;
    playheads.wrap(slot);
    return !ends;
  }

  skip(slot: number, lead: number): boolean {
    if (!this.filled) return true;
    const playheads = this.#playheads;
    this.#converter.skip(slot, lead);
    playheads.wrap(slot);
    return playheads.loopEnd[slot] > 0 || playheads.frame[slot] < playheads.end[slot];
  }

  isReady(): boolean {
    return this.filled;
  }

  canIdle(): boolean {
    return this.filled;
  }

  /** Its samples where they lie, which saves copying megabytes in one block. */
  borrow(release: () => void): BorrowedPcm {
    const { memory } = this.#workspace;
    const clip = this;
    const { sampleRate, channels, frames } = clip;
    let views: Float32Array[] = [];
    return {
      sampleRate,
      release,
      get filled(): boolean {
        return clip.filled;
      },
      get channels(): Float32Array[] {
        if (views[0]?.buffer !== memory.floats.buffer) {
          const { floats } = memory;
          const { address } = clip;
          views = Array.from({ length: channels }, (_, i) => floats.subarray(address + i * frames).subarray(0, frames));
        }
        return views;
      },
    };
  }

  /** Lays `count` frames in a row as the voice hears them: round the loop, and silent outside the region. */
  #gather(slot: number, samples: number, start: number, count: number): void {
    const { kernels } = this.#workspace;
    const playheads = this.#playheads;
    const first = playheads.first[slot] | 0;
    const loopStart = playheads.loopStart[slot] | 0;
    const loopEnd = playheads.loopEnd[slot] | 0;
    const wrapped = playheads.wrapped[slot] | 0;
    for (let done = 0; done < count; ) {
      let frame = start + done;
      let high = loopEnd > 0 ? loopEnd : playheads.end[slot] | 0;
      if (loopEnd > 0 && frame >= loopEnd) frame = loopStart + ((frame - loopStart) % (loopEnd - loopStart));
      else if (wrapped > 0 && frame < loopStart) {
        frame = wrapped - 1 - ((loopStart - 1 - frame) % (wrapped - loopStart));
        high = wrapped;
      }
      const inside = frame >= first && frame < high;
      const length = Math.min(count - done, inside ? high - frame : frame < first ? first - frame : count);
      if (inside) kernels.copy(samples + frame, this.#converter.gathered + done, length);
      else kernels.clear(this.#converter.gathered + done, length);
      done += length;
    }
  }
}
