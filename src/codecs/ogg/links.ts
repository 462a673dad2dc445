// An Ogg file is a chain of links, nearly always one. A link may multiplex streams, and its first audio stream plays.

import { createBlock } from "../../dsp/blocks.ts";
import { hasText } from "../byte-source.ts";
import type { ByteSource, PacketFormat } from "../codec.ts";
import { DAMAGED_PACKET, damaged, unsupported } from "../errors.ts";
import { FlacFrameDecoder } from "../flac/frames.ts";
import { type FlacStreamInfo, flacSpeakers, parseFrameHeader, parseStreamInfo } from "../flac/headers.ts";
import { opusHeadFormat } from "../packets/opus.ts";
import { vorbisFormat } from "../packets/vorbis.ts";
import type { Speaker } from "../speakers.ts";
import { parseComments, type Tag, type Timing, timingFromTags } from "../tags.ts";
import { bisectPages, lastPage, type OggPage, packetsIn, pagesIn } from "./pages.ts";

export interface OggLink {
  format: PacketFormat;
  timing: Timing;
  speakers: Speaker[] | undefined;
  /** The page on which the headers end. Audio may begin on it. */
  audioOffset: number;
  /** The granule at which the first packet's output starts. It is not 0 in a stream cut from a longer one. */
  origin: number;
  /** Whether a pre-roll makes a seek exact, to judge by the first page of audio. */
  settles: boolean;
  offset: number;
  end: number;
  serial: number;
  /** The granules of the sound's first frame, and of the frame after its last. */
  startGranule: number;
  endGranule: number;
  /** The last page with a granule, which may stop short of what its packets hold. */
  finalPageOffset: number;
}

/** The link that starts at `offset`. `tail` is the last page of the range in which to look for its end. */
export async function readLink(source: ByteSource, offset: number, tail: OggPage | undefined): Promise<OggLink> {
  const { serials, serial, mapping } = await chooseStream(source, offset);
  const start = await readStart(source, serial, offset, mapping);

  // Serial numbers are unique in a file, so a page with another belongs to a later link.
  const inLink = (page: OggPage) => serials.has(page.serial);
  const search = { wanted: () => true, isBefore: inLink };
  const last = tail && !inLink(tail) ? await bisectPages(source, start.audioOffset, tail.offset, search) : tail;
  const end = last && (last !== tail || tail.last) ? last.end : source.size;

  const placed = (page: OggPage) => page.serial === serial && page.granule !== undefined;
  const final = last && placed(last) ? last : await lastPage(source, start.audioOffset, end, placed);
  const startGranule = Math.max(0, start.origin + start.format.preSkipFrames);
  const endGranule = Math.max(startGranule, final?.granule ?? 0);
  return { ...start, offset, end, serial, startGranule, endGranule, finalPageOffset: final?.offset ?? end };
}

/** The first pages of all of a link's streams come together, at its start. */
async function chooseStream(source: ByteSource, offset: number) {
  const serials = new Set<number>();
  let chosen: { serial: number; mapping: OggMapping } | undefined;
  let other: string | undefined;
  for await (const page of pagesIn(source, offset, source.size)) {
    if (!page.first) break;
    serials.add(page.serial);
    const mapping = MAPPINGS.find(({ magic }) => hasText(page.body, 0, magic));
    if (mapping) chosen ??= { serial: page.serial, mapping };
    else other ??= OTHER_STREAMS.find(([magic]) => hasText(page.body, 0, magic))?.[1];
  }
  if (chosen) return { serials, ...chosen };
  if (serials.size === 0) throw damaged("the first page of the Ogg stream is damaged or missing");
  throw unsupported(`the Ogg file holds ${other ?? "an unknown codec"}; only Vorbis, Opus and FLAC are supported`);
}

