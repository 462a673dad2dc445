import { FRAMES, ROW } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { Clip } from "../../sources/clip.ts";
import type { Voices } from "../voices.ts";

/** About 85 ms at 48 kHz: a power of two. */
const BLOCKS = 32;
const WINDOW = BLOCKS * FRAMES;
/** Of a sound that is read at a high pitch. */
const MOST_FRAMES = 8 * WINDOW;

/** The latest sound of each rendered voice, before its filters. A loaded sound with no effects has that in its own samples, and so costs nothing. */
export class SourceHistory {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  // By strip.
  readonly #address: Int32Array;
  readonly #channels: Uint8Array;
  readonly #owner: Int32Array;
  /** The blocks that have been noted. It goes round, but stays at `BLOCKS` or more. */
  readonly #count: Uint8Array;

  constructor(workspace: Workspace, voices: Voices) {
    const { strips } = voices.director.strips.tracks;
    this.#workspace = workspace;
    this.#voices = voices;
    this.#address = new Int32Array(strips);
    this.#channels = new Uint8Array(strips);
    this.#owner = new Int32Array(strips).fill(-1);
    this.#count = new Uint8Array(strips);
  }

  /** Takes the rows that a voice's source and effects have just filled. */
  note(slot: number, row: number, hasEffects: boolean): void {
    const { sources, director } = this.#voices;
    if (!hasEffects && sources[slot]?.source instanceof Clip) return;
    const { memory, kernels } = this.#workspace;
    const channels = director.width;
    const strip = director.strips.of[slot];
    if (this.#channels[strip] < channels[slot]) {
      if (this.#channels[strip] > 0) memory.free(this.#address[strip], this.#channels[strip] * WINDOW);
      this.#address[strip] = memory.allot(channels[slot] * WINDOW);
      this.#channels[strip] = channels[slot];
      this.#count[strip] = 0;
    }
    const count = this.#owner[strip] === this.#ownerOf(slot) ? this.#count[strip] : 0;
    for (let channel = 0; channel < channels[slot]; channel++) {
      kernels.copy(row + channel * ROW, this.#address[strip] + channel * WINDOW + (count % BLOCKS) * FRAMES, FRAMES);
    }
    this.#owner[strip] = this.#ownerOf(slot);
    this.#count[strip] = count + 1 === 2 * BLOCKS ? BLOCKS : count + 1;
  }

  /** A copy by channel, and the source's frames for each of the mixer's. It is empty if nothing is known. */
  read(slot: number, hasEffects: boolean): { samples: Float32Array[]; step: number; areFaded: boolean } {
    const { sources, director } = this.#voices;
    const { floats } = this.#workspace.memory;
    const source = sources[slot]?.source;
    const strip = director.strips.of[slot];
    const count = this.#owner[strip] === this.#ownerOf(slot) ? this.#count[strip] : 0;
    if (source instanceof Clip && !(hasEffects && count > 0)) return this.#readClip(slot, source);
    const samples = Array.from({ length: count > 0 ? director.width[slot] : 0 }, (_, channel) => {
      const first = this.#address[strip] + channel * WINDOW;
      const newest = first + (count % BLOCKS) * FRAMES;
      const copy = new Float32Array(Math.min(BLOCKS, count) * FRAMES);
      if (count >= BLOCKS) copy.set(floats.subarray(newest, first + WINDOW));
      copy.set(floats.subarray(first, newest), copy.length - (newest - first));
      return copy;
    });
    return { samples, step: 1, areFaded: true };
  }

  /** What lies behind the playhead, and ahead of it for a voice that has only just begun. */
  #readClip(slot: number, clip: Clip): ReturnType<SourceHistory["read"]> {
    const { frame, step: steps, first, end, loopStart, loopEnd, wrapped } = this.#voices.playheads;
    const step = steps[slot] || 1;
    const high = loopEnd[slot] || end[slot];
    const low = wrapped[slot] ? loopStart[slot] : first[slot];
    const frames = Math.min(MOST_FRAMES, Math.ceil(WINDOW * step), loopEnd[slot] ? Infinity : high - low);
    const back = frame[slot] - frames;
    const start = wrapped[slot]
      ? high - ((((high - back) % (high - low)) + high - low) % (high - low) || high - low)
      : Math.max(low, Math.min(back, high - frames));
    const samples = Array.from({ length: clip.filled ? clip.channels : 0 }, (_, channel) => {
      const copy = new Float32Array(frames);
      for (let done = 0, from = start; done < frames; done += high - from, from = loopStart[slot]) {
        copy.set(clip.samples.slice(channel, from, Math.min(high, from + frames - done)), done);
      }
      return copy;
    });
    return { samples, step, areFaded: false };
  }

  #ownerOf(slot: number): number {
    return (this.#voices.director.params.tenancy[slot] << 14) | slot;
  }
}
