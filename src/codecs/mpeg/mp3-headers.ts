// The frame header of MPEG-1, 2 and 2.5 audio (ISO/IEC 11172-3 and 13818-3), and the tags that encoders put in a
// silent first frame.

import { Fields, hasText, textAt } from "../byte-source.ts";
import type { SyncHeader } from "./sync-frames.ts";

export interface MpegHeader extends SyncHeader {
  mpeg1: boolean;
  layer: number;
  sampleRate: number;
  channels: number;
  /** Whether the header names no bit rate, so that only the distance to the next one tells the frame's size. */
  freeFormat: boolean;
  paddingBytes: number;
  /** From the start of the frame, for layer III. */
  sideInfoStart: number;
  sideInfoBytes: number;
}

const HIGHEST_BIT_RATE_CODE = 14;
const MPEG1_RATES = [44100, 48000, 32000];
/** By the version bits: MPEG-2.5, reserved, MPEG-2 and MPEG-1. */
const RATE_DIVISORS = [4, 0, 2, 1];
/** By layer and bit rate code. */
const MPEG1_KILOBITS = [
  [0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
  [0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
  [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
];
const MPEG2_KILOBITS = [
  [0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
  [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
/** The longest frame that minimp3 has room for. Only free format can have longer ones. */
export const MAX_PACKET_BYTES = 2304;

/** `freeFormatBytes` is the size of an unpadded frame where the stream is known to be in free format. */
export function parseMpegHeader(bytes: Uint8Array, at: number, freeFormatBytes = 0): MpegHeader | undefined {
  if (at + 4 > bytes.length || bytes[at] !== 0xff || bytes[at + 1] < 0xe0) return undefined;
  const version = (bytes[at + 1] >> 3) & 3;
  const layer = 4 - ((bytes[at + 1] >> 1) & 3);
  const bitRateCode = bytes[at + 2] >> 4;
  const rateCode = (bytes[at + 2] >> 2) & 3;
  const freeFormat = bitRateCode === 0;
  if (version === 1 || layer === 4 || bitRateCode > HIGHEST_BIT_RATE_CODE || rateCode === 3) return undefined;
  if ((freeFormat && freeFormatBytes === 0) || (layer !== 3 && (freeFormat || version === 0))) return undefined;

  const mpeg1 = version === 3;
  const sampleRate = MPEG1_RATES[rateCode] / RATE_DIVISORS[version];
  const channels = bytes[at + 3] >> 6 === 3 ? 1 : 2;
  const frames = layer === 1 ? 384 : layer === 3 && !mpeg1 ? 576 : 1152;
  const kilobits = (mpeg1 ? MPEG1_KILOBITS[layer - 1] : MPEG2_KILOBITS[layer === 1 ? 0 : 1])[bitRateCode];
  const slotBytes = layer === 1 ? 4 : 1;
  const paddingBytes = ((bytes[at + 2] >> 1) & 1) * slotBytes;
  const slots = Math.floor((frames * kilobits * 125) / (sampleRate * slotBytes));
  return {
    size: (freeFormat ? freeFormatBytes : slots * slotBytes) + paddingBytes,
    frames,
    signature: (version << 8) | (layer << 4) | (rateCode << 1) | Number(freeFormat),
    mpeg1,
    layer,
    sampleRate,
    channels,
    freeFormat,
    paddingBytes,
    sideInfoStart: bytes[at + 1] & 1 ? 4 : 6,
    sideInfoBytes: (mpeg1 ? [17, 32] : [9, 17])[channels - 1],
  };
}

/** The size of an unpadded frame, if three evenly spaced free-format headers start here, or else 0. */
export function freeFormatSize(bytes: Uint8Array, at: number): number {
  const first = parseMpegHeader(bytes, at, 1);
  if (!first?.freeFormat) return 0;
  for (let size = first.sideInfoStart + first.sideInfoBytes + 1; size < MAX_PACKET_BYTES; size++) {
    const secondAt = at + size + first.paddingBytes;
    const second = parseMpegHeader(bytes, secondAt, size);
    if (second?.signature !== first.signature) continue;
    if (parseMpegHeader(bytes, secondAt + second.size, size)?.signature === first.signature) return size;
  }
  return 0;
}

export interface InfoTag {
  /** Frames of audio in the stream, and its size. Each is 0 if not stated. */
  packets: number;
  bytes: number;
  /** What the encoder added at each end, in frames. */
  gapless?: { delay: number; padding: number };
}

const VBRI_OFFSET = 36;
/** The sizes of a Xing tag's optional fields: frames, bytes, seek table and quality. */
const XING_FIELD_BYTES = [4, 4, 100, 4];
const LAME_GAPLESS_OFFSET = 21;

/** The Xing, Info or VBRI tag that a first frame may hold in place of audio. */
export function parseInfoTag(frame: Uint8Array, header: MpegHeader): InfoTag | undefined {
  if (header.layer !== 3) return undefined;
  const tag = new Fields(frame);
  if (hasText(frame, VBRI_OFFSET, "VBRI"))
    return { packets: tag.uint32(VBRI_OFFSET + 14), bytes: tag.uint32(VBRI_OFFSET + 10) };

  // LAME makes no room for a checksum before the tag, and other encoders do.
  const start = [4, header.sideInfoStart]
    .map((sideInfoStart) => sideInfoStart + header.sideInfoBytes)
    .find((at) => hasText(frame, at, "Xing") || hasText(frame, at, "Info"));
  if (start === undefined) return undefined;
  const flags = tag.uint32(start + 4);
  let at = start + 8;
  const [packets, bytes] = XING_FIELD_BYTES.map((size, field) => {
    if ((flags & (1 << field)) === 0) return 0;
    at += size;
    return tag.uint32(at - size);
  });
  if (!/^(LAME|Lavc|Lavf|L3\.9)/.test(textAt(frame, at, 4))) return { packets, bytes };
  const fields = tag.uint32(at + LAME_GAPLESS_OFFSET) >>> 8;
  return { packets, bytes, gapless: { delay: fields >> 12, padding: fields & 0xfff } };
}
