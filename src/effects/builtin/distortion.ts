import { copySamples, resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { Oversampler } from "../../dsp/oversampler.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import type { Shaper } from "../../kernels/effects.ts";
import { effectFactory, scratchpadFor } from "../factory.ts";

/** Each has a slope of 1 at zero, and stays between −1 and 1. */
const SHAPES = {
  soft(samples: Float32Array, count: number): void {
    for (let i = 0; i < count; i++) samples[i] /= Math.sqrt(1 + samples[i] * samples[i]);
  },
  hard(samples: Float32Array, count: number): void {
    for (let i = 0; i < count; i++) if (Math.abs(samples[i]) > 1) samples[i] = samples[i] > 0 ? 1 : -1;
  },
  fold(samples: Float32Array, count: number): void {
    for (let i = 0; i < count; i++) samples[i] = Math.sin(samples[i]);
  },
};

function plainShaper(shape: keyof typeof SHAPES, factor: 1 | 2 | 4 | 8, maxFrames: number): Shaper {
  const oversampler = new Oversampler(factor, maxFrames);
  const curve = SHAPES[shape];
  return {
    latencyFrames: oversampler.latencyFrames,
    process(samples, frames): void {
      curve(oversampler.up(samples, frames), frames * factor);
      oversampler.down(samples, frames);
    },
    reset: (): void => oversampler.reset(),
  };
}

/** Drives a sound into a clipping curve, at a raised sample rate to keep aliasing down. */
export const distortion = /* @__PURE__ */ effectFactory({
  name: "distortion",
  params: {
    /** The gain into the curve. Default 18 dB. */
    driveDb: { default: 18, min: 0, max: 48, unit: "dB" },
    /** The gain after the curve, which is the level that it clips at. Default −9 dB. */
    outputDb: { default: -9, min: -40, max: 6, unit: "dB" },
    /** The share of distorted sound. The dry sound is delayed to match it. Default 1. */
    mix: { default: 1, min: 0, max: 1 },
  },
  data: {
    /** `"soft"`, the default, is x / √(1 + x²). `"hard"` clips flat, and `"fold"` is sin x. */
    shape: { default: "soft", choices: ["soft", "hard", "fold"] },
    /** Each step aliases less and costs more. Default `"4x"`. */
    oversample: { default: "4x", choices: ["none", "2x", "4x", "8x"] },
  },
  create({ channels, maxFrames, data, scratchpad }) {
    const factor = ({ none: 1, "2x": 2, "4x": 4, "8x": 8 } as const)[data.oversample];
    const pad = scratchpadFor({ maxFrames, scratchpad });
    const shaper = (): Shaper => pad?.createShaper(data.shape, factor) ?? plainShaper(data.shape, factor, maxFrames);
    const shapers = Array.from({ length: channels }, shaper);
    const { latencyFrames } = shapers[0];
    const dryLines = shapers.map(() => new DelayLine(latencyFrames));
    const ramps = [new Ramp(), new Ramp(), new Ramp()];
    const [drive, output, mix] = ramps;
    const wet = new Float32Array(maxFrames);
    return {
      latencyFrames,
      tailFrames: 2 * latencyFrames,
      process(block, frames, params): void {
        drive.target = Math.exp((params.driveDb * Math.LN10) / 20);
        output.target = Math.exp((params.outputDb * Math.LN10) / 20);
        mix.target = params.mix;
        for (let i = 0; i < ramps.length; i++) ramps[i].begin(frames);
        for (let channel = 0; channel < block.length; channel++) {
          copySamples(block[channel], wet, frames);
          drive.scale(wet, frames);
          shapers[channel].process(wet, frames);
          output.scale(wet, frames);
          if (latencyFrames > 0) dryLines[channel].process(block[channel], frames, latencyFrames);
          mix.blend(block[channel], wet, frames);
        }
      },
      reset(): void {
        resetAll(shapers);
        resetAll(dryLines);
        resetAll(ramps);
      },
    };
  },
});

/** The sound of an old converter: coarse steps and a low sample rate, with all their noise and aliasing. */
export const bitCrusher = /* @__PURE__ */ effectFactory({
  name: "bitCrusher",
  params: {
    /** Full scale, from −1 to 1, is cut into 2 to this power steps. It need not be whole. Default 8. */
    bits: { default: 8, min: 1, max: 24, unit: "bits" },
    /** How often a new sample is taken. At the mixer's rate or above, every one is. Default 8 kHz. */
    sampleRate: { default: 8000, min: 100, max: 192000, unit: "Hz" },
  },
  create({ sampleRate, channels }) {
    const held = new Float32Array(channels);
    // Counts down by `rate` each frame and up by `sampleRate` each sample, which is exact for whole rates.
    const clock = new Float64Array(1);
    return {
      tailFrames: 0,
      process(block, frames, params, { previous }): void {
        const rate = Math.min(params.sampleRate, sampleRate);
        const lastStep = Math.exp((1 - previous.bits) * Math.LN2);
        const growth = (Math.exp((1 - params.bits) * Math.LN2) - lastStep) / frames;
        const start = clock[0];
        for (let channel = 0; channel < block.length; channel++) {
          const samples = block[channel];
          let wait = start;
          for (let i = 0; i < frames; i++) {
            if (wait <= 0) {
              const step = lastStep + growth * (i + 1);
              held[channel] = Math.floor(samples[i] / step + 0.5) * step;
              wait += sampleRate;
            }
            wait -= rate;
            samples[i] = held[channel];
          }
          clock[0] = wait;
        }
        this.tailFrames = Math.ceil(sampleRate / rate) | 0;
      },
      reset(): void {
        held.fill(0);
        clock[0] = 0;
      },
    };
  },
});
