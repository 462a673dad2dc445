// The headers of AAC and ALAC: enough to count their packets and to set up the platform's decoder.

import { BitReader } from "../bit-reader.ts";
import { viewOf } from "../byte-source.ts";
import type { AacHeader } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { speakersOfMask } from "../speakers.ts";
import type { PlatformFormat } from "./track.ts";

export const AAC_RATES = [96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350];
export const AAC_PACKET_FRAMES = 1024;

/** By channel configuration. 0 leaves the layout to a program configuration element. */
const AAC_CHANNELS = [0, 1, 2, 3, 4, 5, 6, 8, 0, 0, 0, 7, 8, 24, 8];
/** The WAV channel masks of the configurations that differ from the engine's layouts: 4.0, and 6.1 with a back pair. */
const AAC_MASKS: Record<number, number> = { 4: 0x107, 11: 0x13f };
const [AAC_MAIN, AAC_LTP, HE_AAC, HE_AAC_V2] = [1, 4, 5, 29];
const OTHER_OBJECT_TYPES: Record<number, string> = { 23: "AAC-LD", 36: "MPEG-4 ALS", 39: "AAC-ELD", 42: "xHE-AAC" };

/** Plain AAC settles in one packet, but HE-AAC waits for the next SBR header, which comes about twice a second. */
const AAC_PRE_ROLL_SECONDS = 2;
/**
 * Noise substitution draws on a random generator that runs from the first packet, so only decoding from there gives the
 * same samples. That is quick enough up to here, which covers where most loops start.
 */
const AAC_REPLAY_SECONDS = 30;

/** Neither codec states its delay, or has headers among its packets. */
const PLAIN_PACKETS = { preSkipFrames: 0, isAudio: (packet: Uint8Array) => packet.length > 0 };

/** From an AudioSpecificConfig (ISO/IEC 14496-3, section 1.6.2.1). */
export function aacFormat(config: Uint8Array): PlatformFormat {
  const bits = new BitReader(config);
  const readObjectType = (): number => {
    const type = bits.unsigned(5);
    return type === 31 ? 32 + bits.unsigned(6) : type;
  };
  const readRate = (): number => {
    const code = bits.unsigned(4);
    return code === 15 ? bits.unsigned(24) : (AAC_RATES[code] ?? 0);
  };

  const objectType = readObjectType();
  const sampleRate = readRate();
  const channelConfiguration = bits.unsigned(4);
  let coreType = objectType;
  if (objectType === HE_AAC || objectType === HE_AAC_V2) {
    readRate();
    coreType = readObjectType();
  }
  const packetFrames = bits.unsigned(1) ? 960 : AAC_PACKET_FRAMES;
  if (bits.overrun || coreType === 0) throw damaged("the AAC header is damaged");
  if (coreType > AAC_LTP) {
    const name = OTHER_OBJECT_TYPES[coreType] ?? `MPEG-4 audio object type ${coreType}`;
    throw unsupported(`${name} is not supported`);
  }
  // The delay of a core coder, if there is one, and a flag for extensions.
  bits.unsigned(bits.unsigned(1) ? 15 : 1);
  const aacHeader = { objectType, sampleRate, channelConfiguration };
  return {
    ...adtsFormat(aacHeader, bits),
    aacHeader,
    codecString: `mp4a.40.${objectType}`,
    config: config.slice(),
    packetFrames,
    framesIn: () => packetFrames,
  };
}

/**
 * For the front, the sides and the back: the WAV channel masks of a single channel, a pair, and any further pair.
 * A single channel at the side is how ffmpeg stores the LFE.
 */
const PROGRAM_MASKS = [
  [0x4, 0x3, 0xc0],
  [0x8, 0x600, 0],
  [0x100, 0x30, 0],
];
const LFE_MASK = 0x8;

/** The WAV channel mask of a program configuration element (section 4.4.1.1). */
function readProgramMask(bits: BitReader): number {
  bits.position += 10;
  const counts = PROGRAM_MASKS.map(() => bits.unsigned(4));
  let mask = bits.unsigned(2) > 0 ? LFE_MASK : 0;
  bits.position += 7;
  for (const mixdownBits of [4, 4, 3]) if (bits.unsigned(1)) bits.position += mixdownBits;
  for (const [place, [single, pair, furtherPair]] of PROGRAM_MASKS.entries()) {
    for (let element = 0; element < counts[place]; element++) {
      const isPair = bits.unsigned(5) >= 0b10000;
      mask |= !isPair ? single : mask & pair ? furtherPair : pair;
    }
  }
  // ffmpeg describes the usual 6.1 as having a back pair too, so the count is the better guide.
  return mask === AAC_MASKS[11] ? 0 : mask;
}

/** AAC whose packets carry their own headers. `program` is read where the header leaves the layout to it. */
export function adtsFormat(
  { objectType, sampleRate, channelConfiguration }: AacHeader,
  program?: BitReader,
): PlatformFormat {
  const mask = program && channelConfiguration === 0 ? readProgramMask(program) : AAC_MASKS[channelConfiguration];
  // These two profiles predict from all that went before.
  const settles = objectType !== AAC_MAIN && objectType !== AAC_LTP;
  return {
    ...PLAIN_PACKETS,
    codec: "AAC",
    // Some muxers write the wrong profile in these headers, and a browser would refuse it unheard.
    codecString: "mp4a.40.2",
    sampleRate,
    channels: AAC_CHANNELS[channelConfiguration] || 2,
    speakers: speakersOfMask(mask ?? 0),
    packetFrames: AAC_PACKET_FRAMES,
    framesIn: () => AAC_PACKET_FRAMES,
    preRollStart: (frame) =>
      settles && frame > AAC_REPLAY_SECONDS * sampleRate ? frame - AAC_PRE_ROLL_SECONDS * sampleRate : 0,
  };
}

const ALAC_COOKIE_BYTES = 24;
const MAX_ALAC_PACKET_FRAMES = 65536;

/** From an ALACSpecificConfig. */
export function alacFormat(cookie: Uint8Array): PlatformFormat {
  const packetFrames = cookie.length < ALAC_COOKIE_BYTES ? 0 : viewOf(cookie).getUint32(0);
  if (packetFrames === 0 || packetFrames > MAX_ALAC_PACKET_FRAMES) {
    throw damaged("the ALAC header is damaged");
  }
  return {
    ...PLAIN_PACKETS,
    codec: "ALAC",
    codecString: "alac",
    config: cookie.slice(0, ALAC_COOKIE_BYTES),
    sampleRate: viewOf(cookie).getUint32(20),
    channels: cookie[9],
    bits: cookie[5],
    packetFrames,
    framesIn(packet) {
      const bits = new BitReader(packet, 2);
      const statesLength = bits.unsigned(7) & 0b1000;
      return statesLength ? Math.min(bits.unsigned(32), packetFrames) : packetFrames;
    },
    preRollStart: (frame) => frame,
  };
}
