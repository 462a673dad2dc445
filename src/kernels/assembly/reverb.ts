// AssemblyScript. `../kernels.ts` states what the kernels do. The lanes hold four frames in a row.
import {
  REVERB_BASS,
  REVERB_CORNER,
  REVERB_FEEDS,
  REVERB_FILTERED,
  REVERB_POLES,
  REVERB_READS,
  REVERB_RING,
  REVERB_SHELVES,
  REVERB_WRITES,
} from "../layout";
import { add, all, at, hoisted, joinHigh, joinLow, mul, sub, zipHigh, zipLow } from "./vector";

/** Keeps a loop's level above the denormal range, and under what `sumTaps` lets out of it. */
const BIAS: f32 = 1e-26;
/** As in `dsp/levels.ts`. */
const NEGLIGIBLE: f32 = 1e-20;

/** Where in the ring four lines are at a frame. */
function placesOf(lines: i32, frame: i32, mask: i32): v128 {
  return v128.and(i32x4.add(v128.load(at(lines)), i32x4.splat(frame)), i32x4.splat(mask));
}

/** How many frames to take in one run, in which no place wraps: whole vectors, or else one frame. */
function runLength(places: v128, mask: i32, left: i32): i32 {
  const pairs = i32x4.max_s(places, joinHigh(places, places));
  const room = min(left, mask + 1 - max(i32x4.extract_lane(pairs, 0), i32x4.extract_lane(pairs, 1)));
  return max(1, room & ~3);
}

/** A run of one frame loads a whole vector too, as there is memory past the ring, but stores only the first lane. */
function put(address: usize, vector: v128, run: i32): void {
  if (run > 1) v128.store(address, vector);
  else v128.store32_lane(address, vector, 0);
}

function putMixed(ring: usize, writes: v128, a: v128, b: v128, c: v128, d: v128, run: i32): void {
  const frontSum = add(a, b);
  const frontDifference = sub(a, b);
  const backSum = add(c, d);
  const backDifference = sub(c, d);
  inline.always(put(ring + at(i32x4.extract_lane(writes, 0)), add(frontSum, backSum), run));
  inline.always(put(ring + at(i32x4.extract_lane(writes, 1)), add(frontDifference, backDifference), run));
  inline.always(put(ring + at(i32x4.extract_lane(writes, 2)), sub(frontSum, backSum), run));
  inline.always(put(ring + at(i32x4.extract_lane(writes, 3)), sub(frontDifference, backDifference), run));
}

export function scatter(job: i32, mask: i32, first: i32, frames: i32): void {
  const feed = hoisted(v128.load32_splat(at(job + REVERB_FEEDS)));
  for (let done = 0, run = 0; done < frames; done += run) {
    const reads = placesOf(job + REVERB_READS, first + done, mask);
    const writes = placesOf(job + REVERB_WRITES, first + done, mask);
    run = runLength(i32x4.max_s(reads, writes), mask, frames - done);
    for (let ring = at(job + REVERB_RING), end = ring + at(run); ring < end; ring += 16) {
      const a = mul(feed, v128.load(ring + at(i32x4.extract_lane(reads, 0))));
      const b = mul(feed, v128.load(ring + at(i32x4.extract_lane(reads, 1))));
      const c = mul(feed, v128.load(ring + at(i32x4.extract_lane(reads, 2))));
      const d = mul(feed, v128.load(ring + at(i32x4.extract_lane(reads, 3))));
      inline.always(putMixed(ring, writes, a, b, c, d, run));
    }
  }
}

