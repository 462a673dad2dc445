// AssemblyScript. `../effects.ts` states what each kernel does. The lanes hold four frames in a row.
// V8 moves what a `for` loop alone needs into that loop, so those with much to prepare are `do` loops.
import {
  COMPRESSOR_CUT,
  COMPRESSOR_FALL,
  COMPRESSOR_HELD,
  COMPRESSOR_HOLD,
  COMPRESSOR_HOLD_LEFT,
  COMPRESSOR_KNEE,
  COMPRESSOR_MAKEUP,
  COMPRESSOR_RISE,
  COMPRESSOR_RUNNER_UP,
  COMPRESSOR_SLOPE,
  COMPRESSOR_THRESHOLD,
  DETECTOR_FLOOR,
  DETECTOR_INPUT,
  DETECTOR_TAPS,
  ECHO_FED,
  ECHO_GAIN,
  ECHO_MIX,
  ECHO_POLE,
  HARD,
  LINE,
  LOUDEST_PEAK,
  OCTAVE_EVEN,
  OCTAVE_INPUT,
  OCTAVE_ODD,
  OCTAVE_REACH,
  OCTAVE_TAPS,
  OCTAVE_WORDS,
  PAST,
  SECTION_CROSS,
  SECTION_DIRECT,
  SECTION_FLAT,
  SECTION_INPUT,
  SECTION_OUTPUT,
  SECTION_OWN,
  SECTION_STATE,
  SMALLEST_CUT,
  SOFT,
} from "../layout";
import { sumFiltered } from "./fir";
import { add, all, at, evens, hoisted, joinHigh, joinLow, mul, odds, sub, zipHigh, zipLow } from "./vector";

/** As in `dsp/levels.ts`. */
const NEGLIGIBLE: f32 = 1e-20;

function flushed(samples: v128): v128 {
  return v128.andnot(samples, f32x4.lt(f32x4.abs(samples), all(NEGLIGIBLE)));
}

function magnitudes(word: i32): v128 {
  return f32x4.abs(v128.load(at(word)));
}

/** b a d c */
function swapped(pairs: v128): v128 {
  return v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2);
}

/** What each of two pairs of integrators grows by in a frame with no input. */
function growth(pairs: v128, own: v128, cross: v128): v128 {
  return add(mul(pairs, own), mul(swapped(pairs), cross));
}

/** The first three lanes, a frame later, after the first lane of `first`. */
function delayed(frames: v128, first: v128): v128 {
  return v128.shuffle<f32>(first, frames, 0, 4, 5, 6);
}

