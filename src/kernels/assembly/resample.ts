// The lanes hold four output frames in a row. Positions are fixed point with 32 bits of fraction.
import { CURSOR } from "../layout";
import { add, all, at, hoisted, joinHigh, joinLow, mul, sub, zipHigh, zipLow } from "./vector";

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
    const t = mul(f32x4.convert_i32x4_s(i32x4.shr_u(fractions, 8)), unit);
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
    const bendHere = sub(slope, sub(here, joinLow(abLow, cdLow)));
    const bendNext = sub(sub(joinHigh(abHigh, cdHigh), next), slope);
    const t = mul(f32x4.convert_i32x4_s(i32x4.shr_u(fractions, 8)), unit);
    const bend = add(bendHere, mul(t, sub(bendNext, bendHere)));
    const bow = sub(mul(t, half), half);
    v128.store(out, add(here, mul(t, add(slope, mul(bow, bend)))));
    fractions = i32x4.add(fractions, fractionStep);
  }
}

/** One output frame, as four partial sums. */
function convolve(position: u64, table: usize, tapBytes: usize, phaseBits: i32): v128 {
  const fraction = position as u32;
  const blend = all((((fraction << phaseBits) >> 8) as i32 as f32) * (1.0 / 16777216.0));
  let taps = table + ((fraction >> (32 - phaseBits)) as usize) * (tapBytes << 1);
  let samples = frameAt(position);
  let sum = all(0);
  for (const end = taps + tapBytes; taps < end; taps += 16, samples += 16) {
    sum = add(sum, mul(v128.load(samples), add(v128.load(taps), mul(blend, v128.load(taps + tapBytes)))));
  }
  return sum;
}

export function resampleSinc(source: i32, target: i32, frames: i32, table: i32, taps: i32, phaseBits: i32): void {
  const step = cursorStep();
  let position = cursorPosition(source - (taps >> 1) + 1);
  for (let out = at(target), end = at(target + frames); out < end; out += 16, position += step << 2) {
    const a = convolve(position, at(table), at(taps), phaseBits);
    const b = convolve(position + step, at(table), at(taps), phaseBits);
    const c = convolve(position + 2 * step, at(table), at(taps), phaseBits);
    const d = convolve(position + 3 * step, at(table), at(taps), phaseBits);
    const ab = add(zipLow(a, b), zipHigh(a, b));
    const cd = add(zipLow(c, d), zipHigh(c, d));
    v128.store(out, add(joinLow(ab, cd), joinHigh(ab, cd)));
  }
}
