import { TAIL_NEPERS } from "../../dsp/silence.ts";
import { effectFactory } from "../factory.ts";
import { SweptDelay } from "./swept-delay.ts";

/** The longest `time` and `depth` together. */
const MAX_SECONDS = 0.02;

/** A comb filter that sweeps up and down, like a passing jet. The right channel is a quarter of a cycle ahead. */
export const flanger = /* @__PURE__ */ effectFactory({
  name: "flanger",
  params: {
    /** Sweeps a second. Default 0.25 Hz. */
    rate: { default: 0.25, min: 0.02, max: 8, unit: "Hz" },
    /** How many seconds longer than `time` the delay gets. Default 0.003. */
    depth: { default: 0.003, min: 0, max: 0.01, unit: "s" },
    /** The shortest delay, in seconds. Default 0.001. */
    time: { default: 0.001, min: 0.0001, max: 0.01, unit: "s" },
    /** Sharpens the comb's teeth. Below 0 it sounds hollow. Default 0.5. */
    feedback: { default: 0.5, min: -0.95, max: 0.95 },
    /** The share of delayed sound. Default 0.5. */
    mix: { default: 0.5, min: 0, max: 1 },
  },
  create({ sampleRate, channels, maxFrames }) {
    const swept = new SweptDelay({ sampleRate, channels, maxFrames, taps: 1, maxSeconds: MAX_SECONDS });
    return {
      tailFrames: 0,
      process(block, frames, params): void {
        swept.rate = params.rate;
        swept.depth = params.depth;
        swept.time = params.time;
        swept.feedback = params.feedback;
        swept.mix = params.mix;
        swept.process(block, frames);
        const trips = 1 - TAIL_NEPERS / Math.log(Math.abs(swept.feedback));
        this.tailFrames =
          Math.ceil((MAX_SECONDS + trips * (swept.time + swept.depth + 2 / sampleRate)) * sampleRate) | 0;
      },
      reset: (): void => swept.reset(),
    };
  },
});
