import { ADPCM_FRAMES, ADPCM_WORDS, PAGE_FRAMES, PAGE_WORDS } from "../kernels/layout.ts";
import { wordsFor } from "../kernels/storage.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { STORAGES, type StoredPcm } from "../protocol/pcm.ts";

const FLOAT32 = STORAGES.indexOf("float32");
const INT16 = STORAGES.indexOf("int16");

/** What unpacking may write beyond the frames that are asked for: a block before them, and four after. */
export const UNPACKING_SLACK = 5 * ADPCM_FRAMES;

/** A sound's samples in kernel memory, one channel after another. It hides which form they are held in. */
export class Samples {
  readonly channels: number;
  readonly frames: number;
  readonly channelWords: number;
  /** `NONE` while they have no memory. */
  address: number = NONE;
  readonly #form: number;
  readonly #workspace: Workspace;
  readonly #unpacked: number;

  /** `unpacked` is the address of room for the longest read, which all sounds share. */
  constructor(workspace: Workspace, unpacked: number, { storage, frames, channels }: StoredPcm) {
    this.channels = channels.length;
    this.frames = frames;
    this.channelWords = wordsFor(storage, frames);
    this.#form = STORAGES.indexOf(storage);
    this.#workspace = workspace;
    this.#unpacked = unpacked;
  }

  get words(): number {
    return this.channels * this.channelWords;
  }

  /** The address at which some frames lie as floats, until any sound is next read. */
  floatsAt(channel: number, first: number, count: number): number {
    const address = this.address + channel * this.channelWords;
    if (this.#form === FLOAT32) return address + first;
    const { kernels } = this.#workspace;
    if (this.#form !== INT16) {
      const skipped = first % ADPCM_FRAMES;
      kernels.unpackAdpcm(address + ((first / ADPCM_FRAMES) | 0) * ADPCM_WORDS, this.#unpacked, skipped + count);
      return this.#unpacked + skipped;
    }
    for (let frame = first, length = 0; frame < first + count; frame += length) {
      length = Math.min(first + count - frame, PAGE_FRAMES - (frame % PAGE_FRAMES));
      const page = address + ((frame / PAGE_FRAMES) | 0) * PAGE_WORDS;
      kernels.unpackInt16(page, frame % PAGE_FRAMES, this.#unpacked + frame - first, length);
    }
    return this.#unpacked;
  }

  /** The page of integers that holds all of some frames, or `NONE`. */
  pageWith(channel: number, first: number, count: number): number {
    if (this.#form !== INT16 || (first % PAGE_FRAMES) + count > PAGE_FRAMES) return NONE;
    return this.address + channel * this.channelWords + ((first / PAGE_FRAMES) | 0) * PAGE_WORDS;
  }

  /** A copy of any length, which ends with the sound at the latest. */
  slice(channel: number, start = 0, end = this.frames): Float32Array {
    const copy = new Float32Array(Math.max(0, Math.min(end, this.frames) - start));
    for (let done = 0; done < copy.length; done += PAGE_FRAMES) {
      const count = Math.min(PAGE_FRAMES, copy.length - done);
      const address = this.floatsAt(channel, start + done, count);
      copy.set(this.#workspace.memory.floats.subarray(address, address + count), done);
    }
    return copy;
  }
}
