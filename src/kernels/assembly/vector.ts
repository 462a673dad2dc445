import { SPARE_VECTOR } from "../layout";

// Short names for arithmetic on four floats. All of these are inlined.

/** The byte address of a word. */
export function at(word: i32): usize {
  return (word as usize) << 2;
}

export function all(x: f32): v128 {
  return f32x4.splat(x);
}

/** V8 builds a constant or a splat anew on every turn of a loop. One that has come from memory stays in its register. */
export function hoisted(vector: v128): v128 {
  v128.store(at(SPARE_VECTOR), vector);
  return v128.load(at(SPARE_VECTOR));
}

export function add(a: v128, b: v128): v128 {
  return f32x4.add(a, b);
}

export function sub(a: v128, b: v128): v128 {
  return f32x4.sub(a, b);
}

export function mul(a: v128, b: v128): v128 {
  return f32x4.mul(a, b);
}

export function toFloats(integers: v128): v128 {
  return f32x4.convert_i32x4_s(integers);
}

// A 4 × 4 transpose is two rounds: interleave the pairs of vectors, then join their halves.

/** a0 b0 a1 b1 */
export function zipLow(a: v128, b: v128): v128 {
  return v128.shuffle<f32>(a, b, 0, 4, 1, 5);
}

/** a2 b2 a3 b3 */
export function zipHigh(a: v128, b: v128): v128 {
  return v128.shuffle<f32>(a, b, 2, 6, 3, 7);
}

/** a0 a1 b0 b1 */
export function joinLow(a: v128, b: v128): v128 {
  return v128.shuffle<f64>(a, b, 0, 2);
}

/** a2 a3 b2 b3 */
export function joinHigh(a: v128, b: v128): v128 {
  return v128.shuffle<f64>(a, b, 1, 3);
}

/** Of the eight floats at `source`. */
export function evens(source: usize): v128 {
  return v128.shuffle<f32>(v128.load(source), v128.load(source, 16), 0, 2, 4, 6);
}

export function odds(source: usize): v128 {
  return v128.shuffle<f32>(v128.load(source), v128.load(source, 16), 1, 3, 5, 7);
}

/** Stores four frames of four tracks, one frame in each vector, to the tracks' own rows. */
export function storeTile(a: usize, b: usize, c: usize, d: usize, y0: v128, y1: v128, y2: v128, y3: v128): void {
  const earlyLow = zipLow(y0, y1);
  const lateLow = zipLow(y2, y3);
  v128.store(a, joinLow(earlyLow, lateLow));
  v128.store(b, joinHigh(earlyLow, lateLow));
  const earlyHigh = zipHigh(y0, y1);
  const lateHigh = zipHigh(y2, y3);
  v128.store(c, joinLow(earlyHigh, lateHigh));
  v128.store(d, joinHigh(earlyHigh, lateHigh));
}