/** A filter is linear, so four frames' output and the state after them are sums over four inputs and two integrators. */
function runSection(section: i32, state: i32, row: i32, frames: i32): void {
  const own = v128.load64_splat(at(section + SECTION_OWN));
  const cross = v128.load64_splat(at(section + SECTION_CROSS));

  // What the integrators keep of each input.
  const kept3 = v128.load64_splat(at(section + SECTION_INPUT));
  const kept2 = add(kept3, growth(kept3, own, cross));
  const kept1 = add(kept2, growth(kept2, own, cross));
  const kept0 = add(kept1, growth(kept1, own, cross));
  // What they grow by from each integrator. Apart from the 1 that it starts at, it stays exact at low frequencies.
  let grown = all(0);
  for (let i = 0; i < 4; i++) grown = add(grown, growth(add(grown, f32x4(1, 0, 0, 1)), own, cross));
  const grownOfOwn = v128.shuffle<f32>(grown, grown, 0, 3, 0, 3);
  const grownOfOther = v128.shuffle<f32>(grown, grown, 2, 1, 2, 1);

  // What the four frames hear of each integrator, and of each input.
  const frame0 = v128.load64_splat(at(section + SECTION_OUTPUT));
  const frame1 = add(frame0, growth(frame0, own, swapped(cross)));
  const frame2 = add(frame1, growth(frame1, own, swapped(cross)));
  const frame3 = add(frame2, growth(frame2, own, swapped(cross)));
  const heardOfBand = joinLow(zipLow(frame0, frame1), zipLow(frame2, frame3));
  const heardOfLow = joinHigh(zipLow(frame0, frame1), zipLow(frame2, frame3));
  const response = add(
    mul(heardOfBand, v128.load32_splat(at(section + SECTION_INPUT))),
    mul(heardOfLow, v128.load32_splat(at(section + SECTION_INPUT + 1))),
  );
  const heard0 = delayed(response, v128.load32_splat(at(section + SECTION_DIRECT)));
  const heard1 = delayed(heard0, all(0));
  const heard2 = delayed(heard1, all(0));
  const heard3 = delayed(heard2, all(0));
  // The lanes of `pair` are band, low, band, low.
  const heardOfOwn = v128.shuffle<f32>(heardOfBand, heardOfLow, 0, 5, 2, 7);
  const heardOfOther = v128.shuffle<f32>(heardOfBand, heardOfLow, 4, 1, 6, 3);

  let pair = v128.load64_splat(at(state));
  let samples = at(row);
  do {
    const x0 = v128.load32_splat(samples);
    const x1 = v128.load32_splat(samples, 4);
    const x2 = v128.load32_splat(samples, 8);
    const x3 = v128.load32_splat(samples, 12);
    const other = swapped(pair);
    const heard = add(add(mul(x0, heard0), mul(x1, heard1)), add(mul(x2, heard2), mul(x3, heard3)));
    const kept = add(add(mul(x0, kept0), mul(x1, kept1)), add(mul(x2, kept2), mul(x3, kept3)));
    v128.store(samples, add(heard, add(mul(pair, heardOfOwn), mul(other, heardOfOther))));
    pair = add(add(add(pair, kept), mul(pair, grownOfOwn)), mul(other, grownOfOther));
    samples += 16;
  } while (samples < at(row + frames));
  v128.store64_lane(at(state), flushed(pair), 0);
}

export function runSections(sections: i32, words: i32, stride: i32, line: i32, channels: i32, frames: i32): void {
  for (let channel = 0; channel < channels; channel++, line += LINE) {
    for (let section = sections; section < sections + words; section += stride) {
      const state = section + SECTION_STATE + 2 * channel;
      if (load<f32>(at(section + SECTION_FLAT)) === 0) runSection(section, state, line, frames);
      // A flat one is kept where a slow input would leave it.
      else v128.store64_lane(at(state), zipLow(all(0), v128.load32_splat(at(line + frames - 1))), 0);
    }
  }
}

/** x, x², x³, x⁴ */
function powersOf(x: f64): v128 {
  return f32x4(x as f32, (x * x) as f32, (x * x * x) as f32, (x * x * (x * x)) as f32);
}

/** The library's needs tables in memory. This is the series of artanh, about the nearest power of two. */
function log2(x: f64): f64 {
  const exponent = (reinterpret<i64>(x * Math.SQRT2) >> 52) - 1023;
  const power = reinterpret<f64>(max(exponent + 1023, 1) << 52);
  const z = (x - power) / (x + power);
  const square = z * z;
  return (exponent as f64) + 2 * Math.LOG2E * z * (1 + square * (1 / 3.0 + square * (1 / 5.0 + square * (1 / 7.0))));
}

/** Replaces exponents with their powers of two: Taylor's series, about the nearest whole one. */
function raiseTwo(line: i32, frames: i32): void {
  // Adding this rounds a float to a whole number, which is then in its lowest bits.
  const rounder = hoisted(all(12582912));
  const term0 = hoisted(all(1));
  const term1 = hoisted(all(Mathf.LN2));
  const term2 = mul(term1, mul(term1, all(1 / 2.0)));
  const term3 = mul(term2, mul(term1, all(1 / 3.0)));
  const term4 = mul(term3, mul(term1, all(1 / 4.0)));
  const term5 = mul(term4, mul(term1, all(1 / 5.0)));
  const term6 = mul(term5, mul(term1, all(1 / 6.0)));
  let exponents = at(line);
  do {
    const whole = add(v128.load(exponents), rounder);
    const x = sub(v128.load(exponents), sub(whole, rounder));
    const square = mul(x, x);
    const high = add(add(term3, mul(x, term4)), mul(square, add(term5, mul(x, term6))));
    const sum = add(term0, add(mul(x, term1), mul(square, add(term2, mul(x, high)))));
    v128.store(exponents, i32x4.add(sum, i32x4.shl(whole, 23)));
    exponents += 16;
  } while (exponents < at(line + frames));
}

