// MPEG audio, layers I to III. Frames are found, counted and trimmed here, and minimp3 is given only whole ones.

import { PIECE_BYTES } from "../byte-source.ts";
import type { Codec, PacketFormat } from "../codec.ts";
import { damaged } from "../errors.ts";
import { PacketIndex } from "../packets/packet-index.ts";
import type { Extent } from "../packets/piece-decoder.ts";
import { openTrack } from "../packets/track.ts";
import { endOfAudio } from "../tags.ts";
import { openMinimp3 } from "./minimp3.ts";
import { freeFormatSize, type InfoTag, type MpegHeader, parseInfoTag, parseMpegHeader } from "./mp3-headers.ts";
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
  async open(file, context) {
    const end = await endOfAudio(file);
    const first = findFirstHeader(await file.read(0, Math.min(PIECE_BYTES, end)));
    if (!first) throw damaged("it holds no whole MP3 frame");
    const tag = parseInfoTag(await file.read(first.offset, first.size), first);
    const start = first.offset + (tag ? first.size : 0);

    const freeFormatBytes = first.freeFormat ? first.size - first.paddingBytes : 0;
    const parse = (bytes: Uint8Array, at: number) => parseMpegHeader(bytes, at, freeFormatBytes);
    const scan = scanSyncFrames(file, { start, end, signature: first.signature, parse }, context);
    const index = new PacketIndex(file, scan);
    // Files that were joined end to end keep the tag of the first, which must not silence the rest.
    const isJoined = !!tag?.bytes && !(await scan(first.offset + tag.bytes + first.size).next()).done;
    const extent = await findExtent(index, tag, first, isJoined);
    return openTrack(mpegFormat(first, freeFormatBytes), index, extent, [], context);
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

async function findExtent(
  index: PacketIndex,
  tag: InfoTag | undefined,
  first: FirstHeader,
  isJoined: boolean,
): Promise<Extent> {
  const delayFrames = tag?.gapless ? tag.gapless.delay + DECODER_DELAY_FRAMES : 0;
  const stated = (tag?.packets ?? 0) * first.frames;
  const stored = stated === 0 || isJoined ? (await index.measure()).frames : stated;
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
    open: (context) => openMinimp3(first, freeFormatBytes, context),
  };
}
