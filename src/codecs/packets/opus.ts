// Opus packets (RFC 6716 and RFC 7845), in whatever container they came.

import type { OpusDecoderHandle } from "libopus-wasm";
import { createBlock } from "../../dsp/blocks.ts";
import { db } from "../../dsp/levels.ts";
import { Fields, hasText, joinBytes } from "../byte-source.ts";
import type { CodecContext, PacketDecoder, PacketFormat } from "../codec.ts";
import { DAMAGED_PACKET, damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { fromVorbisOrder } from "../speakers.ts";

/** Opus always decodes at this rate. The rate in its header only says what the encoder was given. */
const OPUS_RATE = 48000;

const SHORTEST_PACKET_FRAMES = 120;
const MAX_PACKET_FRAMES = 5760;
/**
 * After the 80 ms that RFC 7845 suggests, CELT is only 22 dB from an unbroken decode; after 500 ms, 140 dB. SILK, used
 * at speech bit rates, rounds to integers in a feedback loop, and stays 54 to 67 dB away however long it runs.
 */
const PRE_ROLL_FRAMES = OPUS_RATE / 2;
const SILENT_CHANNEL = 255;
const FIRST_CELT_CONFIG = 16;

const damagedHeader = (): Error => damaged("the Opus header is damaged");

/** From an `OpusHead` packet, which is also the `CodecPrivate` of a Matroska track. */
export function opusHeadFormat(packet: Uint8Array): PacketFormat {
  if (packet.length < 19 || !hasText(packet, 0, "OpusHead")) throw damagedHeader();
  if (packet[8] >> 4 !== 0) throw unsupported(`Opus version ${packet[8]} is not supported`);
  return opusFormat(new Fields(packet.subarray(8), true));
}

/** How the streams in a packet make up the channels. */
interface OpusLayout {
  gainDb: number;
  streamCount: number;
  coupledStreamCount: number;
  /** For each output channel, in WAV order, the decoded channel that feeds it. */
  mapping: number[];
}

/** From an identification header after its magic (RFC 7845, section 5.1). MP4 has the same fields, but big-endian. */
export function opusFormat(header: Fields): PacketFormat {
  const { bytes } = header;
  if (bytes.length < 11) throw damagedHeader();
  const channels = bytes[1];
  const gainDb = (header.uint16(8) << 16) / 2 ** 24;
  const mappingFamily = bytes[10];
  const [streamCount, coupledStreamCount, ...mapping] =
    mappingFamily === 0 ? [1, channels - 1, 0, 1].slice(0, 2 + channels) : bytes.subarray(11, 13 + channels);
  checkFormat(OPUS_RATE, channels);
  // 0 is mono or stereo, 1 is surround, 2 is ambisonics, and 255 is channels with no stated meaning.
  if (![0, 1, 2, 255].includes(mappingFamily)) {
    throw unsupported(`Opus channel mapping family ${mappingFamily} is not supported`);
  }
  const decoded = streamCount + coupledStreamCount;
  const validStreams = streamCount >= 1 && coupledStreamCount <= streamCount && decoded <= 255;
  const validMapping = mapping.length === channels && mapping.every((i) => i < decoded || i === SILENT_CHANNEL);
  if (!validStreams || !validMapping) throw damagedHeader();
  const inWavOrder = mappingFamily === 1 ? fromVorbisOrder(mapping) : mapping;
  return {
    sampleRate: OPUS_RATE,
    channels,
    preSkipFrames: header.uint16(2),
    preRollFrames: PRE_ROLL_FRAMES,
    overlaps: false,
    isAudio: (packet) => packet.length > 0 && !hasText(packet, 0, "OpusHead") && !hasText(packet, 0, "OpusTags"),
    framesIn,
    frameGrid: SHORTEST_PACKET_FRAMES,
    neverSettles: (packet) => packet[0] >> 3 < FIRST_CELT_CONFIG,
    open: (context) => openOpus({ gainDb, streamCount, coupledStreamCount, mapping: inWavOrder }, context),
  };
}

/** From the packet's first byte or two (RFC 6716, section 3.1), or 0 if they are invalid. */
export function framesIn(packet: Uint8Array): number {
  if (packet.length === 0) return 0;
  const config = packet[0] >> 3;
  const code = packet[0] & 3;
  const count = code === 3 ? packet[1] & 0x3f : Math.min(code + 1, 2);
  let each = SHORTEST_PACKET_FRAMES << (config & 3); // CELT: 2.5 to 20 ms
  if (config < 12)
    each = Math.min(480 << (config & 3), 2880); // SILK: 10 to 60 ms
  else if (config < FIRST_CELT_CONFIG) each = 480 << (config & 1); // Hybrid: 10 or 20 ms
  return count * each <= MAX_PACKET_FRAMES ? count * each : 0;
}

/** The library decodes one stream of one or two channels, so a file with more has a decoder for each. */
async function openOpus(layout: OpusLayout, context: CodecContext): Promise<PacketDecoder> {
  const { createDecoder, isOpusError } = await context.libraries.opus();
  const { streamCount, coupledStreamCount, mapping } = layout;
  const gain = db(layout.gainDb);
  const decoders: OpusDecoderHandle[] = [];
  const close = (): void => {
    for (const decoder of decoders.splice(0)) decoder.free();
  };

  /** The interleaved samples of each stream, or `undefined` if the packet is damaged. */
  async function decodeStreams(packet: Uint8Array, frames: number): Promise<Float32Array[] | undefined> {
    const streams = splitStreams(packet, streamCount);
    if (frames === 0 || !streams?.every((stream) => framesIn(stream) === frames)) return undefined;
    while (decoders.length < streamCount) {
      const width = decoders.length < coupledStreamCount ? 2 : 1;
      decoders.push(await createDecoder({ sampleRate: OPUS_RATE, channels: width, maxFrameSize: MAX_PACKET_FRAMES }));
    }
    try {
      return streams.map((stream, i) => decoders[i].decodeFloat(stream));
    } catch (thrown) {
      if (isOpusError(thrown)) return undefined;
      throw thrown;
    }
  }

  return {
    async decode(packet) {
      const frames = framesIn(packet);
      const output = createBlock(mapping.length, frames);
      const streams = await decodeStreams(packet, frames);
      if (!streams) context.warn(DAMAGED_PACKET);
      for (const [channel, index] of mapping.entries()) {
        if (!streams || index === SILENT_CHANNEL) continue;
        const width = index < 2 * coupledStreamCount ? 2 : 1;
        const from = streams[width === 2 ? index >> 1 : index - coupledStreamCount];
        const to = output[channel];
        for (let i = 0, at = index % width; i < frames; i++, at += width) to[i] = gain * from[at];
      }
      return output;
    },
    reset: async () => close(),
    close,
  };
}

/**
 * An ordinary packet for each stream, or `undefined` if they do not fit. All but the last state one more length than
 * an ordinary packet does, after its other lengths (RFC 6716, appendix B).
 */
function splitStreams(packet: Uint8Array, count: number): Uint8Array[] | undefined {
  const streams: Uint8Array[] = [];
  let at = 0;
  const readLength = (): number => (packet[at] < 252 ? packet[at++] : packet[at++] + 4 * packet[at++]);
  while (streams.length < count - 1) {
    const start = at;
    const code = packet[at++] & 3;
    // Code 3 has a byte with flags for unequal lengths and for padding, and the number of frames. The others imply it.
    const layout = code === 3 ? packet[at++] : [1, 2, 0x82][code];
    const frames = layout & 0x3f;
    let bytes = 0;
    for (let padded = (layout & 0x40) !== 0; padded; padded = packet[at++] === 255) bytes += Math.min(packet[at], 254);
    for (let frame = 1; layout & 0x80 && frame < frames; frame++) bytes += readLength();
    const ordinaryHeader = packet.subarray(start, at);
    bytes += readLength() * (layout & 0x80 ? 1 : frames);
    if (!(at + bytes < packet.length)) return undefined;
    streams.push(joinBytes([ordinaryHeader, packet.subarray(at, at + bytes)]));
    at += bytes;
  }
  return [...streams, packet.subarray(at)];
}
