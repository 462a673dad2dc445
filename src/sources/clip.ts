import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { BorrowedPcm, StoredPcm } from "../protocol/pcm.ts";
import type { Playheads } from "./playheads.ts";
import type { RateConverter } from "./rate-converter.ts";
import { Samples } from "./samples.ts";
import type { Source } from "./source.ts";

/** A sound that lies whole in kernel memory. */
export class Clip implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly samples: Samples;
  /** Whether its samples are in place. Until then its voices wait. */
  filled = false;
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  readonly #converter: RateConverter;

  /** Takes the shape of `pcm`, and leaves allotting and filling to the caller. */
  constructor(converter: RateConverter, pcm: StoredPcm) {
    this.#workspace = converter.workspace;
    this.#playheads = converter.playheads;
    this.#converter = converter;
    this.sampleRate = pcm.sampleRate;
    this.channels = pcm.channels.length;
    this.samples = new Samples(converter.workspace, converter.unpacked, pcm);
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
      const first = inOnePiece
        ? this.samples.floatsAt(channel, frame - margin, span + 2 * margin + 1)
        : this.#gather(slot, channel, frame - margin, span + 2 * margin + 1);
      converter.convert(first + margin, row + channel * ROW + lead);
    }

    const last = high + playheads.isStem[slot] * margin;
    const ends = loopEnd === 0 && frame + span >= last;
    if (ends) converter.silenceFrom(row, this.channels, lead + converter.framesWithin(last - frame));
    converter.advance(slot);
    playheads.samples[slot] = this.samples;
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
    const clip = this;
    const { sampleRate, samples } = clip;
    return {
      sampleRate,
      channels: Array.from({ length: clip.channels }, (_, channel) => ({
        length: samples.frames,
        slice: (start, end) => samples.slice(channel, start, end),
      })),
      release,
      get filled(): boolean {
        return clip.filled;
      },
    };
  }

  /** Lays `count` frames in a row as the voice hears them: round the loop, and silent outside the region. Returns where. */
  #gather(slot: number, channel: number, start: number, count: number): number {
    const { gathered } = this.#converter;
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
      if (inside) kernels.copy(this.samples.floatsAt(channel, frame, length), gathered + done, length);
      else kernels.clear(gathered + done, length);
      done += length;
    }
    return gathered;
  }
}
