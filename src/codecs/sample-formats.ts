// Codings with a whole number of bytes for each sample: integer and float PCM, and the two laws of G.711.

import { TuttiError } from "../protocol/errors.ts";
import type { BlockCoding } from "./block-decoder.ts";
import { viewOf } from "./byte-source.ts";

export interface SampleFormat {
  readonly bytes: number;
  read(view: DataView, at: number): number;
}

/** Samples with fewer bits than their bytes hold lie at the top, so only the number of bytes matters. */
export function signedInteger(bytes: number, littleEndian: boolean): SampleFormat {
  if (bytes === 1) return { bytes, read: (view, at) => view.getInt8(at) / 0x80 };
  if (bytes === 2) return { bytes, read: (view, at) => view.getInt16(at, littleEndian) / 0x8000 };
  if (bytes === 3) {
    const [high, low] = littleEndian ? [1, 0] : [0, 2];
    return {
      bytes,
      read: (view, at) => (view.getInt16(at + high, littleEndian) * 256 + view.getUint8(at + low)) / 0x800000,
    };
  }
  if (!(bytes >= 4 && bytes <= 8)) throw unsupportedDepth(bytes, "integer");
  const top = littleEndian ? bytes - 4 : 0;
  return { bytes, read: (view, at) => view.getInt32(at + top, littleEndian) / 0x80000000 };
}

export function float(bytes: number, littleEndian: boolean): SampleFormat {
  if (bytes === 4) return { bytes, read: (view, at) => view.getFloat32(at, littleEndian) };
  if (bytes === 8) return { bytes, read: (view, at) => view.getFloat64(at, littleEndian) };
  throw unsupportedDepth(bytes, "float");
}

function unsupportedDepth(bytes: number, kind: string): TuttiError {
  return new TuttiError("unsupported-format", `${8 * bytes}-bit ${kind} samples are not supported`);
}

/** A one-byte format, from the 16-bit value of each code. */
function byTable(valueOfCode: (code: number) => number): SampleFormat {
  const table = Float32Array.from({ length: 256 }, (_, code) => valueOfCode(code) / 0x8000);
  return { bytes: 1, read: (view, at) => table[view.getUint8(at)] };
}

export const UNSIGNED_BYTE = byTable((code) => (code - 128) * 256);

// Both laws are tiny floats: a sign, three bits of exponent and four of mantissa, stored with some bits inverted.

export const A_LAW = byTable((code) => {
  const exponent = ((code ^ 0x55) >> 4) & 7;
  const mantissa = ((code ^ 0x55) & 15) * 16 + 8;
  const magnitude = exponent === 0 ? mantissa : (mantissa + 256) << (exponent - 1);
  return code & 0x80 ? magnitude : -magnitude;
});

export const MU_LAW = byTable((code) => {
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
      output.forEach((samples, channel) => {
        for (let i = 0, at = channel * sampleBytes; i < frames; i++, at += blockBytes) samples[i] = read(view, at);
      });
    },
  };
}
