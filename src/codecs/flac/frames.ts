// FLAC frames to samples (RFC 9639, section 9), in whatever container they came.

import { BitReader } from "../bit-reader.ts";
import { crc16, type FlacStreamInfo, parseFrameHeader, type StereoCoding } from "./headers.ts";

export interface FlacBlock {
  /** Where the frame's header says that it belongs. */
  firstFrame: number;
  /** Valid until the next call. FLAC's channel order is WAV's. */
  channels: Float32Array[];
  /** The offset of the byte after the frame. */
  end: number;
}

const FIXED_PREDICTORS = [[], [1], [2, -1], [3, -3, 1], [4, -6, 4, -1]];
const SIDE_CHANNEL: Record<StereoCoding, number> = { independent: -1, "left-side": 1, "side-right": 0, "mid-side": 1 };

/** Frames share no state, so they can be decoded in any order. */
export class FlacFrameDecoder {
  readonly #info: FlacStreamInfo;
  /** Doubles hold every value exactly: a 33-bit side channel through 32 taps of 15 bits needs 52. */
  #integers: Float64Array[] = [];
  #output: Float32Array[] = [];

  constructor(info: FlacStreamInfo) {
    this.#info = info;
  }

  /** The frame that `bytes` start with, or "cut" if they end before it does. */
  decode(bytes: Uint8Array): FlacBlock | "cut" | "damaged" {
    const header = parseFrameHeader(bytes, this.#info);
    if (!header) return "damaged";
    const { channels, bitsPerSample } = this.#info;
    const { blockFrames, firstFrame, stereo } = header;
    if (this.#output[0]?.length !== blockFrames) {
      this.#integers = Array.from({ length: channels }, () => new Float64Array(blockFrames));
      this.#output = Array.from({ length: channels }, () => new Float32Array(blockFrames));
    }

    const bits = new BitReader(bytes, header.end);
    const wellFormed = this.#integers.every((samples, channel) =>
      readSubframe(bits, samples, bitsPerSample + (channel === SIDE_CHANNEL[stereo] ? 1 : 0)),
    );
    const end = Math.ceil(bits.position / 8) + 2;
    if (end > bytes.length) return "cut";
    if (!wellFormed || crc16(bytes, end) !== 0) return "damaged";

    restoreStereo(stereo, this.#integers[0], this.#integers[1]);
    const scale = 2 ** (1 - bitsPerSample);
    const inRange = this.#integers.every((samples, channel) => toFloat(samples, this.#output[channel], scale));
    return inRange ? { firstFrame, channels: [...this.#output], end } : "damaged";
  }
}

/** Returns whether the subframe was well formed. */
function readSubframe(bits: BitReader, samples: Float64Array, fullDepth: number): boolean {
  const type = bits.unsigned(7);
  const wastedBits = bits.unsigned(1) ? bits.unary() + 1 : 0;
  const depth = fullDepth - wastedBits;
  if (depth < 1) return false;

  if (type === 0) {
    samples.fill(bits.signed(depth));
  } else if (type === 1) {
    readVerbatim(bits, samples, 0, samples.length, depth);
  } else if (type >= 8 && type <= 12) {
    const order = type - 8;
    readVerbatim(bits, samples, 0, order, depth);
    if (!readResidual(bits, samples, order)) return false;
    predict(samples, Float64Array.from(FIXED_PREDICTORS[order]), 0);
  } else if (type >= 32 && type < 64) {
    const order = type - 31;
    readVerbatim(bits, samples, 0, order, depth);
    const precision = bits.unsigned(4) + 1;
    const shift = bits.signed(5);
    const taps = new Float64Array(order);
    readVerbatim(bits, taps, 0, order, precision);
    if (precision === 16 || shift < 0 || !readResidual(bits, samples, order)) return false;
    predict(samples, taps, shift);
  } else {
    return false;
  }

  const gain = 2 ** wastedBits;
  if (wastedBits > 0) for (let i = 0; i < samples.length; i++) samples[i] *= gain;
  return true;
}

function readVerbatim(bits: BitReader, samples: Float64Array, from: number, to: number, depth: number): void {
  for (let i = from; i < to; i++) samples[i] = bits.signed(depth);
}

/** Reads the Rice-coded prediction error that follows `order` warm-up samples. */
function readResidual(bits: BitReader, samples: Float64Array, order: number): boolean {
  const method = bits.unsigned(2);
  const parameterBits = 4 + method;
  const escapeCode = (1 << parameterBits) - 1;
  const partitionFrames = samples.length / (1 << bits.unsigned(4));
  if (method > 1 || !Number.isInteger(partitionFrames) || partitionFrames < order) return false;

  for (let from = order, to = partitionFrames; to <= samples.length; from = to, to += partitionFrames) {
    const parameter = bits.unsigned(parameterBits);
    if (parameter === escapeCode) readVerbatim(bits, samples, from, to, bits.unsigned(5));
    else bits.rice(samples, from, to, parameter);
    if (bits.overrun) return false;
  }
  return true;
}

/** Turns the prediction error into the signal, in place. */
function predict(samples: Float64Array, taps: Float64Array, shift: number): void {
  const order = taps.length;
  const scale = 2 ** -shift;
  for (let i = order; i < samples.length; i++) {
    let sum = 0;
    // Oldest first, so that most of the sum need not wait for the sample just before.
    for (let tap = order - 1; tap >= 0; tap--) sum += taps[tap] * samples[i - 1 - tap];
    samples[i] += Math.floor(sum * scale);
  }
}

function restoreStereo(coding: StereoCoding, first: Float64Array, second: Float64Array): void {
  if (coding === "left-side") {
    for (let i = 0; i < first.length; i++) second[i] = first[i] - second[i];
  } else if (coding === "side-right") {
    for (let i = 0; i < first.length; i++) first[i] += second[i];
  } else if (coding === "mid-side") {
    for (let i = 0; i < first.length; i++) {
      // The mid channel lost its lowest bit, which equals that of the side.
      first[i] += Math.ceil(second[i] / 2);
      second[i] = first[i] - second[i];
    }
  }
}

/** Returns whether every sample fitted the bit depth. An unstable predictor can pass the checksum and reach infinity. */
function toFloat(integers: Float64Array, output: Float32Array, scale: number): boolean {
  for (let i = 0; i < integers.length; i++) {
    const sample = integers[i] * scale;
    if (!(Math.abs(sample) <= 1)) return false;
    output[i] = sample;
  }
  return true;
}
