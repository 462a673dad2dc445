import { defineEffect, Ramp, SineOscillator } from "tutti-audio/effects";

export default defineEffect({
  name: "tremolo",
  params: {
    rate: { default: 5, min: 0.1, max: 20, unit: "Hz" },
    depth: { default: 0.5, min: 0, max: 1 },
  },
  create({ sampleRate, maxFrames }) {
    // All memory is taken here, so that `process` makes no garbage.
    const lfo = new SineOscillator(sampleRate);
    const depth = new Ramp();
    const wave = new Float32Array(maxFrames);
    return {
      process(block, frames, params) {
        lfo.frequency = params.rate;
        lfo.process(wave, frames);
        depth.target = params.depth;
        depth.begin(frames);
        for (const samples of block) {
          for (let i = 0; i < frames; i++) samples[i] *= 1 - 0.5 * depth.at(i) * (1 + wave[i]);
        }
      },
      reset() {
        lfo.reset();
        depth.reset();
      },
    };
  },
});
