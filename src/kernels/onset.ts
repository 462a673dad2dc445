import type { Onsets } from "../dsp/onsets.ts";
import { FRAMES, ROW, SPARE_RAMP } from "./layout.ts";

/**
 * Kernels ramp a gain across a whole block. This corrects rows beforehand so that the ramp at `SPARE_RAMP` comes out as
 * holding still for `onset` frames and then making the same change.
 */
export function delayRamp(floats: Float32Array, row: number, rows: number, onset: number): void {
  const from = floats[SPARE_RAMP];
  const change = floats[SPARE_RAMP + 1] - from;
  for (let i = 1; i < FRAMES && change !== 0; i++) {
    const correction = (from + (change * Math.max(0, i - onset)) / (FRAMES - onset)) / (from + (change * i) / FRAMES);
    for (let each = 0; each < rows; each++) floats[row + each * ROW + i - 1] *= correction;
  }
}

/** Like `delayRamp`, for the factor in the gain that is `values[cell]`, if that has an onset. */
export function delayFactor(
  floats: Float32Array,
  row: number,
  rows: number,
  onsets: Onsets,
  values: Float64Array,
  cell: number,
): void {
  if (onsets.frames[cell] === 0) return;
  floats[SPARE_RAMP] = onsets.before[cell];
  floats[SPARE_RAMP + 1] = values[cell];
  delayRamp(floats, row, rows, onsets.frames[cell]);
}