/** Reads the headers, and then counts the audio up to the first granule to learn where the stream starts. */
async function readStart(source: ByteSource, serial: number, offset: number, mapping: OggMapping) {
  let [first, last, comments, previous]: (Uint8Array | undefined)[] = [];
  let format: PacketFormat | undefined;
  let audioOffset = offset;
  let origin = 0;
  let frames = 0;
  let settles = true;
  for await (const { page, packets } of packetsIn(source, serial, offset, source.size)) {
    for (const packet of packets) {
      if (!first || !last || (!format && mapping.isHeader(packet))) {
        if (first) comments ??= mapping.commentsIn(packet);
        first ??= packet;
        last = packet;
        audioOffset = page.offset;
        continue;
      }
      format ??= mapping.format(first, last);
      if (!format.isAudio(packet)) continue;
      frames += format.framesIn(packet, previous);
      settles &&= !format.neverSettles?.(packet);
      previous = packet;
    }
    if (!previous || page.granule === undefined) continue;
    // A granule that falls short trims the start, unless the stream ends on this page: then it trims the end.
    origin = page.last ? Math.max(0, page.granule - frames) : page.granule - frames;
    break;
  }
  if (!first || !last) throw damaged("the Ogg stream's headers are missing");
  format ??= mapping.format(first, last);
  const tags = comments ? parseComments(comments) : [];
  const timing = timingFromTags(tags, format.sampleRate);
  return { format, timing, speakers: mapping.speakersIn?.(tags), audioOffset, origin, settles };
}

interface OggMapping {
  /** How a stream's first packet starts. */
  magic: string;
  /** Tells the headers that follow the first from the audio that follows them. */
  isHeader(packet: Uint8Array): boolean;
  /** The Vorbis comment block, if this header holds it. */
  commentsIn(header: Uint8Array): Uint8Array | undefined;
  speakersIn?(tags: Tag[]): Speaker[];
  format(first: Uint8Array, last: Uint8Array): PacketFormat;
}

const FLAC_STREAM_INFO_OFFSET = 17;
const FLAC_COMMENT_BLOCK = 4;

const MAPPINGS: readonly OggMapping[] = [
  {
    magic: "\x01vorbis",
    isHeader: (packet) => hasText(packet, 1, "vorbis") && (packet[0] & 1) === 1,
    commentsIn: (header) => (header[0] === 3 ? header.subarray(7) : undefined),
    format: vorbisFormat,
  },
  {
    magic: "OpusHead",
    isHeader: (packet) => hasText(packet, 0, "OpusTags"),
    commentsIn: (header) => header.subarray(8),
    format: opusHeadFormat,
  },
  {
    // RFC 9639, section 10.1: the first packet ends with STREAMINFO, and each later header is one metadata block.
    magic: "\x7fFLAC",
    isHeader: (packet) => packet[0] !== 0xff,
    commentsIn: (header) => ((header[0] & 0x7f) === FLAC_COMMENT_BLOCK ? header.subarray(4) : undefined),
    speakersIn: flacSpeakers,
    format: (first) => flacFormat(parseStreamInfo(first.subarray(FLAC_STREAM_INFO_OFFSET))),
  },
];

/** Well-known streams that have no mapping. */
const OTHER_STREAMS: readonly (readonly [magic: string, name: string])[] = [
  ["Speex   ", "Speex"],
  ["CELT    ", "CELT"],
  ["PCM     ", "OggPCM"],
  ["fLaC", "FLAC in the layout from before version 1.1.1"],
  ["\x80theora", "Theora video"],
  ["OVP80", "VP8 video"],
];

function flacFormat(info: FlacStreamInfo): PacketFormat {
  const framesIn = (packet: Uint8Array) => parseFrameHeader(packet, info)?.blockFrames ?? 0;
  return {
    sampleRate: info.sampleRate,
    channels: info.channels,
    bits: info.bitsPerSample,
    preSkipFrames: 0,
    preRollFrames: 0,
    overlaps: false,
    isAudio: (packet) => packet[0] === 0xff,
    framesIn,
    async open(context) {
      const frames = new FlacFrameDecoder(info);
      return {
        async decode(packet) {
          const block = frames.decode(packet);
          if (typeof block !== "string") return block.channels;
          context.warn(DAMAGED_PACKET);
          return createBlock(info.channels, framesIn(packet));
        },
        async reset() {},
        close() {},
      };
    },
  };
}
