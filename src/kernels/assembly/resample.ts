// The lanes hold four output frames in a row. Positions are fixed point with 32 bits of fraction.
import { CURSOR, SINC_PHASE_BITS, SINC_SUMS, SINC_TABLE, SINC_TAPS, SINC_UNIT } from "../layout";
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

/** Every filter has 24 taps at least. */
function weighFirstTaps(taps: usize, x0: v128, x1: v128, x2: v128): v128 {
  const early = i32x4.add(weigh(x0, v128.load(taps)), weigh(x1, v128.load(taps, 16)));
  return i32x4.add(early, weigh(x2, v128.load(taps, 32)));
}

/**
 * Filters each frame by the phases on either side of its position. It leaves a vector of partial sums for each: by the
 * earlier phase in the even lanes, and by the later in the odd ones.
 */
function convolve(position: u64, step: u64, frames: i32, table: usize, phaseShift: u32, tapBytes: usize): void {
  for (let sums = at(SINC_SUMS), end = sums + 4 * at(frames); sums < end; sums += 16, position += step) {
    const samples = ((position >> 32) as usize) << 1;
    const taps = table + (((position as u32) >> phaseShift) as usize) * tapBytes;
    const nextTaps = taps + tapBytes;
    const x0 = v128.load(samples);
    const x1 = v128.load(samples, 16);
    const x2 = v128.load(samples, 32);
    let here = inline.always(weighFirstTaps(taps, x0, x1, x2));
    let next = inline.always(weighFirstTaps(nextTaps, x0, x1, x2));
    if (tapBytes > 48) {
      let i: usize = 48;
      do {
        const x = v128.load(samples + i);
        here = i32x4.add(here, weigh(x, v128.load(taps + i)));
        next = i32x4.add(next, weigh(x, v128.load(nextTaps + i)));
        i += 16;
        // The first test lets the compiler drop the loop for 32 taps.
      } while (tapBytes > 64 && i < tapBytes);
    }
    const hereFloats = toFloats(here);
    const nextFloats = toFloats(next);
    v128.store(sums, add(zipLow(hereFloats, nextFloats), zipHigh(hereFloats, nextFloats)));
  }
}

export function resampleSinc(page: i32, frame: i32, target: i32, frames: i32, filter: i32): void {
  const phaseBits = load<i32>(at(filter + SINC_PHASE_BITS));
  const tapBytes = load<usize>(at(filter + SINC_TAPS)) << 1;
  const table = at(filter + SINC_TABLE);
  const position = cursorPosition(2 * (page + 1) + frame);
  const step = cursorStep();
  let blends = i32x4.shl(firstFractions(position, step), phaseBits);
  const blendStep = hoisted(i32x4.splat((step << (2 + phaseBits)) as i32));
  // Most voices have one of the two shortest filters, so each of those is compiled with its length known.
  if (tapBytes === 48) inline.always(convolve(position, step, frames, table, 32 - phaseBits, 48));
  else if (tapBytes === 64) inline.always(convolve(position, step, frames, table, 32 - phaseBits, 64));
  else inline.always(convolve(position, step, frames, table, 32 - phaseBits, tapBytes));

  const unit = hoisted(all(1.0 / 16777216.0));
  const gain = hoisted(all(load<f32>(at(page)) * load<f32>(at(filter + SINC_UNIT))));
  for (let out = at(target), end = at(target + frames), sums = at(SINC_SUMS); out < end; out += 16, sums += 64) {
    const a = v128.load(sums);
    const b = v128.load(sums, 16);
    const c = v128.load(sums, 32);
    const d = v128.load(sums, 48);
    const ab = add(zipLow(a, b), zipHigh(a, b));
    const cd = add(zipLow(c, d), zipHigh(c, d));
    const here = joinLow(ab, cd);
    v128.store(out, mul(gain, add(here, mul(shareOf(blends, unit), sub(joinHigh(ab, cd), here)))));
    blends = i32x4.add(blends, blendStep);
  }
}
