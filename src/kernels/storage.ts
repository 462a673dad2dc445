// The forms that a loaded sound's channel is held in, and their encoders. A decode thread runs these, and the
// `unpack` kernels undo them.
//
// - `float32` is plain samples.
// - `int16` is pages. A page is a float, which is its unit, and then up to `PAGE_FRAMES` counts of that unit. The unit
//   is a power of two that follows the page's peak, so 16-bit files stay exact, and neither a quiet passage nor one
//   beyond full scale loses anything that can be heard.
// - `compressed` is ADPCM, in blocks that stand alone. The first word has the first two samples, in steps. The second
//   has the step, as the top half of a float, and the two weights that predict a sample from the two before it. Each
//   further word has eight errors of that prediction, of four bits each.

import type { Storage } from "../protocol/pcm.ts";
import { ADPCM_FRAMES, ADPCM_WORDS, LEAST_PEAK_BITS, PAGE_FRAMES } from "./layout.ts";

export function wordsFor(storage: Storage, frames: number): number {
  if (storage === "int16") return Math.ceil(frames / PAGE_FRAMES) + Math.ceil(frames / 2);
  return storage === "compressed" ? Math.ceil(frames / ADPCM_FRAMES) * ADPCM_WORDS : frames;
}

/** Three views of one buffer. */
export interface WordViews {
  readonly floats: Float32Array;
  readonly integers: Int32Array;
  readonly shorts: Int16Array;
}

/** Adding and subtracting it rounds a double, with a tie going to the even side as it does in SIMD. */
const ROUNDER = 1.5 * 2 ** 52;
/** It lets −1 fit where 1 does not, as in any 16-bit file. */
const JUST_UNDER_ONE = 1 - 2 ** -16;

/** Writes a page at `target`, of any length. */
export function packInt16(samples: Float32Array, first: number, count: number, to: WordViews, target: number): void {
  const { floats, integers, shorts } = to;
  let high = 0;
  let low = 0;
  for (let i = first; i < first + count; i++) {
    const sample = samples[i];
    if (sample > high) high = sample;
    if (sample < low) low = sample;
  }
  floats[target] = Math.max(high, -JUST_UNDER_ONE * low);
  // The peak's exponent less 14, so that it comes to under 2¹⁵ units.
  integers[target] = (Math.max(LEAST_PEAK_BITS, integers[target]) & 0x7f800000) - (14 << 23);
  const scale = 1 / floats[target];
  for (let i = 0; i < count; i++) {
    shorts[2 * target + 2 + i] = Math.min(32767, samples[first + i] * scale + ROUNDER - ROUNDER);
  }
}

/** Shares of the step that would just hold the largest error. A smaller one clips that, and may still do better. */
const STEP_SHARES = [1, 0.85, 0.7];
/** Smaller steps would make denormal samples. */
const LEAST_STEP = 1e-20;

const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));

/** The weights of the last sample and the one before it, as two signed bytes. A block's least squares choose them. */
function fitWeights(block: Float32Array): [near: number, far: number] {
  let [xNear, xFar, nearNear, nearFar, farFar] = [0, 0, 0, 0, 0];
  for (let i = 2; i < block.length; i++) {
    xNear += block[i] * block[i - 1];
    xFar += block[i] * block[i - 2];
    nearNear += block[i - 1] * block[i - 1];
    nearFar += block[i - 1] * block[i - 2];
    farFar += block[i - 2] * block[i - 2];
  }
  const idealFar = (nearNear * xFar - nearFar * xNear) / (nearNear * farFar - nearFar * nearFar) || 0;
  const far = clamp(Math.round(128 * idealFar), -128, 127);
  // Fitted to the other as that was rounded, since their errors are large unless they cancel.
  const idealNear = (xNear - (far / 128) * nearFar) / nearNear || 0;
  return [clamp(Math.round(64 * idealNear) - 1, -128, 127), far];
}

const trial = /* @__PURE__ */ new Int32Array(ADPCM_WORDS);
const trialStep = /* @__PURE__ */ new Float32Array(trial.buffer, 4, 1);

/** Encodes a block into `trial`, whose second word is set. Returns its squared error. It rounds as the decoder will. */
function tryBlock(block: Float32Array, step: number, near: number, far: number): number {
  const scale = 1 / step;
  let before = Math.round(block[0] * scale);
  let last = Math.round((block.length > 1 ? block[1] : 0) * scale);
  trial.fill(0, 2)[0] = (last << 16) | (before & 0xffff);
  let squares = 0;
  for (let i = 2; i < block.length; i++) {
    const [wanted, fromLast, fromBefore] = [block[i] * scale, Math.fround(near * last), Math.fround(far * before)];
    const code = clamp(wanted - fromLast - fromBefore + ROUNDER - ROUNDER, -8, 7);
    before = last;
    last = Math.fround(fromLast + Math.fround(fromBefore + code));
    squares += (wanted - last) * (wanted - last);
    trial[2 + ((i - 2) >> 3)] |= (code & 15) << (28 - 4 * ((i - 2) & 7));
  }
  return squares * step * step;
}

function packAdpcm(block: Float32Array, integers: Int32Array, target: number): void {
  const [nearByte, farByte] = fitWeights(block);
  const [near, far] = [(nearByte + 1) / 64, farByte / 128];
  let largestError = 0;
  for (let i = 2; i < block.length; i++) {
    largestError = Math.max(largestError, Math.abs(block[i] - near * block[i - 1] - far * block[i - 2]));
  }
  // The first two samples must fit 16 bits, also once the step has lost its lower half.
  const leastStep = Math.max(LEAST_STEP, ...block.subarray(0, 2).map((sample) => Math.abs(sample) / 32000));
  let least = Number.POSITIVE_INFINITY;
  for (const share of STEP_SHARES) {
    trialStep[0] = Math.max(leastStep, (share * largestError) / 6.5);
    trial[1] &= 0xffff0000;
    const step = trialStep[0];
    trial[1] |= ((nearByte & 0xff) << 8) | (farByte & 0xff);
    const squares = tryBlock(block, step, near, far);
    if (squares < least) integers.set(trial, target);
    least = Math.min(least, squares);
  }
}

const pageBuffer = /* @__PURE__ */ new ArrayBuffer(4 * PAGE_FRAMES);
const page: WordViews = {
  floats: /* @__PURE__ */ new Float32Array(pageBuffer),
  integers: /* @__PURE__ */ new Int32Array(pageBuffer),
  shorts: /* @__PURE__ */ new Int16Array(pageBuffer),
};

/** Encodes `PAGE_FRAMES` of a channel, or what is left at its end. The words are good until the next call. */
export function packPage(storage: Storage, samples: Float32Array): Int32Array {
  const words = page.integers.subarray(0, wordsFor(storage, samples.length)).fill(0);
  if (storage === "float32") page.floats.set(samples);
  else if (storage === "int16") packInt16(samples, 0, samples.length, page, 0);
  else {
    for (let block = 0; block * ADPCM_FRAMES < samples.length; block++) {
      packAdpcm(samples.subarray(block * ADPCM_FRAMES, (block + 1) * ADPCM_FRAMES), words, block * ADPCM_WORDS);
    }
  }
  return words;
}
