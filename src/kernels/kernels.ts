import type { Ramp } from "../dsp/smoothing.ts";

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
  /** It reads 16-bit samples, eight in a vector, with its first tap on the page's `frame`. */
  resampleSinc(page: number, frame: number, target: number, frames: number, filter: number): void;

  // From floats to the forms in `storage.ts`, and back. They may overrun to the next multiple of 8 samples.
  /** Makes one page of at least 8 samples, however many they are. */
  packInt16(source: number, page: number, count: number): void;
  unpackInt16(page: number, frame: number, target: number, count: number): void;
  /** Begins with a block's first frame, and may overrun to the next multiple of 4 blocks. */
  unpackAdpcm(block: number, target: number, count: number): void;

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
  /** Copies rows, and moves two floats at `meter` a step of `1 / METER_BLOCKS`: towards their power, and their mean product with what they replace. */
  copyMetered(source: number, target: number, rows: number, meter: number): void;
  clear(target: number, words: number): void;
  /** `SILENT` if all samples are under −120 dB, `BROKEN` if one is NaN or over +120 dB, otherwise `SOUNDING`. */
  inspect(row: number, rows: number): number;
}

/** The inner loops of convolution. A complex array is `size` real parts and then `size` imaginary ones. */
export interface ConvolutionKernels {
  /**
   * Turns the upper half of `source` by the roots, and interleaves its sums and differences with the lower half.
   * `roots` is a complex array of `period`, a power of two from 4 up, which repeats.
   */
  forwardPass(source: number, target: number, size: number, roots: number, period: number): void;
  /** Undoes `forwardPass`, and doubles. */
  inversePass(source: number, target: number, size: number, roots: number, period: number): void;
  /** Adds the product of two complex arrays to a third. */
  addProduct(a: number, b: number, target: number, size: number): void;
  addSamples(source: number, target: number, words: number): void;
  /** Adds a block, filtered by as many taps as it has frames. The block before it must lie before `source`. */
  addFiltered(source: number, taps: number, target: number): void;
}

/** A kernel may read and write on to the next multiple of this many frames. */
export const FIR_STEP_FRAMES = 16;
/** A filter's length must be a multiple of this. */
export const FIR_STEP_TAPS = 8;

/**
 * Convolves each of `rows` rows, `stride` words apart, with its own filter, and writes their sum to `target`. `source`
 * is the first row's first new frame, and each row has `taps - 1` older frames before that. The filters lie end to end.
 */
export type FirKernel = (
  source: number,
  stride: number,
  rows: number,
  filters: number,
  taps: number,
  target: number,
  frames: number,
) => void;

export const WAYS = 4;

/** For each way through a junction: where it is read and written, its gain, and its low-pass's pole and state. */
export class Ways {
  readonly reads = new Int32Array(WAYS);
  readonly writes = new Int32Array(WAYS);
  readonly feeds = new Float64Array(WAYS);
  readonly poles = new Float64Array(WAYS);
  readonly filtered = new Float64Array(WAYS);
  /** How much of its bass is added to each, and that bass, which covers the share `corner` of a step in each frame. */
  readonly shelves = new Float64Array(WAYS);
  readonly bass = new Float64Array(WAYS);
  corner = 0;
}

/** A reverb's samples, with its inner loops. Frame `i` of a span of a line is at `(first + line + i) & mask`. */
export interface ReverbRing {
  readonly samples: Float32Array | Float64Array;
  readonly mask: number;
  /** Mixes four lines into four others by a Hadamard matrix, with the first way's feed on all. */
  scatter(ways: Ways, first: number, frames: number): void;
  /** Filters four lines, adds `inlet` to the first, and mixes them likewise. It must not read what the span writes. */
  circulate(ways: Ways, inlet: number, first: number, frames: number): void;
  /** Crossfades `output` by `mix` to the sum of three taps less a fourth. */
  blend(taps: readonly number[], first: number, output: Float32Array, frames: number, mix: Ramp): void;
}
