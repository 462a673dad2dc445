import { effectFactory } from "../factory.ts";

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
