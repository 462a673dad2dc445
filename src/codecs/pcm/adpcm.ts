// Four-bit ADPCM: IMA's as WAV and as Apple pack it, and Microsoft's.

import { viewOf } from "../byte-source.ts";
import { damaged } from "../errors.ts";
import type { BlockCoding } from "./block-decoder.ts";

const IMA_STEPS = [
  7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107, 118,
  130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963, 1060,
  1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484,
  7132, 7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
];
const IMA_INDEX_CHANGES = [-1, -1, -1, -1, 2, 4, 6, 8];
const LAST_IMA_INDEX = IMA_STEPS.length - 1;

/** The weights of the last two samples, in 256ths. A file's header may list more. */
export const MS_PREDICTORS: readonly (readonly number[])[] = [
  [256, 0],
  [512, -256],
  [0, 0],
  [192, 64],
  [240, 0],
  [460, -208],
  [392, -232],
];
/** By the size of a code, in 256ths. */
const MS_STEP_CHANGES = [230, 230, 230, 230, 307, 409, 512, 614, 768];
const MS_MAX_STEP = 2 ** 21;

const clamp = (value: number, min: number, max: number) => Math.max(min, Math.min(max, value));

/** One channel of IMA ADPCM. */
class ImaChannel {
  sample: number;
  index: number;

  constructor(sample: number, index: number) {
    this.sample = sample;
    this.index = Math.min(index, LAST_IMA_INDEX);
  }

  /** Takes the low four bits of `code`. */
  next(code: number): number {
    const step = IMA_STEPS[this.index];
    // Shifts, not a product: their rounding is part of the format.
    const change = (step >> 3) + (code & 4 ? step : 0) + (code & 2 ? step >> 1 : 0) + (code & 1 ? step >> 2 : 0);
    this.sample = clamp(this.sample + (code & 8 ? -change : change), -0x8000, 0x7fff);
    this.index = clamp(this.index + IMA_INDEX_CHANGES[code & 7], 0, LAST_IMA_INDEX);
    return this.sample / 0x8000;
  }
}

interface AdpcmLayout {
  channels: number;
  blockBytes: number;
  /** What a block of this many bytes can hold. The last of a file may be short. */
  capacity(bytes: number): number;
  /** The frames in a block by the file's header, which counts only if it is less than they can hold. */
  statedFrames?: number;
  /** Fills `samples` with one channel of a block. */
  decodeChannel(block: DataView, channel: number, samples: Float32Array): void;
}

function adpcmCoding({ channels, blockBytes, capacity, statedFrames, decodeChannel }: AdpcmLayout): BlockCoding {
  const blockFrames = Math.min(capacity(blockBytes), statedFrames || Number.POSITIVE_INFINITY);
  if (blockFrames < 1) throw damaged(`ADPCM blocks of ${blockBytes} bytes can hold no audio`);
  return {
    channels,
    blockBytes,
    blockFrames,
    framesIn: (bytes) =>
      Math.floor(bytes / blockBytes) * blockFrames + Math.min(capacity(bytes % blockBytes), blockFrames),
    decode(bytes, frames, output) {
      for (let at = 0, first = 0; first < frames; at += blockBytes, first += blockFrames) {
        const block = viewOf(bytes.subarray(at, at + blockBytes));
        const end = Math.min(first + blockFrames, frames);
        for (let channel = 0; channel < channels; channel++) {
          decodeChannel(block, channel, output[channel].subarray(first, end));
        }
      }
    },
  };
}

/** The channels take turns in words of four bytes: first a sample and a step index, then eight codes, low half first. */
export function imaAdpcm(channels: number, blockBytes: number, statedFrames: number): BlockCoding {
  const turnBytes = 4 * channels;
  return adpcmCoding({
    channels,
    blockBytes,
    statedFrames,
    capacity: (bytes) => (bytes < turnBytes ? 0 : 1 + 8 * (Math.floor(bytes / turnBytes) - 1)),
    decodeChannel(block, channel, samples) {
      const ima = new ImaChannel(block.getInt16(4 * channel, true), block.getUint8(4 * channel + 2));
      samples[0] = ima.sample / 0x8000;
      for (let i = 0; i < samples.length - 1; i++) {
        const word = block.getInt32((1 + (i >> 3)) * turnBytes + 4 * channel, true);
        samples[i + 1] = ima.next(word >> (4 * (i & 7)));
      }
    },
  });
}

/** Each channel has 34 bytes in a block: the top nine bits of the last sample and a step index, then 64 codes. */
export function appleIma4(channels: number): BlockCoding {
  const packetBytes = 34;
  const blockBytes = packetBytes * channels;
  // The last sample and step index of each channel. Without the seven bits that headers lack, quiet sounds buzz.
  const carried = new Int32Array(2 * channels);
  const coding = adpcmCoding({
    channels,
    blockBytes,
    capacity: (bytes) => (bytes < blockBytes ? 0 : 64),
    decodeChannel(block, channel, samples) {
      const start = packetBytes * channel;
      const header = block.getInt16(start);
      const ima = new ImaChannel(header & ~0x7f, header & 0x7f);
      const continues = ima.index === carried[2 * channel + 1] && Math.abs(ima.sample - carried[2 * channel]) <= 0x7f;
      if (continues) ima.sample = carried[2 * channel];
      for (let i = 0; i < samples.length; i++)
        samples[i] = ima.next(block.getUint8(start + 2 + (i >> 1)) >> (4 * (i & 1)));
      carried[2 * channel] = ima.sample;
      carried[2 * channel + 1] = ima.index;
    },
  });
  return { ...coding, carried };
}

/**
 * A block starts with four lists that have an entry for each channel: predictors, steps, second samples and first
 * samples. Interleaved codes follow, high half first.
 */
export function msAdpcm(
  channels: number,
  blockBytes: number,
  statedFrames: number,
  predictors = MS_PREDICTORS,
): BlockCoding {
  const headerBytes = 7 * channels;
  return adpcmCoding({
    channels,
    blockBytes,
    statedFrames,
    capacity: (bytes) => (bytes < headerBytes ? 0 : 2 + Math.floor((2 * (bytes - headerBytes)) / channels)),
    decodeChannel(block, channel, samples) {
      const [lastWeight, olderWeight] = predictors[block.getUint8(channel)] ?? MS_PREDICTORS[0];
      let step = block.getInt16(channels + 2 * channel, true);
      let last = block.getInt16(3 * channels + 2 * channel, true);
      let older = block.getInt16(5 * channels + 2 * channel, true);
      samples[0] = older / 0x8000;
      samples[1] = last / 0x8000;
      for (let i = 2, half = channel; i < samples.length; i++, half += channels) {
        const code = (block.getUint8(headerBytes + (half >> 1)) << (half & 1 ? 28 : 24)) >> 28;
        const predicted = (last * lastWeight + older * olderWeight) >> 8;
        older = last;
        last = clamp(predicted + code * step, -0x8000, 0x7fff);
        step = clamp((step * MS_STEP_CHANGES[Math.abs(code)]) >> 8, 16, MS_MAX_STEP);
        samples[i] = last / 0x8000;
      }
    },
  });
}
