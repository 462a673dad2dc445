// The lanes hold four output frames in a row. Positions are fixed point with 32 bits of fraction.
import { CURSOR, SINC_PHASE_BITS, SINC_TABLE, SINC_TAPS, SINC_UNIT } from "../layout";
import { add, all, at, hoisted, joinHigh, joinLow, mul, sub, toFloats, zipHigh, zipLow } from "./vector";

function cursorPosition(source: i32): u64 {
  return ((source as u64) << 32) + ((load<f64>(at(CURSOR)) * 4294967296.0) as u64);
}

function cursorStep(): u64 {
  return (load<f64>(at(CURSOR), 8) * 4294967296.0) as u64;
}

function frameAt(position: u64): usize {
  return ((position >> 32) as usize) << 2;
}

/** The fractions of four successive positions, as integers that wrap by themselves. */
function firstFractions(position: u64, step: u64): v128 {
  return i32x4.add(i32x4.splat(position as i32), i32x4.mul(i32x4.splat(step as i32), i32x4(0, 1, 2, 3)));
}

/** Fractions as floats. `unit` is 2⁻²⁴. */
function shareOf(fractions: v128, unit: v128): v128 {
  return mul(toFloats(i32x4.shr_u(fractions, 8)), unit);
}

export function resampleLinear(source: i32, target: i32, frames: i32): void {
  const step = cursorStep();
  let position = cursorPosition(source);
  let fractions = firstFractions(position, step);
  const fractionStep = hoisted(i32x4.splat((step << 2) as i32));
  const unit = hoisted(all(1.0 / 16777216.0));
  for (let out = at(target), end = at(target + frames); out < end; out += 16) {
    const a = v128.load64_zero(frameAt(position));
    position += step;
    const b = v128.load64_zero(frameAt(position));
    position += step;
    const c = v128.load64_zero(frameAt(position));
    position += step;
    const d = v128.load64_zero(frameAt(position));
    position += step;
    const ab = zipLow(a, b);
    const cd = zipLow(c, d);
    const here = joinLow(ab, cd);
    const t = shareOf(fractions, unit);
    v128.store(out, add(here, mul(t, sub(joinHigh(ab, cd), here))));
    fractions = i32x4.add(fractions, fractionStep);
  }
}

export function resampleCubic(source: i32, target: i32, frames: i32): void {
  const step = cursorStep();
  let position = cursorPosition(source - 1);
  let fractions = firstFractions(position, step);
  const fractionStep = hoisted(i32x4.splat((step << 2) as i32));
  const unit = hoisted(all(1.0 / 16777216.0));
  const half = hoisted(all(0.5));
  const one = hoisted(all(1));
  for (let out = at(target), end = at(target + frames); out < end; out += 16) {
    // One unaligned load fetches all four neighbours of a position.
    const a = v128.load(frameAt(position));
    position += step;
    const b = v128.load(frameAt(position));
    position += step;
    const c = v128.load(frameAt(position));
    position += step;
    const d = v128.load(frameAt(position));
    position += step;
    const abLow = zipLow(a, b);
    const cdLow = zipLow(c, d);
    const abHigh = zipHigh(a, b);
    const cdHigh = zipHigh(c, d);
    const here = joinHigh(abLow, cdLow);
    const next = joinLow(abHigh, cdHigh);

    // Catmull-Rom as a straight line plus a bow, made of the second differences at either end.
    const slope = sub(next, here);
    const bendHere = sub(sub(here, joinLow(abLow, cdLow)), slope);
    const bendNext = sub(slope, sub(joinHigh(abHigh, cdHigh), next));
    const t = shareOf(fractions, unit);
    const rest = sub(one, t);
    const bow = mul(mul(mul(t, rest), half), add(mul(rest, bendHere), mul(t, bendNext)));
    v128.store(out, add(add(here, mul(t, slope)), bow));
    fractions = i32x4.add(fractions, fractionStep);
  }
}

/** Eight products, summed in pairs. */
function weigh(samples: v128, taps: v128): v128 {
  return i32x4.dot_i16x8_s(samples, taps);
}

function weighFirstTaps(taps: usize, x0: v128, x1: v128, x2: v128): v128 {
  const early = i32x4.add(weigh(x0, v128.load(taps)), weigh(x1, v128.load(taps, 16)));
  return i32x4.add(early, weigh(x2, v128.load(taps, 32)));
}

function between(here: v128, next: v128, blend: v128): v128 {
  return add(toFloats(here), mul(blend, toFloats(i32x4.sub(next, here))));
}

/** One output frame, as four partial sums. `blend` is how far its position lies from one phase toward the next. */
function convolve(position: u64, table: usize, tapBytes: usize, phaseShift: u32, blend: v128): v128 {
  const samples = ((position >> 32) as usize) << 1;
  const taps = table + (((position as u32) >> phaseShift) as usize) * tapBytes;
  const nextTaps = taps + tapBytes;
  // Every filter has 24 taps at least. Those are summed as integers, which their scale leaves room for.
  const x0 = v128.load(samples);
  const x1 = v128.load(samples, 16);
  const x2 = v128.load(samples, 32);
  const here = inline.always(weighFirstTaps(taps, x0, x1, x2));
  let sums = between(here, inline.always(weighFirstTaps(nextTaps, x0, x1, x2)), blend);
  if (tapBytes > 48) {
    let i: usize = 48;
    do {
      const x = v128.load(samples + i);
      sums = add(sums, between(weigh(x, v128.load(taps + i)), weigh(x, v128.load(nextTaps + i)), blend));
      i += 16;
    } while (i < tapBytes);
  }
  return sums;
}

export function resampleSinc(page: i32, frame: i32, target: i32, frames: i32, filter: i32): void {
  const phaseBits = load<i32>(at(filter + SINC_PHASE_BITS));
  const step = cursorStep();
  let position = cursorPosition(2 * (page + 1) + frame);
  let blends = i32x4.shl(firstFractions(position, step), phaseBits);
  const blendStep = hoisted(i32x4.splat((step << (2 + phaseBits)) as i32));
  const unit = hoisted(all(1.0 / 16777216.0));
  const gain = hoisted(all(load<f32>(at(page)) * load<f32>(at(filter + SINC_UNIT))));
  const rows = at(filter + SINC_TABLE);
  const bytes = load<usize>(at(filter + SINC_TAPS)) << 1;
  const shift = 32 - phaseBits;
  for (let out = at(target), end = at(target + frames); out < end; out += 16) {
    const t = shareOf(blends, unit);
    const a = inline.always(convolve(position, rows, bytes, shift, v128.shuffle<f32>(t, t, 0, 0, 0, 0)));
    position += step;
    const b = inline.always(convolve(position, rows, bytes, shift, v128.shuffle<f32>(t, t, 1, 1, 1, 1)));
    position += step;
    const c = inline.always(convolve(position, rows, bytes, shift, v128.shuffle<f32>(t, t, 2, 2, 2, 2)));
    position += step;
    const d = inline.always(convolve(position, rows, bytes, shift, v128.shuffle<f32>(t, t, 3, 3, 3, 3)));
    position += step;
    const ab = add(zipLow(a, b), zipHigh(a, b));
    const cd = add(zipLow(c, d), zipHigh(c, d));
    v128.store(out, mul(gain, add(joinLow(ab, cd), joinHigh(ab, cd))));
    blends = i32x4.add(blends, blendStep);
  }
}
