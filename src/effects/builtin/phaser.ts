import { resetAll } from "../../dsp/blocks.ts";
import { flushDenormals, TAIL_NEPERS } from "../../dsp/levels.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { Ramp, Slew } from "../../dsp/smoothing.ts";
import type { EffectProcessor, EffectSetup, ParamValues } from "../contract.ts";
import { effectFactory } from "../factory.ts";

const PARAMS = {
  /** Sweeps a second. Default 0.4 Hz. */
  rate: { default: 0.4, min: 0.02, max: 8, unit: "Hz" },
  /** The middle of the sweep. Default 800 Hz. */
  frequency: { default: 800, min: 100, max: 8000, unit: "Hz" },
  /** How far the sweep goes each way. Default 1.5 octaves. */
  depth: { default: 1.5, min: 0, max: 3, unit: "octaves" },
  /** Raises resonant peaks between the notches. Default 0.3. */
  feedback: { default: 0.3, min: -0.9, max: 0.9 },
  /** The share of shifted sound. The notches are deepest at the default, 0.5. */
  mix: { default: 0.5, min: 0, max: 1 },
} as const;

const DATA = {
  /** Each takes two all-pass stages. Default 2. */
  notches: { default: 2, min: 1, max: 6 },
} as const;

const SLEW_SECONDS = 0.02;
/** Of the tangent's argument, which is a little under half the sample rate. */
const HIGHEST_ANGLE = 1.45;

class Phaser implements EffectProcessor<typeof PARAMS> {
  tailFrames = 0;
  readonly #sampleRate: number;
  readonly #stages: number;
  readonly #lfos: SineOscillator[];
  /** For each channel: every stage's memory, then the last output. */
  readonly #states: Float64Array[];
  /** The logarithms of the middle frequency and of the sweep's ratio. */
  readonly #centre: Slew;
  readonly #reach: Slew;
  readonly #centres: Float32Array;
  readonly #reaches: Float32Array;
  readonly #feedback = new Ramp();
  readonly #mix = new Ramp();
  /** The oscillator, then the stages' coefficient, then the shifted sound. */
  readonly #work: Float32Array;

  constructor({ sampleRate, channels, maxFrames, data }: EffectSetup<typeof DATA>) {
    this.#sampleRate = sampleRate;
    this.#stages = 2 * Math.round(data.notches);
    this.#lfos = Array.from({ length: channels }, (_, channel) => new SineOscillator(sampleRate, channel / 4));
    this.#states = this.#lfos.map(() => new Float64Array(this.#stages + 1));
    this.#centre = new Slew(sampleRate, SLEW_SECONDS);
    this.#reach = new Slew(sampleRate, SLEW_SECONDS);
    this.#centres = new Float32Array(maxFrames);
    this.#reaches = new Float32Array(maxFrames);
    this.#work = new Float32Array(maxFrames);
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<typeof PARAMS>): void {
    const { rate, frequency, depth, feedback } = params;
    this.#centre.target = Math.log((Math.PI * frequency) / this.#sampleRate);
    this.#reach.target = depth * Math.LN2;
    this.#feedback.target = feedback;
    this.#mix.target = params.mix;
    this.#centre.process(this.#centres, frames);
    this.#reach.process(this.#reaches, frames);
    this.#feedback.begin(frames);
    this.#mix.begin(frames);
    for (let channel = 0; channel < block.length; channel++) {
      this.#lfos[channel].frequency = rate;
      this.#lfos[channel].process(this.#work, frames);
      this.#tune(frames);
      this.#shift(block[channel], this.#states[channel], frames);
      this.#mix.blend(block[channel], this.#work, frames);
    }

    // A stage is slowest at the bottom of the sweep, unless the top comes close to half the sample rate.
    const lagFrames = Math.max(Math.exp(this.#reach.target - this.#centre.target), Math.tan(HIGHEST_ANGLE));
    const trips = 2 - TAIL_NEPERS / Math.log(Math.abs(feedback));
    this.tailFrames = Math.ceil((trips * this.#stages + TAIL_NEPERS / 2) * lagFrames) | 0;
  }

  reset(): void {
    for (let channel = 0; channel < this.#states.length; channel++) this.#states[channel].fill(0);
    resetAll(this.#lfos);
    this.#centre.reset();
    this.#reach.reset();
    this.#feedback.reset();
    this.#mix.reset();
  }

  #tune(frames: number): void {
    const work = this.#work;
    for (let i = 0; i < frames; i++) {
      const angle = Math.min(Math.exp(this.#centres[i] + this.#reaches[i] * work[i]), HIGHEST_ANGLE);
      // tan / (1 + tan), with the tangent as a Padé approximant.
      const rise = angle * (15 - angle * angle);
      work[i] = rise / (rise + 15 - 6 * angle * angle);
    }
  }

  #shift(input: Float32Array, state: Float64Array, frames: number): void {
    const work = this.#work;
    const stages = this.#stages;
    const { from, step } = this.#feedback;
    let signal = state[stages];
    for (let i = 0; i < frames; i++) {
      const share = work[i];
      signal = input[i] + signal * (from + step * (i + 1));
      for (let stage = 0; stage < stages; stage++) {
        const memory = state[stage];
        state[stage] = memory + 2 * share * (signal - memory);
        signal = (2 * share - 1) * signal + 2 * (1 - share) * memory;
      }
      work[i] = signal;
    }
    state[stages] = signal;
    flushDenormals(state);
  }
}

/** Notches that sweep up and down, made by all-pass filters. Each channel is a quarter of a cycle ahead of the last. */
export const phaser = /* @__PURE__ */ effectFactory({
  name: "phaser",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new Phaser(setup),
});