export function circulate(job: i32, mask: i32, inlet: i32, first: i32, frames: i32): void {
  const bias = hoisted(all(BIAS));
  const feeds = v128.load(at(job + REVERB_FEEDS));
  const poles = v128.load(at(job + REVERB_POLES));
  const shelves = v128.load(at(job + REVERB_SHELVES));
  const hasShelves = v128.any_true(f32x4.abs(shelves));
  const corner = v128.load(at(job + REVERB_CORNER));
  const kept = sub(all(1), corner);
  let filtered = v128.load(at(job + REVERB_FILTERED));
  let bass = v128.load(at(job + REVERB_BASS));
  for (let done = 0, run = 0; done < frames; done += run) {
    const reads = placesOf(job + REVERB_READS, first + done, mask);
    const writes = placesOf(job + REVERB_WRITES, first + done, mask);
    const inletPlace = (first + done + inlet) & mask;
    run = runLength(i32x4.max_s(i32x4.max_s(reads, writes), i32x4.splat(inletPlace)), mask, frames - done);
    for (let ring = at(job + REVERB_RING), end = ring + at(run); ring < end; ring += 16) {
      const a = v128.load(ring + at(i32x4.extract_lane(reads, 0)));
      const b = v128.load(ring + at(i32x4.extract_lane(reads, 1)));
      const c = v128.load(ring + at(i32x4.extract_lane(reads, 2)));
      const d = v128.load(ring + at(i32x4.extract_lane(reads, 3)));
      // Each frame of a filter waits for the last, so here the lanes are transposed to hold the four ways.
      let frame0 = add(mul(feeds, joinLow(zipLow(a, b), zipLow(c, d))), mul(poles, filtered));
      let frame1 = add(mul(feeds, joinHigh(zipLow(a, b), zipLow(c, d))), mul(poles, frame0));
      let frame2 = add(mul(feeds, joinLow(zipHigh(a, b), zipHigh(c, d))), mul(poles, frame1));
      let frame3 = add(mul(feeds, joinHigh(zipHigh(a, b), zipHigh(c, d))), mul(poles, frame2));
      filtered = run > 1 ? frame3 : frame0;
      if (hasShelves) {
        const bass0 = add(mul(corner, frame0), mul(kept, bass));
        const bass1 = add(mul(corner, frame1), mul(kept, bass0));
        const bass2 = add(mul(corner, frame2), mul(kept, bass1));
        const bass3 = add(mul(corner, frame3), mul(kept, bass2));
        bass = run > 1 ? bass3 : bass0;
        frame0 = add(frame0, mul(shelves, bass0));
        frame1 = add(frame1, mul(shelves, bass1));
        frame2 = add(frame2, mul(shelves, bass2));
        frame3 = add(frame3, mul(shelves, bass3));
      }
      const wayA = joinLow(zipLow(frame0, frame1), zipLow(frame2, frame3));
      const wayB = joinHigh(zipLow(frame0, frame1), zipLow(frame2, frame3));
      const wayC = joinLow(zipHigh(frame0, frame1), zipHigh(frame2, frame3));
      const wayD = joinHigh(zipHigh(frame0, frame1), zipHigh(frame2, frame3));
      const fed = add(add(wayA, v128.load(ring + at(inletPlace))), bias);
      inline.always(putMixed(ring, writes, fed, wayB, wayC, wayD, run));
    }
  }
  v128.store(at(job + REVERB_FILTERED), filtered);
  v128.store(at(job + REVERB_BASS), bass);
}

export function sumTaps(job: i32, mask: i32, target: i32, first: i32, frames: i32): void {
  const negligible = hoisted(all(NEGLIGIBLE));
  for (let done = 0, run = 0; done < frames; done += run) {
    const taps = placesOf(job + REVERB_READS, first + done, mask);
    run = runLength(taps, mask, frames - done);
    for (let frame = 0; frame < run; frame += 4) {
      const ring = at(job + REVERB_RING + frame);
      const a = v128.load(ring + at(i32x4.extract_lane(taps, 0)));
      const b = v128.load(ring + at(i32x4.extract_lane(taps, 1)));
      const c = v128.load(ring + at(i32x4.extract_lane(taps, 2)));
      const d = v128.load(ring + at(i32x4.extract_lane(taps, 3)));
      const sum = add(add(a, b), sub(c, d));
      inline.always(put(at(target + done + frame), v128.andnot(sum, f32x4.lt(f32x4.abs(sum), negligible)), run));
    }
  }
}
