// How each codec lays out its header packets in Ogg.

import { hasText } from "./byte-source.ts";
import { FlacFrameDecoder } from "./flac-frames.ts";
import { type FlacStreamInfo, parseFrameHeader, parseStreamInfo } from "./flac-headers.ts";
import { opusFormat, parseOpusHead } from "./opus.ts";
import { DAMAGED_PACKET, type PacketFormat, silence } from "./packet-codec.ts";
import { vorbisFormat } from "./vorbis.ts";

export interface OggMapping {
  /** How a stream's first packet starts. */
  magic: string;
  /** Tells the headers that follow the first from the audio that follows them. */
  isHeader(packet: Uint8Array): boolean;
  /** The Vorbis comment block, if this header holds it. */
  commentsIn(header: Uint8Array): Uint8Array | undefined;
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
    format: (first) => opusFormat(parseOpusHead(first)),
  },
  {
    // RFC 9639, section 10.1: the first packet ends with STREAMINFO, and each later header is one metadata block.
    magic: "\x7fFLAC",
    isHeader: (packet) => packet[0] !== 0xff,
    commentsIn: (header) => ((header[0] & 0x7f) === FLAC_COMMENT_BLOCK ? header.subarray(4) : undefined),
    format: (first) => flacFormat(parseStreamInfo(first.subarray(FLAC_STREAM_INFO_OFFSET))),
  },
];

const OTHER_STREAMS: readonly (readonly [magic: string, name: string])[] = [
  ["Speex   ", "Speex"],
  ["CELT    ", "CELT"],
  ["PCM     ", "OggPCM"],
  ["fLaC", "FLAC in the layout from before version 1.1.1"],
  ["\x80theora", "Theora video"],
  ["OVP80", "VP8 video"],
];

export function mappingOf(firstPacket: Uint8Array): OggMapping | undefined {
  return MAPPINGS.find(({ magic }) => hasText(firstPacket, 0, magic));
}

/** The name of a stream that has no mapping, if it is a well-known one. */
export function nameOfOther(firstPacket: Uint8Array): string | undefined {
  return OTHER_STREAMS.find(([magic]) => hasText(firstPacket, 0, magic))?.[1];
}

function flacFormat(info: FlacStreamInfo): PacketFormat {
  const framesIn = (packet: Uint8Array) => parseFrameHeader(packet, 0, info)?.blockFrames ?? 0;
  return {
    sampleRate: info.sampleRate,
    channels: info.channels,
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
          return silence(info.channels, framesIn(packet));
        },
        async reset() {},
        close() {},
      };
    },
  };
}
