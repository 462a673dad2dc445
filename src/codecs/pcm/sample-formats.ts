// Codings with a whole number of bytes for each sample: integer and float PCM, and the two laws of G.711.

import { viewOf } from "../byte-source.ts";
import { unsupported } from "../errors.ts";
import type { BlockCoding } from "./block-decoder.ts";

/** Fills `samples` from every `stride`th byte. Each format has its own loop, as a call for each sample is slow. */
type ChannelReader = (view: DataView, start: number, stride: number, samples: Float32Array) => void;

export interface SampleFormat {
  readonly bytes: number;
  readonly read: ChannelReader;
}

/** Samples with fewer bits than their bytes hold lie at the top, so only the number of bytes matters. */
export function signedInteger(bytes: number, littleEndian: boolean): SampleFormat {
  if (bytes === 1) return byTable((code) => (code << 24) >> 16);
  if (bytes === 2) return { bytes, read: int16(littleEndian) };
  if (bytes === 3) return { bytes, read: int24(littleEndian) };
  if (bytes >= 4 && bytes <= 8) return { bytes, read: int32(littleEndian, littleEndian ? bytes - 4 : 0) };
  throw unsupported(`${8 * bytes}-bit integer samples are not supported`);
}

function int16(littleEndian: boolean): ChannelReader {
  return (view, start, stride, samples) => {
    for (let i = 0; i < samples.length; i++) samples[i] = view.getInt16(start + i * stride, littleEndian) / 0x8000;
  };
}

function int24(littleEndian: boolean): ChannelReader {
  const [high, low] = littleEndian ? [1, 0] : [0, 2];
  return (view, start, stride, samples) => {
    for (let i = 0, at = start; i < samples.length; i++, at += stride) {
      samples[i] = ((view.getInt16(at + high, littleEndian) << 8) | view.getUint8(at + low)) / 0x800000;
    }
  };
}

/** Of a wider sample, reads the four bytes from `top` on. */
function int32(littleEndian: boolean, top: number): ChannelReader {
  return (view, start, stride, samples) => {
    for (let i = 0; i < samples.length; i++)
      samples[i] = view.getInt32(start + top + i * stride, littleEndian) / 2 ** 31;
  };
}

export function float(bytes: number, littleEndian: boolean): SampleFormat {
  if (bytes !== 4 && bytes !== 8) throw unsupported(`${8 * bytes}-bit float samples are not supported`);
  const read: ChannelReader = (view, start, stride, samples) => {
    for (let i = 0, at = start; i < samples.length; i++, at += stride) {
      samples[i] = bytes === 4 ? view.getFloat32(at, littleEndian) : view.getFloat64(at, littleEndian);
    }
  };
  return { bytes, read };
}

/** A one-byte format, from the 16-bit value of each code. */
function byTable(valueOfCode: (code: number) => number): SampleFormat {
  const table = Float32Array.from({ length: 256 }, (_, code) => valueOfCode(code) / 0x8000);
  const read: ChannelReader = (view, start, stride, samples) => {
    for (let i = 0; i < samples.length; i++) samples[i] = table[view.getUint8(start + i * stride)];
  };
  return { bytes: 1, read };
}

export const UNSIGNED_BYTE = /* @__PURE__ */ byTable((code) => (code - 128) * 256);

// Both laws are tiny floats: a sign, three bits of exponent and four of mantissa, stored with some bits inverted.

export const A_LAW = /* @__PURE__ */ byTable((code) => {
  const exponent = ((code ^ 0x55) >> 4) & 7;
  const mantissa = ((code ^ 0x55) & 15) * 16 + 8;
  const magnitude = exponent === 0 ? mantissa : (mantissa + 256) << (exponent - 1);
  return code & 0x80 ? magnitude : -magnitude;
});

export const MU_LAW = /* @__PURE__ */ byTable((code) => {
  const bias = 132;
  const magnitude = (((~code & 15) * 8 + bias) << ((~code >> 4) & 7)) - bias;
  return code & 0x80 ? magnitude : 0 - magnitude;
});

/** Interleaved samples, as blocks of one frame. */
export function interleaved({ bytes: sampleBytes, read }: SampleFormat, channels: number): BlockCoding {
  const blockBytes = sampleBytes * channels;
  return {
    channels,
    blockBytes,
    blockFrames: 1,
    framesIn: (bytes) => Math.floor(bytes / blockBytes),
    decode(bytes, frames, output) {
      const view = viewOf(bytes);
      for (let channel = 0; channel < channels; channel++) {
        read(view, channel * sampleBytes, blockBytes, output[channel].subarray(0, frames));
      }
    },
  };
}
