import { interpolationTaps } from "./interpolation-taps.ts";

const TAPER = 4;

/** The top of the parabola through three evenly spaced magnitudes, or the middle one if it is no crest. */
function crest(before: number, middle: number, after: number): number {
  if (middle <= before || middle < after) return middle;
  return middle + ((after - before) * (after - before)) / (8 * (2 * middle - before - after));
}

/** Finds the peaks that lie between one channel's samples, by looking at it four times oversampled. */
export class TruePeakDetector {
  /** Peaks up to this level don't matter to the caller, so a block that can't exceed it is skipped. */
  floor = 0;
  readonly latencyFrames: number;
  /** The last `2 * latencyFrames` samples, then the block. */
  readonly #recent: Float32Array;
  /** Magnitudes at every quarter of a frame, from one frame before the block. */
  readonly #oversampled: Float32Array;
  readonly #halfway: Float64Array;
  /** The taps for one and three quarters mirror each other, so they share an even and an odd part. */
  readonly #even: Float64Array;
  readonly #odd: Float64Array;
  /** No true peak is more than this many times the largest sample near it. */
  readonly #worstRise: number;

  /** Each estimate weighs `reach` samples on either side. */
  constructor(maxFrames: number, reach = 16) {
    const quarter = interpolationTaps(reach, 0.25, TAPER);
    const last = quarter.length - 1;
    this.latencyFrames = reach;
    this.#recent = new Float32Array(2 * reach + maxFrames);
    this.#oversampled = new Float32Array(4 * (maxFrames + 1) + 1);
    this.#halfway = interpolationTaps(reach, 0.5, TAPER);
    this.#even = quarter.map((tap, i) => (tap + quarter[last - i]) / 2);
    this.#odd = quarter.map((tap, i) => (tap - quarter[last - i]) / 2);
    this.#worstRise = (9 / 8) * this.#halfway.reduce((sum, tap) => sum + Math.abs(tap), 0);
  }

  /** Raises each of `peaks` to the signal's peak from `latencyFrames` before that frame to the sample after. */
  process(samples: Float32Array, peaks: Float32Array, frames: number): void {
    const recent = this.#recent;
    const kept = 2 * this.latencyFrames;
    for (let i = 0; i < frames; i++) recent[kept + i] = samples[i];
    const safeLevel = this.floor / this.#worstRise;
    let quiet = 0;
    while (quiet < kept + frames && Math.abs(recent[quiet]) <= safeLevel) quiet++;

    if (quiet < kept + frames) {
      const points = this.#oversample(frames);
      for (let i = 0; i < frames; i++) {
        for (let at = 4 * i + 4; at < 4 * i + 8; at++) {
          const peak = crest(points[at - 1], points[at], points[at + 1]);
          if (peak > peaks[i]) peaks[i] = peak;
        }
      }
    }
    recent.copyWithin(0, frames, frames + kept);
  }

  reset(): void {
    this.#recent.fill(0);
  }

  #oversample(frames: number): Float32Array {
    const reach = this.latencyFrames;
    const recent = this.#recent;
    const points = this.#oversampled;
    const halfwayTaps = this.#halfway;
    const evenTaps = this.#even;
    const oddTaps = this.#odd;
    for (let i = 0; i <= frames; i++) {
      let halfway = 0;
      let even = 0;
      let odd = 0;
      for (let tap = 0; tap < reach; tap++) {
        const early = recent[i + tap];
        const late = recent[i + 2 * reach - 1 - tap];
        halfway += halfwayTaps[tap] * (early + late);
        even += evenTaps[tap] * (early + late);
        odd += oddTaps[tap] * (early - late);
      }
      points[4 * i + 1] = Math.abs(even + odd);
      points[4 * i + 2] = Math.abs(halfway);
      points[4 * i + 3] = Math.abs(even - odd);
      points[4 * i + 4] = Math.abs(recent[i + reach]);
    }
    return points;
  }
}
