import { createBlock, resetAll } from "../../dsp/blocks.ts";
import { flushDenormals, TAIL_NEPERS } from "../../dsp/levels.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { Ramp, Slew } from "../../dsp/smoothing.ts";
import { effectFactory } from "../factory.ts";

const SLEW_SECONDS = 0.02;
/** Of the tangent's argument, which is a little under half the sample rate. */
const HIGHEST_ANGLE = 1.45;

/** Notches that sweep up and down, made by all-pass filters. Each channel is a quarter of a cycle ahead of the last. */
export const phaser = /* @__PURE__ */ effectFactory({
  name: "phaser",
  params: {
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
  },
  data: {
    /** Each takes two all-pass stages. Default 2. */
    notches: { default: 2, min: 1, max: 6 },
  },
  create({ sampleRate, channels, maxFrames, data }) {
    const stages = 2 * Math.round(data.notches);
    const lfos = Array.from({ length: channels }, (_, channel) => new SineOscillator(sampleRate, channel / 4));
    // For each channel: every stage's memory, then the last output.
    const states = lfos.map(() => new Float64Array(stages + 1));
    // The logarithms of the middle frequency and of the sweep's ratio.
    const [centre, reach] = [new Slew(sampleRate, SLEW_SECONDS), new Slew(sampleRate, SLEW_SECONDS)];
    const [centres, reaches] = createBlock(2, maxFrames);
    const [feedback, mix] = [new Ramp(), new Ramp()];
    const parts = [...lfos, centre, reach, feedback, mix];
    // The oscillator, then the stages' coefficient, then the shifted sound.
    const work = new Float32Array(maxFrames);

    function tune(frames: number): void {
      for (let i = 0; i < frames; i++) {
        const angle = Math.min(Math.exp(centres[i] + reaches[i] * work[i]), HIGHEST_ANGLE);
        // tan / (1 + tan), with the tangent as a Padé approximant.
        const rise = angle * (15 - angle * angle);
        work[i] = rise / (rise + 15 - 6 * angle * angle);
      }
    }

    function shift(input: Float32Array, state: Float64Array, frames: number): void {
      const { from, step } = feedback;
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

    return {
      tailFrames: 0,
      process(block, frames, params): void {
        centre.target = Math.log((Math.PI * params.frequency) / sampleRate);
        reach.target = params.depth * Math.LN2;
        feedback.target = params.feedback;
        mix.target = params.mix;
        centre.process(centres, frames);
        reach.process(reaches, frames);
        feedback.begin(frames);
        mix.begin(frames);
        for (let channel = 0; channel < block.length; channel++) {
          lfos[channel].frequency = params.rate;
          lfos[channel].process(work, frames);
          tune(frames);
          shift(block[channel], states[channel], frames);
          mix.blend(block[channel], work, frames);
        }

        // A stage is slowest at the bottom of the sweep, unless the top comes close to half the sample rate.
        const lagFrames = Math.max(Math.exp(reach.target - centre.target), Math.tan(HIGHEST_ANGLE));
        const trips = 2 - TAIL_NEPERS / Math.log(Math.abs(params.feedback));
        this.tailFrames = Math.ceil((trips * stages + TAIL_NEPERS / 2) * lagFrames) | 0;
      },
      reset(): void {
        for (let channel = 0; channel < channels; channel++) states[channel].fill(0);
        resetAll(parts);
      },
    };
  },
});
