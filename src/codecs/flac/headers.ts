// The fixed-layout parts of FLAC (RFC 9639): STREAMINFO, frame headers and their checksums.

import { BitReader } from "../bit-reader.ts";
import { damaged } from "../errors.ts";
import { type Speaker, speakersOfMask } from "../speakers.ts";
import type { Tag } from "../tags.ts";

export const STREAM_INFO_BYTES = 34;

export interface FlacStreamInfo {
  sampleRate: number;
  channels: number;
  bitsPerSample: number;
  /** 0 where the encoder could not go back to fill it in. */
  frames: number;
  minBlockFrames: number;
  maxBlockFrames: number;
}

export type StereoCoding = "independent" | "left-side" | "side-right" | "mid-side";

interface FlacFrameHeader {
  firstFrame: number;
  blockFrames: number;
  stereo: StereoCoding;
  /** The offset of the first subframe. */
  end: number;
}

/** Parses the body of a STREAMINFO block, without its four-byte block header. */
export function parseStreamInfo(body: Uint8Array): FlacStreamInfo {
  const bits = new BitReader(body);
  const minBlockFrames = bits.unsigned(16);
  const maxBlockFrames = bits.unsigned(16);
  bits.position += 48; // The smallest and largest frame in bytes, which are optional.
  const sampleRate = bits.unsigned(20);
  const channels = bits.unsigned(3) + 1;
  const bitsPerSample = bits.unsigned(5) + 1;
  const frames = bits.unsigned(36);
  if (body.length < STREAM_INFO_BYTES || sampleRate === 0 || bitsPerSample < 4) {
    throw damaged("its FLAC stream information is damaged");
  }
  return { sampleRate, channels, bitsPerSample, frames, minBlockFrames, maxBlockFrames };
}

/** Those of the tag that overrides the usual ones (RFC 9639, section 8.6.2). */
export function flacSpeakers(tags: readonly Tag[]): Speaker[] {
  return speakersOfMask(Number(tags.find(([name]) => /^waveformatextensible_channel_mask$/i.test(name))?.[1]));
}

const SAMPLE_RATES = [0, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000];
const BIT_DEPTHS = [0, 8, 12, -1, 16, 20, 24, 32];
const STEREO_CODINGS: StereoCoding[] = ["left-side", "side-right", "mid-side"];

/** The header that `bytes` start with, if one is there that passes its checksum and agrees with the stream's format. */
export function parseFrameHeader(bytes: Uint8Array, info: FlacStreamInfo): FlacFrameHeader | undefined {
  if (bytes[0] !== 0xff || (bytes[1] & 0xfe) !== 0xf8) return undefined;
  const bits = new BitReader(bytes, 2);
  const sizeCode = bits.unsigned(4);
  const rateCode = bits.unsigned(4);
  const channelCode = bits.unsigned(4);
  const bitsPerSample = BIT_DEPTHS[bits.unsigned(3)] || info.bitsPerSample;
  const reserved = bits.unsigned(1);
  const number = readCodedNumber(bits);
  const blockFrames = readBlockFrames(bits, sizeCode);
  const sampleRate = readSampleRate(bits, rateCode) || info.sampleRate;
  const end = bits.position / 8 + 1;

  const channels = channelCode < 8 ? channelCode + 1 : 2;
  if (reserved || sizeCode === 0 || channelCode > 10 || number < 0 || end > bytes.length) return undefined;
  if (channels !== info.channels || bitsPerSample !== info.bitsPerSample) return undefined;
  if (sampleRate !== info.sampleRate || crc8(bytes, end) !== 0) return undefined;

  // Encoders from before the variable-size flag existed show it only by a range of sizes in STREAMINFO.
  const countsSamples = (bytes[1] & 1) === 1 || info.minBlockFrames !== info.maxBlockFrames;
  const firstFrame = countsSamples ? number : number * Math.max(info.maxBlockFrames, blockFrames);
  return { firstFrame, blockFrames, stereo: STEREO_CODINGS[channelCode - 8] ?? "independent", end };
}

/** UTF-8, stretched to 36 bits. Negative if malformed. */
function readCodedNumber(bits: BitReader): number {
  const lead = bits.unsigned(8);
  const length = Math.clz32(~(lead << 24));
  if (length === 1 || length === 8) return -1;
  let number = lead & (0x7f >> length);
  for (let i = 1; i < length; i++) {
    if (bits.unsigned(2) !== 0b10) number = Number.NEGATIVE_INFINITY;
    number = number * 64 + bits.unsigned(6);
  }
  return number;
}

function readBlockFrames(bits: BitReader, code: number): number {
  if (code === 1) return 192;
  if (code === 6) return bits.unsigned(8) + 1;
  if (code === 7) return bits.unsigned(16) + 1;
  return code < 6 ? 144 << code : 1 << code;
}

/** 0 stands for the stream's rate, and -1 for a forbidden code. */
function readSampleRate(bits: BitReader, code: number): number {
  if (code === 12) return bits.unsigned(8) * 1000;
  if (code === 13) return bits.unsigned(16);
  if (code === 14) return bits.unsigned(16) * 10;
  return SAMPLE_RATES[code] ?? -1;
}

/** A checksum that is 0 over bytes that end with their own. */
function checksum(width: number, polynomial: number): (bytes: Uint8Array, end: number) => number {
  const mask = (1 << width) - 1;
  const table = Uint16Array.from({ length: 256 }, (_, byte) => {
    let crc = byte << (width - 8);
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc >> (width - 1) ? polynomial : 0)) & mask;
    return crc;
  });
  return (bytes, end) => {
    let crc = 0;
    for (let i = 0; i < end; i++) crc = ((crc << 8) & mask) ^ table[(crc >> (width - 8)) ^ bytes[i]];
    return crc;
  };
}

const crc8 = checksum(8, 0x07);
export const crc16 = checksum(16, 0x8005);
