import { TuttiError } from "../protocol/errors.ts";
import { BitReader } from "./bit-reader.ts";
import { joinBytes } from "./byte-source.ts";
import { HIGHEST_BIT_RATE_CODE, type MpegHeader, parseMpegHeader } from "./mp3-headers.ts";

/** How much of the next frame must follow a packet: a header, a checksum and the start of the side information. */
export const LOOK_AHEAD_BYTES = 8;
const RESERVOIR_BYTES = 511;

/**
 * The library is built in a way that cannot find the size of a free-format frame, so each is rewritten at the highest
 * standard bit rate. The filler goes before the bytes that the next frame reaches back for, and the audio is unchanged.
 */
export class FreeFormatRewriter {
  readonly #freeFormatBytes: number;
  /** The latest main data, without headers and side information. */
  #reservoir: Uint8Array = new Uint8Array(RESERVOIR_BYTES);

  constructor(freeFormatBytes: number) {
    this.#freeFormatBytes = freeFormatBytes;
  }

  rewrite(packet: Uint8Array, header: MpegHeader): Uint8Array {
    const standardHeader = Uint8Array.of(packet[0], packet[1], packet[2] | (HIGHEST_BIT_RATE_CODE << 4), packet[3]);
    const frame = new Uint8Array(parseMpegHeader(standardHeader, 0)?.size ?? 0);
    if (frame.length < header.size) {
      const limit = header.mpeg1 ? 320 : 160;
      throw new TuttiError("unsupported-format", `free-format MP3 above ${limit} kbit/s is not supported`);
    }
    frame.set(packet.subarray(0, header.size));
    frame.set(standardHeader);

    const mainData = packet.subarray(header.sideInfoStart + header.sideInfoBytes, header.size);
    this.#reservoir = joinBytes([this.#reservoir, mainData]).subarray(-RESERVOIR_BYTES);
    const next = parseMpegHeader(packet, header.size, this.#freeFormatBytes);
    const reach = next ? new BitReader(packet, header.size + next.sideInfoStart).unsigned(next.mpeg1 ? 9 : 8) : 0;
    frame.set(this.#reservoir.subarray(RESERVOIR_BYTES - reach), frame.length - reach);
    return frame;
  }
}
