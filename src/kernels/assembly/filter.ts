// A filter feeds back on itself, so its frames can't share a vector. Here the lanes hold four different tracks, and
// tiles of four frames are transposed on the way in and out.
import {
  FILTER_BAND,
  FILTER_CUTOFF_FROM,
  FILTER_CUTOFF_TO,
  FILTER_LOW,
  FILTER_ONSET,
  FILTER_WET_FROM,
  FILTER_WET_TO,
  FRAMES,
  JOB_WORDS,
  QUAD_WORDS,
  QUADS,
} from "../layout";
import { add, all, at, hoisted, joinHigh, joinLow, mul, storeTile, sub, zipHigh, zipLow } from "./vector";

/** Twice the damping ratio of a Butterworth filter. */
const DAMPING: f32 = Mathf.SQRT2;

function rowOf(jobs: i32, lane: i32): usize {
  return at(load<i32>(at(jobs + lane * JOB_WORDS)));
}

function fieldOf(jobs: i32, lane: i32, field: i32): usize {
  return at(load<i32>(at(jobs + lane * JOB_WORDS + 1)) + field);
}

function gather(jobs: i32, field: i32): v128 {
  let lanes = v128.load32_zero(fieldOf(jobs, 0, field));
  lanes = v128.load32_lane(fieldOf(jobs, 1, field), lanes, 1);
  lanes = v128.load32_lane(fieldOf(jobs, 2, field), lanes, 2);
  return v128.load32_lane(fieldOf(jobs, 3, field), lanes, 3);
}

/** Stores an integrator. WebAssembly has no flush-to-zero, so a tiny value is zeroed before it turns denormal. */
function scatter(jobs: i32, field: i32, state: v128): void {
  const lanes = v128.and(state, f32x4.gt(f32x4.abs(state), all(1e-12)));
  v128.store32_lane(fieldOf(jobs, 0, field), lanes, 0);
  v128.store32_lane(fieldOf(jobs, 1, field), lanes, 1);
  v128.store32_lane(fieldOf(jobs, 2, field), lanes, 2);
  v128.store32_lane(fieldOf(jobs, 3, field), lanes, 3);
}

/** A filter's output, from its input and the sums of each integrator before and after the frame. */
function respond(highpass: bool, half: v128, x: v128, bandSum: v128, lowSum: v128): v128 {
  const low = mul(lowSum, half);
  return highpass ? sub(sub(x, low), mul(bandSum, all(DAMPING / 2))) : low;
}

// A quad is four filters at work: a vector for each of these, by its offset in bytes.
const KEEP = 0;
const CROSS = 16;
const DIRECT = 32;
const BAND = 48;
const LOW = 64;
const ROWS = 80;

/** The trapezoidal state-variable filter in state-space form, which has the shortest feedback path. */
function openQuad(jobs: i32, quad: usize): void {
  const g = gather(jobs, FILTER_CUTOFF_TO);
  const twice = f32x4.div(all(2), add(all(1), mul(g, add(g, all(DAMPING)))));
  v128.store(quad, sub(twice, all(1)), KEEP);
  v128.store(quad, mul(g, twice), CROSS);
  v128.store(quad, mul(g, mul(g, twice)), DIRECT);
  v128.store(quad, gather(jobs, FILTER_BAND), BAND);
  v128.store(quad, gather(jobs, FILTER_LOW), LOW);
  for (let lane = 0; lane < 4; lane++) store<usize>(quad + at(lane), rowOf(jobs, lane), ROWS);
}

function runTile(quad: usize, offset: usize, highpass: bool, half: v128): void {
  const a = load<usize>(quad, ROWS) + offset;
  const b = load<usize>(quad, ROWS + 4) + offset;
  const c = load<usize>(quad, ROWS + 8) + offset;
  const d = load<usize>(quad, ROWS + 12) + offset;
  const keep = v128.load(quad, KEEP);
  const cross = v128.load(quad, CROSS);
  const direct = v128.load(quad, DIRECT);
  let band = v128.load(quad, BAND);
  let low = v128.load(quad, LOW);
  const fromA = v128.load(a);
  const fromB = v128.load(b);
  const fromC = v128.load(c);
  const fromD = v128.load(d);
  const abLow = zipLow(fromA, fromB);
  const cdLow = zipLow(fromC, fromD);
  const abHigh = zipHigh(fromA, fromB);
  const cdHigh = zipHigh(fromC, fromD);

  const x0 = joinLow(abLow, cdLow);
  const band1 = add(mul(keep, band), mul(cross, sub(x0, low)));
  const low1 = add(add(low, mul(cross, band)), mul(direct, sub(x0, low)));
  const y0 = respond(highpass, half, x0, add(band, band1), add(low, low1));

  const x1 = joinHigh(abLow, cdLow);
  const band2 = add(mul(keep, band1), mul(cross, sub(x1, low1)));
  const low2 = add(add(low1, mul(cross, band1)), mul(direct, sub(x1, low1)));
  const y1 = respond(highpass, half, x1, add(band1, band2), add(low1, low2));

  const x2 = joinLow(abHigh, cdHigh);
  const band3 = add(mul(keep, band2), mul(cross, sub(x2, low2)));
  const low3 = add(add(low2, mul(cross, band2)), mul(direct, sub(x2, low2)));
  const y2 = respond(highpass, half, x2, add(band2, band3), add(low2, low3));

  const x3 = joinHigh(abHigh, cdHigh);
  band = add(mul(keep, band3), mul(cross, sub(x3, low3)));
  low = add(add(low3, mul(cross, band3)), mul(direct, sub(x3, low3)));
  const y3 = respond(highpass, half, x3, add(band3, band), add(low3, low));

  v128.store(quad, band, BAND);
  v128.store(quad, low, LOW);
  storeTile(a, b, c, d, y0, y1, y2, y3);
}

