// `../storage.ts` describes the forms.
import { ADPCM_FRAMES, ADPCM_WORDS, LEAST_PEAK_BITS } from "../layout";
import { add, all, at, hoisted, joinHigh, mul, storeTile, toFloats } from "./vector";

export function packInt16(source: i32, page: i32, count: i32): void {
  // The last eight are taken first, so that the loop need not stop between two vectors.
  const last = at(source + count - 8);
  let high = f32x4.pmax(v128.load(last), v128.load(last, 16));
  let low = f32x4.pmin(v128.load(last), v128.load(last, 16));
  for (let from = at(source); from < last; from += 32) {
    const a = v128.load(from);
    const b = v128.load(from, 16);
    high = f32x4.pmax(high, f32x4.pmax(a, b));
    low = f32x4.pmin(low, f32x4.pmin(a, b));
  }
  const four = f32x4.pmax(high, mul(low, all(1.0 / 65536.0 - 1.0)));
  const two = f32x4.pmax(four, joinHigh(four, four));
  const peakBits = max(LEAST_PEAK_BITS, max(i32x4.extract_lane(two, 0), i32x4.extract_lane(two, 1)));
  const unit = reinterpret<f32>((peakBits & 0x7f800000) - (14 << 23));
  store<f32>(at(page), unit);
  // Adding this rounds a sample to whole units, and leaves their count in the float's low bits.
  const rounder = hoisted(all(unit * 12582912.0));
  for (let from = at(source), to = at(page + 1); from < last + 32; from += 32, to += 16) {
    const a = i32x4.sub(add(v128.load(from), rounder), rounder);
    const b = i32x4.sub(add(v128.load(from, 16), rounder), rounder);
    v128.store(to, i16x8.narrow_i32x4_s(a, b));
  }
}

export function unpackInt16(page: i32, frame: i32, target: i32, count: i32): void {
  const unit = v128.load32_splat(at(page));
  let from = at(page + 1) + ((frame as usize) << 1);
  for (let to = at(target), end = at(target + count); to < end; to += 32, from += 16) {
    v128.store(to, mul(unit, toFloats(v128.load16x4_s(from))));
    v128.store(to, mul(unit, toFloats(v128.load16x4_s(from, 8))), 16);
  }
}

/** The same word of four blocks. */
function gatherWord(word: usize): v128 {
  let lanes = v128.load32_zero(word);
  lanes = v128.load32_lane(word, lanes, 1, 4 * ADPCM_WORDS);
  lanes = v128.load32_lane(word, lanes, 2, 8 * ADPCM_WORDS);
  return v128.load32_lane(word, lanes, 3, 12 * ADPCM_WORDS);
}

/** The signed field of `bits` that lies `skip` bits below the top of each lane. */
function fieldOf(words: v128, skip: i32, bits: i32): v128 {
  return toFloats(i32x4.shr_s(i32x4.shl(words, skip), 32 - bits));
}

/** Each sample follows from the two before it, so the lanes hold four different blocks. */
export function unpackAdpcm(block: i32, target: i32, count: i32): void {
  for (const end = target + count; target < end; target += 4 * ADPCM_FRAMES, block += 4 * ADPCM_WORDS) {
    const start = gatherWord(at(block));
    const shape = gatherWord(at(block + 1));
    const step = hoisted(v128.and(shape, i32x4.splat(-65536)));
    const near = hoisted(mul(add(fieldOf(shape, 16, 8), all(1)), all(1.0 / 64.0)));
    const far = hoisted(mul(fieldOf(shape, 24, 8), all(1.0 / 128.0)));
    let y0 = fieldOf(start, 16, 16);
    let y1 = fieldOf(start, 0, 16);
    for (let frame = 0; frame < ADPCM_FRAMES; frame += 4) {
      const codes = i32x4.shl(gatherWord(at(block + 2 + (frame >> 3))), 4 * (frame & 4));
      const y2 = add(mul(near, y1), add(mul(far, y0), fieldOf(codes, 0, 4)));
      const y3 = add(mul(near, y2), add(mul(far, y1), fieldOf(codes, 4, 4)));
      const a = at(target + frame);
      const b = a + at(ADPCM_FRAMES);
      const c = b + at(ADPCM_FRAMES);
      storeTile(a, b, c, c + at(ADPCM_FRAMES), mul(y0, step), mul(y1, step), mul(y2, step), mul(y3, step));
      y0 = add(mul(near, y3), add(mul(far, y2), fieldOf(codes, 8, 4)));
      y1 = add(mul(near, y0), add(mul(far, y3), fieldOf(codes, 12, 4)));
    }
  }
}