function numberOf(compressor: i32, index: i32): f64 {
  return load<f64>(at(compressor + 2 * index));
}

function setNumber(compressor: i32, index: i32, value: f64): void {
  store<f64>(at(compressor + 2 * index), value);
}

/** The cut that the curve gives a peak. */
function aimFor(compressor: i32, peak: f32): f64 {
  const knee = numberOf(compressor, COMPRESSOR_KNEE);
  const excess = log2(min(peak as f64, LOUDEST_PEAK)) - numberOf(compressor, COMPRESSOR_THRESHOLD);
  const intoKnee = excess + knee / 2;
  if (intoKnee <= 0) return 0;
  return numberOf(compressor, COMPRESSOR_SLOPE) * (intoKnee < knee ? (intoKnee * intoKnee) / (2 * knee) : excess);
}

/** Replaces peaks with gains in doublings. The held peak seldom changes, and until it does the cut is a geometric series. */
function followPeaks(compressor: i32, line: i32, frames: i32): void {
  const makeup = numberOf(compressor, COMPRESSOR_MAKEUP);
  let cut = numberOf(compressor, COMPRESSOR_CUT);
  let held = numberOf(compressor, COMPRESSOR_HELD) as f32;
  let runnerUp = numberOf(compressor, COMPRESSOR_RUNNER_UP) as f32;
  let holdLeft = numberOf(compressor, COMPRESSOR_HOLD_LEFT) as i32;
  let aim = aimFor(compressor, held);
  const end = at(line + frames);
  for (let peaks = at(line); peaks < end; ) {
    const kept = 1 - numberOf(compressor, aim > cut ? COMPRESSOR_RISE : COMPRESSOR_FALL);
    const keptOfFour = kept * kept * (kept * kept);
    const powers = hoisted(powersOf(kept));
    const aimedGain = hoisted(all((makeup - aim) as f32));
    const heldFour = hoisted(all(held));
    let gap = cut - aim;
    let most = all(runnerUp);
    for (; peaks < end && holdLeft > 4; peaks += 16, holdLeft -= 4, gap *= keptOfFour) {
      const four = v128.load(peaks);
      if (v128.any_true(f32x4.ge(four, heldFour))) break;
      most = f32x4.pmax(most, four);
      v128.store(peaks, sub(aimedGain, mul(all(gap as f32), powers)));
    }
    most = f32x4.pmax(most, joinHigh(most, most));
    runnerUp = f32x4.extract_lane(f32x4.pmax(most, swapped(most)), 0);
    cut = aim + gap;

    // The four frames in which the held peak may change.
    for (const last = min(peaks + 16, end); peaks < last; peaks += 4) {
      if (load<f32>(peaks) > runnerUp) runnerUp = load<f32>(peaks);
      if (--holdLeft <= 0 || runnerUp >= held) {
        if (runnerUp !== held) aim = aimFor(compressor, runnerUp);
        held = runnerUp;
        runnerUp = 0;
        holdLeft = numberOf(compressor, COMPRESSOR_HOLD) as i32;
      }
      cut += (aim - cut) * numberOf(compressor, aim > cut ? COMPRESSOR_RISE : COMPRESSOR_FALL);
      store<f32>(peaks, (makeup - cut) as f32);
    }
  }
  setNumber(compressor, COMPRESSOR_CUT, cut < SMALLEST_CUT ? 0 : cut);
  setNumber(compressor, COMPRESSOR_HELD, min(held as f64, LOUDEST_PEAK));
  setNumber(compressor, COMPRESSOR_RUNNER_UP, runnerUp as f64);
  setNumber(compressor, COMPRESSOR_HOLD_LEFT, holdLeft as f64);
}

