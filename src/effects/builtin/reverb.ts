import { createBlock } from "../../dsp/blocks.ts";
import { fullRangeChannels, stereoPairs } from "../../dsp/channel-layouts.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import { StateVariableFilter } from "../../dsp/state-variable-filter.ts";
import { effectFactory } from "../factory.ts";
import { LONGEST_PATH_SECONDS, MAX_PRE_DELAY, ReverbNetwork } from "./reverb-network.ts";

/** An algorithmic reverb: a diffuser into a feedback delay network. It makes stereo of a mono voice. */
export const reverb = /* @__PURE__ */ effectFactory({
  name: "reverb",
  params: {
    /** Seconds for the middle frequencies to fall by 60 dB (RT60). Default 1.5. */
    decay: { default: 1.5, min: 0.2, max: 30, unit: "s" },
    /** From a booth at 0 to a cathedral at 1. A decay under 1 s limits it. Default 0.5. */
    size: { default: 0.5, min: 0, max: 1 },
    /** How much sooner the treble dies: twice as soon at 3 kHz divided by this. Default 0.15. */
    damping: { default: 0.15, min: 0, max: 1 },
    /** Seconds before the reverberation starts. Default 0.01. */
    preDelay: { default: 0.01, min: 0, max: MAX_PRE_DELAY, unit: "s" },
    /** Keeps rumble out of the reverberation. Default 60 Hz. */
    highpass: { default: 60, min: 20, max: 2000, unit: "Hz" },
    /** Darkens the reverberation. Default 9 kHz. */
    lowpass: { default: 9000, min: 500, max: 20000, unit: "Hz" },
    /** The share of reverberation, which at 1 is about as loud as the input. Default 0.3. */
    mix: { default: 0.3, min: 0, max: 1 },
  },
  presets: {
    room: { decay: 0.5, size: 0.15, damping: 0.5, preDelay: 0.003, lowpass: 7000 },
    bathroom: { decay: 1.1, size: 0.1, damping: 0.15, preDelay: 0.001, highpass: 150, lowpass: 12000 },
    corridor: { decay: 1.4, size: 0.35, damping: 0.4, preDelay: 0.006, highpass: 100, lowpass: 6000 },
    plate: { decay: 2, size: 0.45, damping: 0.1, preDelay: 0, highpass: 180, lowpass: 14000 },
    hall: { decay: 2.2, size: 0.7, damping: 0.45, preDelay: 0.02, lowpass: 8000 },
    arena: { decay: 3.5, size: 0.95, damping: 0.6, preDelay: 0.04, lowpass: 6000 },
    cave: { decay: 4.5, size: 0.85, damping: 0.65, preDelay: 0.025, highpass: 40, lowpass: 4500 },
    cathedral: { decay: 6.5, size: 1, damping: 0.55, preDelay: 0.035, lowpass: 7000 },
    outdoor: { decay: 1.3, size: 1, damping: 0.9, preDelay: 0.06, highpass: 120, lowpass: 3500 },
  },
  create({ sampleRate, channels, maxFrames, simd }) {
    const outputChannels = Math.max(2, channels);
    const speakers = fullRangeChannels(outputChannels);
    const pairs = stereoPairs(outputChannels);
    // Makes the energy over all speakers that of the input.
    const level = Math.sqrt(1 / speakers.length);
    // How much of each speaker goes into the left side, and into the right.
    const weights = [0, 1].map((side) =>
      Float64Array.from(speakers, (channel) => {
        const pair = pairs.find((members) => members.includes(channel));
        return level * (pair ? Number(pair[side] === channel) : Math.SQRT1_2);
      }),
    );
    const sides = createBlock(2, maxFrames);
    const highpass = new StateVariableFilter("highpass", sampleRate, 2);
    const lowpass = new StateVariableFilter("lowpass", sampleRate, 2);
    const network = new ReverbNetwork(sampleRate, maxFrames, simd);
    const mix = new Ramp();

    function fold(block: readonly Float32Array[], side: number, frames: number): void {
      const folded = sides[side].fill(0);
      for (let speaker = 0; speaker < speakers.length; speaker++) {
        const samples = block[speakers[speaker]];
        const weight = weights[side][speaker];
        if (weight !== 0) for (let i = 0; i < frames; i++) folded[i] += weight * samples[i];
      }
    }

    return {
      outputChannels,
      memoryBytes: network.memoryBytes,
      tailFrames: 0,
      process(block, frames, params): void {
        network.decay = params.decay;
        network.preDelay = params.preDelay;
        network.size = params.size;
        network.damping = params.damping;
        highpass.frequency = params.highpass;
        lowpass.frequency = params.lowpass;
        mix.target = params.mix;
        mix.begin(frames);
        this.tailFrames = Math.ceil((params.preDelay + LONGEST_PATH_SECONDS + 1.5 * params.decay) * sampleRate) | 0;

        for (let side = 0; side < 2; side++) fold(block, side, frames);
        highpass.process(sides, frames);
        lowpass.process(sides, frames);
        network.process(sides, frames);
        for (let i = 0; i < speakers.length; i++) network.blend(i, block[speakers[i]], frames, mix);
        // The LFE has no reverberation, and its dry sound goes with the rest so that a send doesn't double it.
        if (speakers.length < block.length) for (let i = 0; i < frames; i++) block[3][i] *= 1 - mix.at(i);
      },
      reset(): void {
        highpass.reset();
        lowpass.reset();
        network.reset();
        mix.reset();
      },
    };
  },
});
