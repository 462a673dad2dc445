import { BROKEN, FRAMES, RAMP_WORDS, ROW, SILENT, SOUNDING } from "../layout";
import { add, all, at, hoisted, mul } from "./vector";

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
