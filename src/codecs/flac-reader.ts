import { joinBytes, PIECE_BYTES } from "./byte-source.ts";
import type { ByteSource } from "./codec.ts";
import { type FlacBlock, FlacFrameDecoder } from "./flac-frames.ts";
import { type FlacStreamInfo, LONGEST_FRAME_HEADER_BYTES } from "./flac-headers.ts";

/** A block with offsets in the file. */
export interface FoundBlock extends FlacBlock {
  start: number;
  endFrame: number;
}

/** Twice the largest frame that is stored uncompressed: 65,535 samples of 32 bits in 8 channels. */
const MAX_FRAME_BYTES = 2 ** 22;

/** Finds frames in a native FLAC file. Nothing states a frame's size, so each is found by decoding it. */
export class FlacReader {
  readonly #file: ByteSource;
  readonly #decoder: FlacFrameDecoder;
  #window: Uint8Array = new Uint8Array(0);
  #windowStart = 0;

  constructor(file: ByteSource, info: FlacStreamInfo) {
    this.#file = file;
    this.#decoder = new FlacFrameDecoder(info);
  }

  /** The first intact frame that starts at `from` or later, and before `limit`. Its audio lasts until the next call. */
  async blockFrom(from: number, limit = this.#file.size): Promise<FoundBlock | undefined> {
    let start = from;
    let wanted = LONGEST_FRAME_HEADER_BYTES;
    while (start < Math.min(limit, this.#file.size)) {
      const bytes = await this.#bytesFrom(start, wanted);
      const block = this.#decoder.decode(bytes);
      if (typeof block === "object") {
        return { ...block, start, end: start + block.end, endFrame: block.firstFrame + block.channels[0].length };
      }
      if (block === "cut" && bytes.length >= wanted && bytes.length < MAX_FRAME_BYTES) {
        wanted = bytes.length * 2;
      } else {
        wanted = LONGEST_FRAME_HEADER_BYTES;
        start += nextSyncCode(bytes);
      }
    }
    return undefined;
  }

  async startsFrame(offset: number): Promise<boolean> {
    return (await this.#bytesFrom(offset, 1))[0] === 0xff;
  }

  /** At least `wanted` bytes, unless the file ends first. Reading on fetches no byte twice. */
  async #bytesFrom(offset: number, wanted: number): Promise<Uint8Array> {
    const held = this.#window.subarray(offset < this.#windowStart ? this.#window.length : offset - this.#windowStart);
    const end = offset + held.length;
    if (held.length >= wanted || end >= this.#file.size) return held;
    this.#window = joinBytes([held, await this.#file.read(end, Math.max(wanted - held.length, PIECE_BYTES))]);
    this.#windowStart = offset;
    return this.#window;
  }
}

/** Where another frame may start. The last byte always may, since its sync code could go on beyond it. */
function nextSyncCode(bytes: Uint8Array): number {
  let at = 1;
  while (at < bytes.length - 1 && !(bytes[at] === 0xff && (bytes[at + 1] & 0xfe) === 0xf8)) at++;
  return at;
}
