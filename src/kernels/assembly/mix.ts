import {
  BROKEN,
  FRAMES,
  GAIN_WORDS,
  METER_BLOCKS,
  MIX_GAINS,
  MIX_LEVEL,
  MIX_WORDS,
  RAMP_WORDS,
  ROW,
  SILENT,
  SOUNDING,
} from "../layout";
import { add, all, at, hoisted, joinHigh, joinLow, mul, sub, zipLow } from "./vector";

function addSteady(source: usize, target: usize, gain: v128): void {
  for (const end = source + at(FRAMES); source < end; source += 64, target += 64) {
    v128.store(target, add(v128.load(target), mul(v128.load(source), gain)));
    v128.store(target, add(v128.load(target, 16), mul(v128.load(source, 16), gain)), 16);
    v128.store(target, add(v128.load(target, 32), mul(v128.load(source, 32), gain)), 32);
    v128.store(target, add(v128.load(target, 48), mul(v128.load(source, 48), gain)), 48);
  }
}

/** A ramp's gains for the first four frames of the block. */
function firstGains(from: f32, to: f32): v128 {
  return add(all(from), mul(all((to - from) / (FRAMES as f32)), f32x4(1, 2, 3, 4)));
}

/** What a ramp gains in four frames. */
function gainStep(from: f32, to: f32): v128 {
  return hoisted(all((4 * (to - from)) / (FRAMES as f32)));
}

function addRamped(source: usize, target: usize, from: f32, to: f32): void {
  const step = gainStep(from, to);
  const twoSteps = hoisted(add(step, step));
  let gain = firstGains(from, to);
  for (const end = source + at(FRAMES); source < end; source += 32, target += 32, gain = add(gain, twoSteps)) {
    v128.store(target, add(v128.load(target), mul(v128.load(source), gain)));
    v128.store(target, add(v128.load(target, 16), mul(v128.load(source, 16), add(gain, step))), 16);
  }
}

function addRow(source: i32, target: i32, from: f32, to: f32): void {
  if (from !== to) addRamped(at(source), at(target), from, to);
  else if (to !== 0) addSteady(at(source), at(target), hoisted(all(to)));
}

export function spread(row: i32, target: i32, channels: i32, gains: i32, level: i32): void {
  const from = load<f32>(at(level));
  const to = load<f32>(at(level), 4);
  for (let channel = 0; channel < channels; channel++, target += ROW, gains += RAMP_WORDS) {
    addRow(row, target, from * load<f32>(at(gains)), to * load<f32>(at(gains), 4));
  }
}

function fieldOf(jobs: i32, job: i32, field: i32): usize {
  return at(load<i32>(at(jobs + job * MIX_WORDS + field)));
}

/** A job's ramp to one output, in the low lanes. */
function rampOf(jobs: i32, job: i32, channel: i32): v128 {
  const gain = v128.load64_zero(fieldOf(jobs, job, MIX_GAINS) + at(channel * GAIN_WORDS));
  return mul(gain, v128.load64_zero(fieldOf(jobs, job, MIX_LEVEL)));
}

function weigh(a: v128, b: v128, c: v128, d: v128, wa: v128, wb: v128, wc: v128, wd: v128): v128 {
  return add(add(mul(a, wa), mul(b, wb)), add(mul(c, wc), mul(d, wd)));
}

/**
 * Adds the jobs' rows by two sets of gains, each with a lane for each job. The second set is for the row `other`, or
 * with none it is what the first set gains over the block. Loading a sample costs more than using it twice.
 */
function addFour(jobs: i32, target: usize, first: v128, other: usize, second: v128): void {
  const rowA = fieldOf(jobs, 0, 0);
  const rowB = fieldOf(jobs, 1, 0);
  const rowC = fieldOf(jobs, 2, 0);
  const rowD = fieldOf(jobs, 3, 0);
  const firstA = hoisted(all(f32x4.extract_lane(first, 0)));
  const firstB = hoisted(all(f32x4.extract_lane(first, 1)));
  const firstC = hoisted(all(f32x4.extract_lane(first, 2)));
  const firstD = hoisted(all(f32x4.extract_lane(first, 3)));
  const secondA = hoisted(all(f32x4.extract_lane(second, 0)));
  const secondB = hoisted(all(f32x4.extract_lane(second, 1)));
  const secondC = hoisted(all(f32x4.extract_lane(second, 2)));
  const secondD = hoisted(all(f32x4.extract_lane(second, 3)));
  if (other) {
    for (let i: usize = 0; i < at(FRAMES); i += 16) {
      const a = v128.load(rowA + i);
      const b = v128.load(rowB + i);
      const c = v128.load(rowC + i);
      const d = v128.load(rowD + i);
      v128.store(target + i, add(v128.load(target + i), weigh(a, b, c, d, firstA, firstB, firstC, firstD)));
      v128.store(other + i, add(v128.load(other + i), weigh(a, b, c, d, secondA, secondB, secondC, secondD)));
    }
    return;
  }
  const step = gainStep(0, 1);
  for (let i: usize = 0, share = firstGains(0, 1); i < at(FRAMES); i += 16, share = add(share, step)) {
    const a = v128.load(rowA + i);
    const b = v128.load(rowB + i);
    const c = v128.load(rowC + i);
    const d = v128.load(rowD + i);
    const changed = mul(share, weigh(a, b, c, d, secondA, secondB, secondC, secondD));
    v128.store(target + i, add(v128.load(target + i), add(weigh(a, b, c, d, firstA, firstB, firstC, firstD), changed)));
  }
}

