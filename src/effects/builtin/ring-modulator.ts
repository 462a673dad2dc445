import { applyGains } from "../../dsp/blocks.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { effectFactory } from "../factory.ts";

/** Multiplies a sound by a sine, for robots and bells. A few hertz at a `mix` of 0.5 or less is a tremolo. */
export const ringModulator = /* @__PURE__ */ effectFactory({
  name: "ringModulator",
  params: {
    /** Each partial becomes two, this far above and below it. Default 30 Hz. */
    frequency: { default: 30, min: 0.1, max: 8000, unit: "Hz" },
  },
  create({ sampleRate, maxFrames }) {
    // It starts at its top, so that a sound keeps its attack.
    const oscillator = new SineOscillator(sampleRate, 0.25);
    const carrier = new Float32Array(maxFrames);
    return {
      process(block, frames, params): void {
        oscillator.frequency = Math.min(params.frequency, sampleRate / 2);
        oscillator.process(carrier, frames);
        applyGains(block, carrier, frames);
      },
      reset: (): void => oscillator.reset(),
    };
  },
});
