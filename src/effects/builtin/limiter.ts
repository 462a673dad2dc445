import { linkedPeaks, resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { EnvelopeFollower, MovingAverage, PeakHold } from "../../dsp/envelopes.ts";
import { TruePeakDetector } from "../../dsp/true-peak-detector.ts";
import type { PeakFinder } from "../../kernels/effects.ts";
import type { EffectProcessor, EffectSetup, ParamValues } from "../contract.ts";
import { effectFactory, scratchpadFor } from "../factory.ts";

export const LIMITER_PARAMS = {
  /** No sample comes out above this level. Default −0.3 dB. */
  ceilingDb: { default: -0.3, min: -40, max: 0, unit: "dB" },
  /** Seconds for the gain to come 63% of the way back. Default 0.1. */
  release: { default: 0.1, min: 0.005, max: 2, unit: "s" },
} as const;

const DATA = {
  /** Whether to limit the peaks between samples too, which costs more. Default true. */
  truePeak: { default: true },
} as const;

const LOOK_AHEAD_SECONDS = 0.002;
/** Longer than the look-ahead, and than half a cycle of a 40 Hz bass note, which the gain would otherwise distort. */
const HOLD_SECONDS = 0.0125;
/** A smaller cut leaves every 32-bit sample as it was. */
const SMALLEST_CUT = 1e-8;

/**
 * A peak's cut in gain is held for longer than the look-ahead and then averaged over the look-ahead. So the gain falls
 * along an S-curve, and arrives just as the delayed peak does.
 */
export class Limiter implements EffectProcessor<typeof LIMITER_PARAMS> {
  readonly latencyFrames: number;
  readonly tailFrames: number;
  readonly #lines: DelayLine[];
  readonly #detectors: PeakFinder[];
  readonly #hold: PeakHold;
  readonly #release: EnvelopeFollower;
  readonly #averages: MovingAverage[];
  /** Each frame's peak, and then the share of the gain that it loses. */
  readonly #cuts: Float32Array;
  #ceiling = 0;
  /** The highest ceiling that a sample still in the delay was limited to. */
  #clampLevel = 0;
  #framesAtCeiling = 0;

  constructor(setup: Omit<EffectSetup<typeof DATA>, "random">) {
    const { sampleRate, channels, maxFrames, data } = setup;
    const latency = Math.floor(LOOK_AHEAD_SECONDS * sampleRate);
    const reach = data.truePeak ? Math.min(16, latency >> 1) : 0;
    const attack = latency - reach;
    this.latencyFrames = latency;
    this.tailFrames = latency;
    this.#lines = Array.from({ length: channels }, () => new DelayLine(latency));
    const detector = (): PeakFinder =>
      scratchpadFor(setup)?.createPeakFinder(reach) ?? new TruePeakDetector(maxFrames, reach);
    this.#detectors = data.truePeak ? this.#lines.map(detector) : [];
    this.#hold = new PeakHold(HOLD_SECONDS * sampleRate);
    this.#release = new EnvelopeFollower(sampleRate);
    this.#release.attack = 0;
    this.#averages = [attack >> 1, attack - (attack >> 1)].map((lag) => new MovingAverage(lag + 1));
    this.#cuts = new Float32Array(maxFrames);
  }

  /** The share of the gain that it takes. */
  get cut(): number {
    return this.#release.value;
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<typeof LIMITER_PARAMS>): void {
    const exact = Math.exp((params.ceilingDb * Math.LN10) / 20);
    // Rounded down, so that storing a sample in 32 bits can't lift it over.
    const ceiling = Math.fround(exact * (Math.fround(exact) > exact ? 1 - 2 ** -24 : 1));
    if (ceiling !== this.#ceiling) this.#framesAtCeiling = 0;
    this.#ceiling = ceiling;
    this.#clampLevel = this.#framesAtCeiling < this.latencyFrames ? Math.max(this.#clampLevel, ceiling) : ceiling;
    this.#framesAtCeiling = Math.min(this.#framesAtCeiling + frames, this.latencyFrames);
    this.#release.release = params.release;

    const wasLimiting = this.#release.value > SMALLEST_CUT;
    const isLimiting = this.#findPeaks(block, frames, wasLimiting) || wasLimiting;
    for (let channel = 0; channel < block.length; channel++) {
      this.#lines[channel].process(block[channel], frames, this.latencyFrames);
    }
    if (!isLimiting) return;
    this.#planCuts(frames);
    for (let channel = 0; channel < block.length; channel++) this.#cut(block[channel], frames);
    if (this.#release.value <= SMALLEST_CUT) this.#rest();
  }

  reset(): void {
    resetAll(this.#lines);
    resetAll(this.#detectors);
    this.#rest();
    this.#ceiling = 0;
    this.#clampLevel = 0;
  }

  #rest(): void {
    this.#hold.reset();
    this.#release.reset();
    resetAll(this.#averages);
  }

  /** Returns whether any peak is over the ceiling. If so, or if `wanted`, the peaks are in `#cuts`. */
  #findPeaks(block: readonly Float32Array[], frames: number, wanted: boolean): boolean {
    const peaks = this.#cuts;
    const detectors = this.#detectors;
    let isOver = false;
    for (let channel = 0; channel < block.length; channel++) isOver = this.#screen(block[channel], frames) || isOver;
    if (detectors.length === 0) {
      if (isOver || wanted) linkedPeaks(block, peaks, frames);
      return isOver;
    }
    peaks.fill(0);
    for (let channel = 0; channel < block.length; channel++) {
      detectors[channel].floor = this.#ceiling;
      detectors[channel].process(block[channel], peaks, frames);
    }
    return this.#screen(peaks, frames);
  }

  /** Returns whether any sample is over the ceiling, and silences those that are not numbers. */
  #screen(samples: Float32Array, frames: number): boolean {
    const ceiling = this.#ceiling;
    let isOver = false;
    for (let i = 0; i < frames; i++) {
      if (Math.abs(samples[i]) <= ceiling) continue;
      if (Number.isNaN(samples[i])) samples[i] = 0;
      else isOver = true;
    }
    return isOver;
  }

  #planCuts(frames: number): void {
    const cuts = this.#cuts;
    const ceiling = this.#ceiling;
    for (let i = 0; i < frames; i++) cuts[i] = cuts[i] > ceiling ? 1 - ceiling / cuts[i] : 0;
    this.#hold.process(cuts, frames);
    this.#release.process(cuts, frames);
    this.#averages[0].process(cuts, frames);
    this.#averages[1].process(cuts, frames);
  }

  #cut(samples: Float32Array, frames: number): void {
    const cuts = this.#cuts;
    const level = this.#clampLevel;
    for (let i = 0; i < frames; i++) {
      const sample = samples[i] * (1 - cuts[i]);
      // Only rounding, or an infinite input, can still be out of bounds.
      samples[i] = Math.abs(sample) <= level ? sample : sample > 0 ? level : sample < 0 ? -level : 0;
    }
  }
}

/** A look-ahead limiter with linked channels. Under the ceiling it is an exact delay of at most 2 ms. */
export const limiter = /* @__PURE__ */ effectFactory({
  name: "limiter",
  params: LIMITER_PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof LIMITER_PARAMS> => new Limiter(setup),
});