export function mix(jobs: i32, target: i32, channels: i32): void {
  // An output whose gains stand still waits for a second.
  let waiting: usize = 0;
  let waitingGains = all(0);
  for (let channel = 0; channel < channels; channel++, target += ROW) {
    const ab = zipLow(rampOf(jobs, 0, channel), rampOf(jobs, 1, channel));
    const cd = zipLow(rampOf(jobs, 2, channel), rampOf(jobs, 3, channel));
    const from = joinLow(ab, cd);
    const change = sub(joinHigh(ab, cd), from);
    if (v128.any_true(f32x4.abs(change))) addFour(jobs, at(target), from, 0, change);
    else if (v128.any_true(f32x4.abs(from))) {
      if (waiting) addFour(jobs, waiting, waitingGains, at(target), from);
      waiting = waiting ? 0 : at(target);
      waitingGains = from;
    }
  }
  if (waiting) addFour(jobs, waiting, waitingGains, 0, all(0));
}

export function accumulate(source: i32, target: i32, rows: i32, ramp: i32): void {
  for (let row = 0; row < rows; row++) {
    addRow(source + row * ROW, target + row * ROW, load<f32>(at(ramp)), load<f32>(at(ramp), 4));
  }
}

export function scale(row: i32, rows: i32, ramp: i32): void {
  const from = load<f32>(at(ramp));
  const to = load<f32>(at(ramp), 4);
  const step = gainStep(from, to);
  for (; rows > 0; rows--, row += ROW) {
    let gain = firstGains(from, to);
    for (let sample = at(row), end = at(row + FRAMES); sample < end; sample += 16, gain = add(gain, step)) {
      v128.store(sample, mul(v128.load(sample), gain));
    }
  }
}

// `memory.copy` and `memory.fill` leave WebAssembly for a runtime call, which costs more than a row does.

export function copy(source: i32, target: i32, words: i32): void {
  let i = 0;
  for (; i + 4 <= words; i += 4) v128.store(at(target + i), v128.load(at(source + i)));
  for (; i < words; i++) store<f32>(at(target + i), load<f32>(at(source + i)));
}

export function copyMetered(source: i32, target: i32, rows: i32, meter: i32): void {
  // The floor keeps a meter of silence above the denormal range.
  let even = all(1e-30);
  let odd = even;
  let likeness = even;
  for (; rows > 0; rows--, source += ROW, target += ROW) {
    for (let i: usize = 0; i < at(FRAMES); i += 32) {
      const a = v128.load(at(source) + i);
      const b = v128.load(at(source) + i, 16);
      likeness = add(likeness, add(mul(a, v128.load(at(target) + i)), mul(b, v128.load(at(target) + i, 16))));
      v128.store(at(target) + i, a);
      v128.store(at(target) + i, b, 16);
      even = add(even, mul(a, a));
      odd = add(odd, mul(b, b));
    }
  }
  moveMeter(meter, add(even, odd));
  moveMeter(meter + 1, likeness);
}

function moveMeter(meter: i32, four: v128): void {
  const two = add(four, joinHigh(four, four));
  const power = (f32x4.extract_lane(two, 0) + f32x4.extract_lane(two, 1)) / (FRAMES as f32);
  const before = load<f32>(at(meter));
  store<f32>(at(meter), before + (power - before) / (METER_BLOCKS as f32));
}

export function clear(target: i32, words: i32): void {
  let i = 0;
  for (; i + 4 <= words; i += 4) v128.store(at(target + i), all(0));
  for (; i < words; i++) store<f32>(at(target + i), 0);
}

export function inspect(row: i32, rows: i32): i32 {
  // Without its sign a float sorts like an integer, and NaN sorts above infinity.
  let most = all(0);
  for (; rows > 0; rows--, row += ROW) {
    for (let sample = at(row), end = at(row + FRAMES); sample < end; sample += 16) {
      most = i32x4.max_s(most, f32x4.abs(v128.load(sample)));
    }
  }
  if (v128.any_true(i32x4.gt_s(most, all(1e6)))) return BROKEN;
  return v128.any_true(i32x4.gt_s(most, all(1e-6))) ? SOUNDING : SILENT;
}
