import { effectFactory } from "../factory.ts";
import { SweptDelay } from "./swept-delay.ts";

/** The longest `time` and `depth` together. */
const MAX_SECONDS = 0.05;

/** Thickens a sound with copies of it that drift in time and pitch, differently on each channel. */
export const chorus = /* @__PURE__ */ effectFactory({
  name: "chorus",
  params: {
    /** How often each copy drifts to and fro. Default 0.8 Hz. */
    rate: { default: 0.8, min: 0.02, max: 8, unit: "Hz" },
    /** How many seconds later than `time` a copy gets. Default 0.004. */
    depth: { default: 0.004, min: 0, max: 0.01, unit: "s" },
    /** The shortest delay of a copy, in seconds. Default 0.015. */
    time: { default: 0.015, min: 0.005, max: 0.04, unit: "s" },
    /** The share of copies. At 1, with one copy, this is a vibrato. Default 0.5. */
    mix: { default: 0.5, min: 0, max: 1 },
  },
  data: {
    /** On each channel. Default 2. */
    copies: { default: 2, min: 1, max: 4 },
    /** Whether to make stereo of a mono voice. Default false. */
    stereo: { default: false },
  },
  create({ sampleRate, channels: inputChannels, maxFrames, data }) {
    const channels = data.stereo ? Math.max(2, inputChannels) : inputChannels;
    const swept = new SweptDelay({
      sampleRate,
      channels,
      maxFrames,
      taps: Math.round(data.copies),
      maxSeconds: MAX_SECONDS,
    });
    return {
      outputChannels: channels,
      tailFrames: Math.ceil((MAX_SECONDS + 2 / sampleRate) * sampleRate) | 0,
      process(block, frames, params): void {
        swept.rate = params.rate;
        swept.depth = params.depth;
        swept.time = params.time;
        swept.mix = params.mix;
        swept.process(block, frames);
      },
      reset: (): void => swept.reset(),
    };
  },
});