export function compress(compressor: i32, line: i32, channels: i32, key: i32, keys: i32, frames: i32): void {
  const gains = key + keys * LINE;
  for (let i = 0; i < frames; i += 4) v128.store(at(gains + i), f32x4.pmax(all(0), magnitudes(key + i)));
  for (key += LINE; key < gains; key += LINE) {
    for (let i = 0; i < frames; i += 4) {
      v128.store(at(gains + i), f32x4.pmax(v128.load(at(gains + i)), magnitudes(key + i)));
    }
  }
  followPeaks(compressor, gains, frames);
  raiseTwo(gains, frames);
  for (; channels > 0; channels--, line += LINE) {
    for (let i = 0; i < frames; i += 4)
      v128.store(at(line + i), mul(v128.load(at(line + i)), v128.load(at(gains + i))));
  }
}

export function echo(loop: i32, line: i32, frames: i32): void {
  const gain = v128.load32_splat(at(loop + ECHO_GAIN));
  const pole = v128.load32_splat(at(loop + ECHO_POLE));
  const poleSquared = mul(pole, pole);
  const powers = powersOf(load<f32>(at(loop + ECHO_POLE)) as f64);
  const wet = v128.load32_splat(at(loop + ECHO_MIX));
  const dry = sub(all(1), wet);
  const negligible = hoisted(all(NEGLIGIBLE));
  let last = v128.load32_splat(at(loop + ECHO_FED));
  let samples = at(line);
  do {
    const input = v128.load(samples);
    const echoes = v128.load(samples + at(LINE));
    // The low-pass: each frame takes in the one before it, then the two before those, then all that went earlier.
    let fed = mul(gain, echoes);
    fed = add(fed, mul(pole, delayed(fed, all(0))));
    fed = add(fed, mul(poleSquared, joinLow(all(0), fed)));
    fed = add(fed, mul(powers, last));
    last = v128.shuffle<f32>(fed, fed, 3, 3, 3, 3);
    v128.store(samples + at(LINE), add(input, v128.andnot(fed, f32x4.lt(f32x4.abs(fed), negligible))));
    v128.store(samples, add(mul(input, dry), mul(echoes, wet)));
    samples += 16;
  } while (samples < at(line + frames));
  v128.store32_lane(at(loop + ECHO_FED), flushed(last), 0);
}

/** Puts the samples kept at `past` before a line's new ones, and keeps the latest in their place. */
function continueLine(line: i32, frames: i32, past: i32): void {
  for (let i = 0; i < PAST; i += 4) v128.store(at(line - PAST + i), v128.load(at(past + i)));
  for (let i = 0; i < PAST; i += 4) v128.store(at(past + i), v128.load(at(line + frames - PAST + i)));
}

/** The even samples are only delayed, and the odd ones are interpolated. */
function double(octave: i32, line: i32, frames: i32, odd: i32): void {
  const reach = load<f32>(at(octave + OCTAVE_REACH)) as i32;
  continueLine(line, frames, octave + OCTAVE_INPUT);
  sumFiltered(line, 0, 1, octave + OCTAVE_TAPS, 2 * reach, odd, frames);
  // Backwards, so that nothing is written over before it has been read.
  for (let i = (frames - 1) & ~3; i >= 0; i -= 4) {
    const early = v128.load(at(line + i - reach));
    const late = v128.load(at(odd + i));
    v128.store(at(line + 2 * i), zipLow(early, late));
    v128.store(at(line + 2 * i), zipHigh(early, late), 16);
  }
}

function halve(octave: i32, line: i32, frames: i32, even: i32, odd: i32): void {
  const reach = load<f32>(at(octave + OCTAVE_REACH)) as i32;
  for (let i = 0; i < frames; i += 4) {
    v128.store(at(even + i), evens(at(line + 2 * i)));
    v128.store(at(odd + i), odds(at(line + 2 * i)));
  }
  continueLine(even, frames, octave + OCTAVE_EVEN);
  continueLine(odd, frames, octave + OCTAVE_ODD);
  sumFiltered(odd - 1, 0, 1, octave + OCTAVE_TAPS, 2 * reach, line, frames);
  const half = hoisted(all(0.5));
  for (let i = 0; i < frames; i += 4) {
    v128.store(at(line + i), mul(half, add(v128.load(at(line + i)), v128.load(at(even + i - reach)))));
  }
}

