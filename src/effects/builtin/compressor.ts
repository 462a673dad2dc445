import { applyGains, linkedPeaks } from "../../dsp/blocks.ts";
import type { Scratchpad } from "../../kernels/effects.ts";
import {
  COMPRESSOR_NUMBERS,
  COMPRESSOR_CUT as CUT,
  COMPRESSOR_FALL as FALL,
  COMPRESSOR_HELD as HELD,
  COMPRESSOR_HOLD as HOLD,
  COMPRESSOR_HOLD_LEFT as HOLD_LEFT,
  COMPRESSOR_KNEE as KNEE,
  LOUDEST_PEAK,
  COMPRESSOR_MAKEUP as MAKEUP,
  COMPRESSOR_RISE as RISE,
  COMPRESSOR_RUNNER_UP as RUNNER_UP,
  COMPRESSOR_SLOPE as SLOPE,
  SMALLEST_CUT,
  COMPRESSOR_THRESHOLD as THRESHOLD,
} from "../../kernels/layout.ts";
import type { EffectProcessor, EffectSetup, ParamValues, ProcessContext } from "../contract.ts";
import { effectFactory, scratchpadFor } from "../factory.ts";

const PARAMS = {
  /** The peak level at which compression starts. Default −18 dB. */
  thresholdDb: { default: -18, min: -80, max: 0, unit: "dB" },
  /** The decibels in, over the threshold, for each decibel out. Default 4. */
  ratio: { default: 4, min: 1, max: 50 },
  /** The width of the range around the threshold over which the ratio sets in. Default 6 dB. */
  kneeDb: { default: 6, min: 0, max: 24, unit: "dB" },
  /** Seconds to make 63% of a cut. Default 0.01. */
  attack: { default: 0.01, min: 0.0001, max: 1, unit: "s" },
  /** Seconds to take back 63% of a cut, after a hold of 12 to 25 ms. Default 0.15. */
  release: { default: 0.15, min: 0.005, max: 5, unit: "s" },
  /** A gain after the compression. Default 0 dB. */
  makeupDb: { default: 0, min: -12, max: 24, unit: "dB" },
} as const;

/** Half a cycle at 40 Hz, so that the gain doesn't follow a bass note's waveform. */
const HOLD_SECONDS = 0.0125;
/** A fast attack would pass on any sudden move of the curve as a click, and new times would put a corner in the gain. */
const EASE_SECONDS = 0.01;
const DB_PER_DOUBLING = 20 * Math.log10(2);

type Block = readonly Float32Array[];

/** Holds each peak as a `PeakHold` does, finds its cut on the curve, and follows that by the attack and the release. */
class Compressor implements EffectProcessor<typeof PARAMS> {
  readonly #pad: Scratchpad | undefined;
  /** `layout.ts` states what they are. */
  readonly #numbers = new Float64Array(COMPRESSOR_NUMBERS);
  #isMoving = false;
  #isFresh = true;
  /** What the numbers up to the make-up gain are on their way to. */
  readonly #wanted = new Float64Array(MAKEUP + 1);
  /** Each frame's peak, and then its gain. */
  readonly #control: Float32Array;
  readonly #sampleRate: number;

  constructor(setup: EffectSetup) {
    this.#pad = scratchpadFor(setup);
    this.#control = new Float32Array(setup.maxFrames);
    this.#sampleRate = setup.sampleRate;
    this.#numbers[HOLD] = Math.ceil(HOLD_SECONDS * setup.sampleRate);
  }

  process(block: Block, frames: number, params: ParamValues<typeof PARAMS>, { sidechain }: ProcessContext): void {
    const wanted = this.#wanted;
    wanted[THRESHOLD] = params.thresholdDb / DB_PER_DOUBLING;
    wanted[KNEE] = params.kneeDb / DB_PER_DOUBLING;
    wanted[SLOPE] = 1 - 1 / params.ratio;
    wanted[RISE] = 1 - Math.exp(-1 / (params.attack * this.#sampleRate));
    wanted[FALL] = 1 - Math.exp(-1 / (params.release * this.#sampleRate));
    wanted[MAKEUP] = params.makeupDb / DB_PER_DOUBLING;
    if (this.#isFresh) this.#numbers.set(wanted);
    this.#isFresh = false;
    this.#checkArrival();
    this.resume(block, frames, sidechain);
  }

  resume(block: Block, frames: number, sidechain: Block | undefined): void {
    if (this.#pad && !this.#isMoving && frames % 4 === 0) {
      this.#pad.compress(this.#numbers, block, frames, sidechain ?? block);
      return;
    }
    linkedPeaks(sidechain ?? block, this.#control, frames);
    this.#peaksToGains(frames);
    applyGains(block, this.#control, frames);
    this.#checkArrival();
  }

  reset(): void {
    this.#numbers.fill(0, CUT);
    this.#isFresh = true;
  }

  #checkArrival(): void {
    const numbers = this.#numbers;
    this.#isMoving = false;
    for (let i = 0; i <= MAKEUP; i++) {
      const wanted = this.#wanted[i];
      if (Math.abs(wanted - numbers[i]) < 1e-6 * (i === RISE || i === FALL ? wanted : 1)) numbers[i] = wanted;
      else this.#isMoving = true;
    }
  }

  #peaksToGains(frames: number): void {
    const numbers = this.#numbers;
    const wanted = this.#wanted;
    const control = this.#control;
    const eased = this.#isMoving ? MAKEUP : 0;
    const ease = 1 / (EASE_SECONDS * this.#sampleRate);
    const makeupStep = (wanted[MAKEUP] - numbers[MAKEUP]) / frames;
    let cut = numbers[CUT];
    let level = Math.log2(numbers[HELD]);
    let exponent = 0;
    let gain = 1;
    for (let i = 0; i < frames; i++) {
      for (let j = 0; j < eased; j++) numbers[j] += (wanted[j] - numbers[j]) * ease;
      if (control[i] > numbers[RUNNER_UP]) numbers[RUNNER_UP] = Math.min(control[i], LOUDEST_PEAK);
      if (--numbers[HOLD_LEFT] <= 0 || numbers[RUNNER_UP] >= numbers[HELD]) {
        if (numbers[RUNNER_UP] !== numbers[HELD]) level = Math.log2(numbers[RUNNER_UP]);
        numbers[HELD] = numbers[RUNNER_UP];
        numbers[RUNNER_UP] = 0;
        numbers[HOLD_LEFT] = numbers[HOLD];
      }
      const knee = numbers[KNEE];
      const excess = level - numbers[THRESHOLD];
      const intoKnee = excess + knee / 2;
      const aim = intoKnee <= 0 ? 0 : numbers[SLOPE] * (intoKnee < knee ? (intoKnee * intoKnee) / (2 * knee) : excess);
      cut += (aim - cut) * numbers[aim > cut ? RISE : FALL];
      const next = Math.fround(wanted[MAKEUP] - makeupStep * (frames - 1 - i) - cut);
      if (next !== exponent) gain = Math.exp(next * Math.LN2);
      exponent = next;
      control[i] = gain;
    }
    numbers[MAKEUP] = wanted[MAKEUP];
    numbers[CUT] = cut < SMALLEST_CUT ? 0 : cut;
  }
}

/** Turns down what is over a threshold, by the peak level of all channels. With a `sidechain` it ducks under that submix. */
export const compressor = /* @__PURE__ */ effectFactory({
  name: "compressor",
  params: PARAMS,
  create: (setup): EffectProcessor<typeof PARAMS> => new Compressor(setup),
});
