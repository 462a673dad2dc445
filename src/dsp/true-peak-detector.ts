import { createBlock } from "./blocks.ts";
import { DelayLine } from "./delay-line.ts";
import { FirFilter, interpolationTaps } from "./fir-filter.ts";

const TAPER = 4;
/** A fitted crest is at most this many times its middle point. */
const WORST_FIT = 9 / 8;

/** The filters for a quarter, a half and three quarters of a frame after each sample. */
export const phaseTaps = (reach: number): Float64Array[] =>
  [0.75, 0.5, 0.25].map((fraction) => interpolationTaps(reach, fraction, TAPER));

/** No true peak is more than this many times the largest sample near it. */
export const worstRise = (phases: readonly Float64Array[]): number =>
  WORST_FIT * phases[1].reduce((sum, tap) => sum + Math.abs(tap), 0);

/** Finds the peaks that lie between one channel's samples: it oversamples four times, and fits a parabola to each crest. */
export class TruePeakDetector {
  /** Peaks up to this level don't matter to the caller, and may go unreported, which saves work. */
  floor = 0;
  readonly latencyFrames: number;
  readonly #line: DelayLine;
  readonly #filters: FirFilter[];
  /** The last `2 * latencyFrames` samples, then the block. */
  readonly #recent: Float32Array;
  /** The signal a quarter, a half and three quarters of a frame after each sample. */
  readonly #phases: Float32Array[];
  readonly #worstRise: number;

  /** Each estimate weighs `reach` samples on either side. */
  constructor(maxFrames: number, reach = 16) {
    const responses = phaseTaps(reach);
    const longest = 2 * reach + maxFrames;
    this.latencyFrames = reach;
    this.#line = new DelayLine(longest);
    this.#filters = responses.map((response) => new FirFilter(response, longest));
    this.#recent = new Float32Array(longest);
    this.#phases = createBlock(responses.length, longest);
    this.#worstRise = worstRise(responses);
  }

  /** Raises each of `peaks` to the signal's peak from `latencyFrames` before that frame to the sample after. */
  process(samples: Float32Array, peaks: Float32Array, frames: number): void {
    const recent = this.#recent;
    const length = 2 * this.latencyFrames + frames;
    this.#line.writeSpan(samples, 0, frames);
    this.#line.readSpan(recent, 0, length, length);
    const safeLevel = this.floor / this.#worstRise;
    let quiet = 0;
    while (quiet < length && Math.abs(recent[quiet]) <= safeLevel) quiet++;
    if (quiet === length) return;

    // The filters are given their history again, since they may have missed blocks.
    for (let phase = 0; phase < 3; phase++) this.#filters[phase].process(recent, this.#phases[phase], length);
    this.#findCrests(peaks, frames);
  }

  reset(): void {
    this.#line.reset();
  }

  #findCrests(peaks: Float32Array, frames: number): void {
    const reach = this.latencyFrames;
    const recent = this.#recent;
    const phases = this.#phases;
    const worthFitting = this.floor / WORST_FIT;
    let before = Math.abs(phases[2][2 * reach - 1]);
    let middle = Math.abs(recent[reach]);
    for (let i = 0; i < frames; i++) {
      let peak = peaks[i];
      for (let phase = 0; phase < 4; phase++) {
        const after = Math.abs(phase < 3 ? phases[phase][2 * reach + i] : recent[reach + i + 1]);
        if (middle > worthFitting) {
          const isCrest = middle > before && middle >= after;
          const rise = isCrest ? ((after - before) * (after - before)) / (8 * (2 * middle - before - after)) : 0;
          peak = Math.max(peak, middle + rise);
        }
        before = middle;
        middle = after;
      }
      peaks[i] = peak;
    }
  }
}
