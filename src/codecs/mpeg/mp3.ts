// MPEG audio, layers I to III. Frames are found, counted and trimmed here, and mpg123 is given only whole ones.

import { createBlock } from "../../dsp/blocks.ts";
import { BitReader } from "../bit-reader.ts";
import { buffered, joinBytes, PIECE_BYTES } from "../byte-source.ts";
import type { Codec, CodecContext, PacketDecoder, PacketFormat } from "../codec.ts";
import { DAMAGED_PACKET, damaged, unsupported } from "../errors.ts";
import { PacketIndex, type PacketScan } from "../packets/packet-index.ts";
import { type Extent, PieceDecoder } from "../packets/piece-decoder.ts";
import { libraryCoding } from "../packets/track-coding.ts";
import { endOfAudio } from "../tags.ts";
import {
  freeFormatSize,
  HIGHEST_BIT_RATE_CODE,
  type InfoTag,
  type MpegHeader,
  parseInfoTag,
  parseMpegHeader,
} from "./mp3-headers.ts";
import { findChain, scanSyncFrames } from "./sync-frames.ts";

/** The delay of the decoder's filter bank, which a LAME tag does not count. */
const DECODER_DELAY_FRAMES = 529;
/**
 * A frame's data may begin 511 bytes earlier, or 255 in MPEG-2, and the smallest frames bring only 58 or 3 bytes each.
 * Two more frames fill the filter bank.
 */
const PRE_ROLL_PACKETS = { mpeg1: 9 + 2, mpeg2: 85 + 2 };

type FirstHeader = MpegHeader & { offset: number };

export const mp3: Codec = {
  name: "MP3",
  detect: (head) => findFirstHeader(head) !== undefined,
  async open(source, context) {
    const end = await endOfAudio(source);
    const file = buffered(source);
    const first = findFirstHeader(await file.read(0, Math.min(PIECE_BYTES, end)));
    if (!first) throw damaged("it holds no whole MP3 frame");
    const tag = parseInfoTag(await file.read(first.offset, first.size), first);
    const start = first.offset + (tag ? first.size : 0);

    const freeFormatBytes = first.freeFormat ? first.size - first.paddingBytes : 0;
    const parse = (bytes: Uint8Array, at: number) => parseMpegHeader(bytes, at, freeFormatBytes);
    const scan = scanSyncFrames(file, { start, end, signature: first.signature, parse }, context);
    const index = new PacketIndex(file, first.freeFormat ? withLookAhead(scan) : scan);
    const extent = await findExtent(index, tag, first, end);
    const audio = await libraryCoding(mpegFormat(first, freeFormatBytes)).start(index, context);
    return new PieceDecoder(audio, extent, context);
  },
};

function findFirstHeader(bytes: Uint8Array): FirstHeader | undefined {
  const standard = findChain(bytes, parseMpegHeader);
  for (let offset = 0; offset < (standard?.offset ?? bytes.length); offset++) {
    const size = freeFormatSize(bytes, offset);
    const header = size > 0 && parseMpegHeader(bytes, offset, size);
    if (header) return { ...header, offset };
  }
  return standard;
}

function withLookAhead(scan: PacketScan): PacketScan {
  return async function* (restartAt) {
    for await (const packet of scan(restartAt)) yield { ...packet, size: packet.size + LOOK_AHEAD_BYTES };
  };
}

async function findExtent(
  index: PacketIndex,
  tag: InfoTag | undefined,
  first: FirstHeader,
  end: number,
): Promise<Extent> {
  const delayFrames = tag?.gapless ? tag.gapless.delay + DECODER_DELAY_FRAMES : 0;
  // Files that were joined end to end keep the tag of the first, which must not silence the rest.
  const outgrown = tag && tag.bytes > 0 && end - first.offset > tag.bytes * 1.05 + 2 * first.size;
  const stated = (tag?.packets ?? 0) * first.frames;
  const stored = stated === 0 || outgrown ? (await index.measure()).frames : stated;
  const gapless = stored === stated ? tag?.gapless : undefined;
  const paddingFrames = Math.max(0, (gapless?.padding ?? 0) - DECODER_DELAY_FRAMES);
  return { delayFrames, frames: stored - delayFrames - paddingFrames, exact: gapless !== undefined };
}

function mpegFormat(first: MpegHeader, freeFormatBytes: number): PacketFormat {
  return {
    sampleRate: first.sampleRate,
    channels: first.channels,
    preSkipFrames: 0,
    preRollFrames: PRE_ROLL_PACKETS[first.mpeg1 ? "mpeg1" : "mpeg2"] * first.frames,
    overlaps: false,
    isAudio: () => true,
    framesIn: () => first.frames,
    open: (context) => openMpg123(first, freeFormatBytes, context),
  };
}

async function openMpg123(first: MpegHeader, freeFormatBytes: number, context: CodecContext): Promise<PacketDecoder> {
  const { MPEGDecoder } = await context.libraries.mp3();
  const library = new MPEGDecoder({ enableGapless: false });
  await library.ready;
  const rewrite = freeFormatRewriter(freeFormatBytes);
  let fresh = true;
  return {
    async decode(packet) {
      fresh = false;
      const header = first.freeFormat && parseMpegHeader(packet, 0, freeFormatBytes);
      const { channelData, samplesDecoded } = library.decode(header ? rewrite(packet, header) : packet);
      // The library always gives two channels.
      if (samplesDecoded === first.frames) return channelData.slice(0, first.channels);
      context.warn(DAMAGED_PACKET);
      return createBlock(first.channels, first.frames);
    },
    async reset() {
      if (!fresh) await library.reset();
      fresh = true;
    },
    close: () => library.free(),
  };
}

/** How much of the next frame must follow a packet: a header, a checksum and the start of the side information. */
const LOOK_AHEAD_BYTES = 8;
const RESERVOIR_BYTES = 511;

/**
 * The library is built in a way that cannot find the size of a free-format frame, so each is rewritten at the highest
 * standard bit rate. The filler goes before the bytes that the next frame reaches back for, and the audio is unchanged.
 */
function freeFormatRewriter(freeFormatBytes: number): (packet: Uint8Array, header: MpegHeader) => Uint8Array {
  // The latest main data, without headers and side information.
  let reservoir: Uint8Array = new Uint8Array(RESERVOIR_BYTES);
  return (packet, header) => {
    const standardHeader = Uint8Array.of(packet[0], packet[1], packet[2] | (HIGHEST_BIT_RATE_CODE << 4), packet[3]);
    const frame = new Uint8Array(parseMpegHeader(standardHeader, 0)?.size ?? 0);
    if (frame.length < header.size) {
      const limit = header.mpeg1 ? 320 : 160;
      throw unsupported(`free-format MP3 above ${limit} kbit/s is not supported`);
    }
    frame.set(packet.subarray(0, header.size));
    frame.set(standardHeader);

    const mainData = packet.subarray(header.sideInfoStart + header.sideInfoBytes, header.size);
    reservoir = joinBytes([reservoir, mainData]).subarray(-RESERVOIR_BYTES);
    const next = parseMpegHeader(packet, header.size, freeFormatBytes);
    const reach = next ? new BitReader(packet, header.size + next.sideInfoStart).unsigned(next.mpeg1 ? 9 : 8) : 0;
    frame.set(reservoir.subarray(RESERVOIR_BYTES - reach), frame.length - reach);
    return frame;
  };
}
