import { LAYOUTS } from "./channel-layouts.ts";
import { flushDenormals } from "./levels.ts";
import { TruePeakDetector } from "./true-peak-detector.ts";

/** Loudness is measured in steps of 100 ms, and these many make a momentary and a short-term reading. */
const MOMENTARY_STEPS = 4;
const SHORT_TERM_STEPS = 30;
/** The maxima are taken this many times a step, so that a burst of 400 ms reads at most 0.06 LU low wherever it lies. */
const SLICES = 10;
const ABSOLUTE_GATE_LUFS = -70;
const RELATIVE_GATE_LU = -10;
/** Gating blocks are counted by loudness, from the absolute gate up, so that memory stays constant. */
const BINS_PER_LU = 50;
const BINS = 100 * BINS_PER_LU;

const lufsOf = (power: number): number => -0.691 + 10 * Math.log10(power);
const binOf = (lufs: number): number => Math.min(BINS - 1, (lufs - ABSOLUTE_GATE_LUFS) * BINS_PER_LU);

/** The K-weighting's two sections as b0, b1, b2, a1, a2. At 48 kHz they are those that ITU-R BS.1770 lists. */
function kWeighting(sampleRate: number): number[][] {
  const shelf = Math.tan((Math.PI * 1681.974451) / sampleRate);
  const cut = Math.tan((Math.PI * 38.135471) / sampleRate);
  const polynomial = (high: number, band: number, k: number): number[] => [
    high + band + k * k,
    2 * (k * k - high),
    high - band + k * k,
  ];
  const [shelfScale, ...shelfPoles] = polynomial(1, shelf / 0.707175237, shelf);
  const [cutScale, ...cutPoles] = polynomial(1, cut / 0.500327037, cut);
  const shelfZeros = polynomial(1.584864701, (1.25872093 * shelf) / 0.707175237, shelf);
  return [[...shelfZeros, ...shelfPoles].map((x) => x / shelfScale), [1, -2, 1, ...cutPoles.map((x) => x / cutScale)]];
}

/** Speakers from 60° to 120° to the side count for more. The back pair stands there unless there is a side pair. */
function channelWeights(channels: number): number[] {
  const layout = LAYOUTS[channels];
  const surround = layout.includes("SL") ? ["SL", "SR"] : ["BL", "BR"];
  return layout.map((speaker) => (speaker === "LFE" ? 0 : surround.includes(speaker) ? 1.41 : 1));
}

/** Loudness in LUFS and true peak, after ITU-R BS.1770. Silence reads `-Infinity`. */
export class LoudnessMeter {
  readonly stepFrames: number;
  /** Linear, the highest so far. */
  truePeak = 0;
  maxMomentary = Number.NEGATIVE_INFINITY;
  maxShortTerm = Number.NEGATIVE_INFINITY;
  readonly #sections: number[][];
  readonly #channels: { weight: number; state: Float64Array; detector: TruePeakDetector }[];
  readonly #scratch: Float32Array;
  /** Each slice's share of a step's weighted mean square, oldest first. The last is the one under way. */
  readonly #powers = new Float64Array(SHORT_TERM_STEPS * SLICES + 1);
  readonly #binPowers = new Float64Array(BINS);
  readonly #binCounts = new Float64Array(BINS);
  #frames = 0;
  #slices = 0;

  constructor(sampleRate: number, channels: number) {
    this.stepFrames = Math.round(sampleRate / 10);
    this.#sections = kWeighting(sampleRate);
    this.#channels = channelWeights(channels).map((weight) => ({
      weight,
      state: new Float64Array(4),
      detector: new TruePeakDetector(this.stepFrames),
    }));
    this.#scratch = new Float32Array(this.stepFrames);
  }

  get momentary(): number {
    return lufsOf(this.#meanOfLast(MOMENTARY_STEPS));
  }

  get shortTerm(): number {
    return lufsOf(this.#meanOfLast(SHORT_TERM_STEPS));
  }

  get integrated(): number {
    return this.#loudnessAbove(this.#loudnessAbove(ABSOLUTE_GATE_LUFS) + RELATIVE_GATE_LU);
  }

  /** Takes the frames from `start` up to `end`. */
  push(channels: readonly Float32Array[], start: number, end: number): void {
    for (let from = start, to = start; from < end; from = to) {
      const sliceLeft = Math.round(((this.#slices + 1) * this.stepFrames) / SLICES) - this.#frames;
      to = Math.min(end, from + sliceLeft);
      this.#measure(channels, from, to);
      this.#frames += to - from;
      if (to - from === sliceLeft) this.#endSlice();
    }
  }

  #measure(channels: readonly Float32Array[], start: number, end: number): void {
    const frames = end - start;
    const scratch = this.#scratch;
    for (const [channel, { weight, state, detector }] of this.#channels.entries()) {
      const samples = channels[channel].subarray(start, end);
      detector.floor = this.truePeak;
      detector.process(samples, scratch.fill(0, 0, frames), frames);
      for (let i = 0; i < frames; i++) this.truePeak = Math.max(this.truePeak, scratch[i], Math.abs(samples[i]));
      this.#filter(samples, frames, 0, state);
      this.#powers[SHORT_TERM_STEPS * SLICES] += (weight * this.#filter(scratch, frames, 1, state)) / this.stepFrames;
      flushDenormals(state);
    }
  }

  #endSlice(): void {
    this.#powers.copyWithin(0, 1).fill(0, -1);
    const power = this.#meanOfLast(MOMENTARY_STEPS);
    this.maxMomentary = Math.max(this.maxMomentary, lufsOf(power));
    this.maxShortTerm = Math.max(this.maxShortTerm, this.shortTerm);
    const bin = Math.floor(binOf(lufsOf(power)));
    if (++this.#slices % SLICES !== 0 || this.#slices < MOMENTARY_STEPS * SLICES || !(bin >= 0)) return;
    this.#binPowers[bin] += power;
    this.#binCounts[bin]++;
  }

  /** Runs one section into the scratch array, and returns the energy that came out. */
  #filter(samples: Float32Array, frames: number, section: number, state: Float64Array): number {
    const [b0, b1, b2, a1, a2] = this.#sections[section];
    const output = this.#scratch;
    let next = state[2 * section];
    let later = state[2 * section + 1];
    let energy = 0;
    for (let i = 0; i < frames; i++) {
      const x = samples[i];
      const y = b0 * x + next;
      next = b1 * x - a1 * y + later;
      later = b2 * x - a2 * y;
      output[i] = y;
      energy += y * y;
    }
    state[2 * section] = next;
    state[2 * section + 1] = later;
    return energy;
  }

  #meanOfLast(steps: number): number {
    return this.#powers.subarray(-1 - steps * SLICES, -1).reduce((sum, x) => sum + x) / steps;
  }

  #loudnessAbove(gateLufs: number): number {
    let power = 0;
    let count = 0;
    for (let bin = Math.max(0, Math.round(binOf(gateLufs))); bin < BINS; bin++) {
      power += this.#binPowers[bin];
      count += this.#binCounts[bin];
    }
    return lufsOf(power / Math.max(1, count));
  }
}
