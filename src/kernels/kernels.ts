/**
 * The inner loops of the mixer. Every argument is an integer, mostly an address in kernel memory, because an engine may
 * box a fractional one. `assembly/` has them in SIMD, and `plain/` has their twins.
 */
export interface Kernels {
  // The resamplers read around `source`, from the position and with the step at `CURSOR`. They write `frames` samples
  // to `target`, and may overrun to the next multiple of 4.
  resampleLinear(source: number, target: number, frames: number): void;
  /** Catmull-Rom. */
  resampleCubic(source: number, target: number, frames: number): void;
  resampleSinc(source: number, target: number, frames: number, table: number, taps: number, phaseBits: number): void;

  // Two-pole Butterworth filters, run in place for `count` jobs, a multiple of 4. `highpass` is 0 or 1.
  /** For filters that are fully wet and whose cutoff stands still. */
  filterSteady(jobs: number, count: number, highpass: number): void;
  /** Moves the cutoff and the wet share on every frame. */
  filterGliding(jobs: number, count: number, highpass: number): void;

  /** Adds the rows of `MIX_JOBS` jobs to each of `channels` rows from `target` on. */
  mix(jobs: number, target: number, channels: number): void;
  /** Adds a row to `channels` rows from `target` on. Each has its own ramp in `gains`, and `level` scales them all. */
  spread(row: number, target: number, channels: number, gains: number, level: number): void;
  /** Adds `rows` rows to as many others, scaled by a ramp. */
  accumulate(source: number, target: number, rows: number, ramp: number): void;
  scale(row: number, rows: number, ramp: number): void;
  copy(source: number, target: number, words: number): void;
  clear(target: number, words: number): void;
  /** `SILENT` if all samples are under −120 dB, `BROKEN` if one is NaN or over +120 dB, otherwise `SOUNDING`. */
  inspect(row: number, rows: number): number;
}
