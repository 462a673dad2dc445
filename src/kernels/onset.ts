import { FRAMES, ROW } from "./layout.ts";

/**
 * Kernels ramp a gain across a whole block. This corrects rows beforehand so that the ramp at `floats[ramp]` comes out
 * as holding still for `onset` frames and then making the same change.
 */
export function delayRamp(floats: Float32Array, row: number, rows: number, ramp: number, onset: number): void {
  const from = floats[ramp];
  const change = floats[ramp + 1] - from;
  for (let i = 1; i < FRAMES && change !== 0; i++) {
    const correction = (from + (change * Math.max(0, i - onset)) / (FRAMES - onset)) / (from + (change * i) / FRAMES);
    for (let each = 0; each < rows; each++) floats[row + each * ROW + i - 1] *= correction;
  }
}