/** Taylor's series, within a quarter turn of a whole number of half turns. */
function sine(angle: v128): v128 {
  const halfTurns = f32x4.nearest(mul(angle, all(1 / Mathf.PI)));
  // π in two parts, the first of which is so short that its product is exact.
  const x = sub(sub(angle, mul(halfTurns, all(3.140625))), mul(halfTurns, all((Math.PI - 3.140625) as f32)));
  const square = mul(x, x);
  let sum = sub(all(1 / 362880.0), mul(square, all(1 / 39916800.0)));
  sum = sub(all(1 / 5040.0), mul(square, sum));
  sum = sub(all(1 / 120.0), mul(square, sum));
  sum = sub(all(1 / 6.0), mul(square, sum));
  sum = sub(all(1), mul(square, sum));
  return v128.xor(mul(x, sum), i32x4.shl(i32x4.trunc_sat_f32x4_s(halfTurns), 31));
}

export function shape(octaves: i32, count: i32, curve: i32, line: i32, frames: i32): void {
  for (let i = 0; i < count; i++) double(octaves + i * OCTAVE_WORDS, line, frames << i, line + LINE);
  const one = hoisted(all(1));
  const minusOne = hoisted(all(-1));
  for (let samples = at(line), end = at(line + (frames << count)); samples < end; samples += 16) {
    const x = v128.load(samples);
    if (curve === SOFT) v128.store(samples, f32x4.div(x, f32x4.sqrt(add(one, mul(x, x)))));
    else if (curve === HARD) v128.store(samples, f32x4.pmin(f32x4.pmax(x, minusOne), one));
    else v128.store(samples, sine(x));
  }
  for (let i = count - 1; i >= 0; i--)
    halve(octaves + i * OCTAVE_WORDS, line, frames << i, line + LINE, line + 2 * LINE);
}

/** Raises `peak` to `middle`, and where that is a crest to the top of a parabola through it. `pmax` ignores a NaN. */
function raised(peak: v128, before: v128, middle: v128, after: v128): v128 {
  const isCrest = v128.and(f32x4.gt(middle, before), f32x4.ge(middle, after));
  const tilt = sub(after, before);
  const rise = mul(tilt, f32x4.div(tilt, mul(all(8), add(sub(middle, before), sub(middle, after)))));
  return f32x4.pmax(f32x4.pmax(peak, middle), add(middle, v128.and(rise, isCrest)));
}

export function findPeaks(detector: i32, reach: i32, line: i32, frames: i32, peaks: i32): bool {
  continueLine(line, frames, detector + DETECTOR_INPUT);
  let most = all(0);
  for (let i = frames - 4; i > -PAST; i -= 4) most = f32x4.pmax(most, magnitudes(line + i));
  most = f32x4.pmax(most, magnitudes(line - PAST));
  if (!v128.any_true(f32x4.gt(most, v128.load32_splat(at(detector + DETECTOR_FLOOR))))) return false;

  // The last phase begins a frame early, as it comes before the first sample too.
  const phases = line + LINE;
  sumFiltered(line, 0, 1, detector + DETECTOR_TAPS, PAST, phases, frames);
  sumFiltered(line, 0, 1, detector + DETECTOR_TAPS + PAST, PAST, phases + LINE, frames);
  sumFiltered(line - 1, 0, 1, detector + DETECTOR_TAPS + 2 * PAST, PAST, phases + 2 * LINE - 1, frames + 1);
  for (let i = 0; i < frames; i += 4) {
    const sample = magnitudes(line + i - reach);
    const quarter = magnitudes(phases + i);
    const half = magnitudes(phases + LINE + i);
    const threeQuarters = magnitudes(phases + 2 * LINE + i);
    let peak = inline.always(raised(v128.load(at(peaks + i)), magnitudes(phases + 2 * LINE + i - 1), sample, quarter));
    peak = inline.always(raised(peak, sample, quarter, half));
    peak = inline.always(raised(peak, quarter, half, threeQuarters));
    v128.store(at(peaks + i), inline.always(raised(peak, half, threeQuarters, magnitudes(line + i - reach + 1))));
  }
  return true;
}