/** Each frame of a quad must wait for the one before, so the quads take turns, and their waits overlap. */
function runQuads(end: usize, highpass: bool): void {
  const half = hoisted(all(0.5));
  for (let offset: usize = 0; offset < at(FRAMES); offset += 16) {
    for (let quad = at(QUADS); quad < end; quad += at(QUAD_WORDS)) inline.always(runTile(quad, offset, highpass, half));
  }
}

export function filterSteady(jobs: i32, count: i32, highpass: bool): void {
  const end = at(QUADS + (count >> 2) * QUAD_WORDS);
  for (let quad = at(QUADS), job = jobs; quad < end; quad += at(QUAD_WORDS), job += 4 * JOB_WORDS) openQuad(job, quad);
  // Two calls, so that each is inlined with its branch folded away.
  if (highpass) inline.always(runQuads(end, true));
  else inline.always(runQuads(end, false));
  for (let quad = at(QUADS), job = jobs; quad < end; quad += at(QUAD_WORDS), job += 4 * JOB_WORDS) {
    scatter(job, FILTER_BAND, v128.load(quad, BAND));
    scatter(job, FILTER_LOW, v128.load(quad, LOW));
  }
}

function runGliding(jobs: i32, highpass: bool): void {
  const gFrom = gather(jobs, FILTER_CUTOFF_FROM);
  const onset = gather(jobs, FILTER_ONSET);
  const perFrame = f32x4.div(all(1), sub(all(FRAMES as f32), onset));
  const gStep = mul(sub(gather(jobs, FILTER_CUTOFF_TO), gFrom), perFrame);
  const wetFrom = gather(jobs, FILTER_WET_FROM);
  const wetStep = mul(sub(gather(jobs, FILTER_WET_TO), wetFrom), perFrame);
  const half = hoisted(all(0.5));
  let band = gather(jobs, FILTER_BAND);
  let low = gather(jobs, FILTER_LOW);
  const a = rowOf(jobs, 0);
  const b = rowOf(jobs, 1);
  const c = rowOf(jobs, 2);
  const d = rowOf(jobs, 3);
  const zero = hoisted(all(0));
  const one = hoisted(all(1));
  const damping = hoisted(all(DAMPING));
  let sinceOnset = sub(zero, onset);
  for (let i: usize = 0; i < at(FRAMES); i += 4) {
    const ab = v128.load32_lane(b + i, v128.load32_zero(a + i), 1);
    const x = joinLow(ab, v128.load32_lane(d + i, v128.load32_zero(c + i), 1));
    sinceOnset = add(sinceOnset, one);
    const frame = f32x4.pmax(sinceOnset, zero);
    const g = add(gFrom, mul(gStep, frame));
    const twice = f32x4.div(add(one, one), add(one, mul(g, add(g, damping))));
    const cross = mul(g, twice);
    const nextBand = add(mul(sub(twice, one), band), mul(cross, sub(x, low)));
    const nextLow = add(add(low, mul(cross, band)), mul(mul(g, cross), sub(x, low)));
    const filtered = respond(highpass, half, x, add(band, nextBand), add(low, nextLow));
    const y = add(x, mul(sub(filtered, x), add(wetFrom, mul(wetStep, frame))));
    band = nextBand;
    low = nextLow;
    v128.store32_lane(a + i, y, 0);
    v128.store32_lane(b + i, y, 1);
    v128.store32_lane(c + i, y, 2);
    v128.store32_lane(d + i, y, 3);
  }
  scatter(jobs, FILTER_BAND, band);
  scatter(jobs, FILTER_LOW, low);
}

export function filterGliding(jobs: i32, count: i32, highpass: bool): void {
  for (const end = jobs + count * JOB_WORDS; jobs < end; jobs += 4 * JOB_WORDS) runGliding(jobs, highpass);
}
