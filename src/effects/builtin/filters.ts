import { resetAll } from "../../dsp/blocks.ts";
import { FILTER_MODES, StateVariableFilter } from "../../dsp/state-variable-filter.ts";
import { effectFactory } from "../factory.ts";

/** A resonant two-pole filter that can be swept at any speed. */
export const filter = /* @__PURE__ */ effectFactory({
  name: "filter",
  params: {
    /** The cutoff, the centre, or the middle of a shelf's slope. Default 1 kHz. */
    frequency: { default: 1000, min: 20, max: 20000, unit: "Hz" },
    /** The resonance. The default, 0.707, is the sharpest cutoff that has no peak. */
    q: { default: Math.SQRT1_2, min: 0.1, max: 30 },
    /** The gain of the bell or the shelf, and in the other modes of the band that passes. Default 0 dB. */
    gainDb: { default: 0, min: -24, max: 24, unit: "dB" },
  },
  data: {
    /** Default `"lowpass"`. A `"bandpass"` has the gain of `gainDb` at its centre. */
    mode: { default: "lowpass", choices: FILTER_MODES },
  },
  create({ sampleRate, channels, data }) {
    const section = new StateVariableFilter(data.mode, sampleRate, channels);
    return {
      tailFrames: 0,
      process(block, frames, params): void {
        section.frequency = params.frequency;
        section.q = params.q;
        section.gainDb = params.gainDb;
        section.process(block, frames);
        this.tailFrames = Math.ceil(section.tailSeconds * sampleRate) | 0;
      },
      reset: (): void => section.reset(),
    };
  },
});

const GAIN = { default: 0, min: -24, max: 24, unit: "dB" } as const;
const Q = { default: 1, min: 0.2, max: 16 } as const;

/** A parametric equaliser of two shelves and three bells. A band at 0 dB, as all are by default, is skipped. */
export const eq = /* @__PURE__ */ effectFactory({
  name: "eq",
  params: {
    /** The gain of the low shelf. */
    lowDb: GAIN,
    /** Where the low shelf has half its decibels. Default 120 Hz. */
    lowFrequency: { default: 120, min: 20, max: 2000, unit: "Hz" },
    /** The gain of the first bell. */
    lowMidDb: GAIN,
    /** Default 400 Hz. */
    lowMidFrequency: { default: 400, min: 20, max: 20000, unit: "Hz" },
    /** Higher is narrower. Default 1. */
    lowMidQ: Q,
    /** The gain of the second bell. */
    midDb: GAIN,
    /** Default 1 kHz. */
    midFrequency: { default: 1000, min: 20, max: 20000, unit: "Hz" },
    /** Higher is narrower. Default 1. */
    midQ: Q,
    /** The gain of the third bell. */
    highMidDb: GAIN,
    /** Default 3 kHz. */
    highMidFrequency: { default: 3000, min: 20, max: 20000, unit: "Hz" },
    /** Higher is narrower. Default 1. */
    highMidQ: Q,
    /** The gain of the high shelf. */
    highDb: GAIN,
    /** Where the high shelf has half its decibels. Default 8 kHz. */
    highFrequency: { default: 8000, min: 500, max: 20000, unit: "Hz" },
  },
  create({ sampleRate, channels }) {
    const modes = ["lowShelf", "bell", "bell", "bell", "highShelf"] as const;
    const bands = modes.map((mode) => new StateVariableFilter(mode, sampleRate, channels));
    const [low, lowMid, mid, highMid, high] = bands;
    return {
      tailFrames: 0,
      process(block, frames, params): void {
        low.gainDb = params.lowDb;
        low.frequency = params.lowFrequency;
        lowMid.gainDb = params.lowMidDb;
        lowMid.frequency = params.lowMidFrequency;
        lowMid.q = params.lowMidQ;
        mid.gainDb = params.midDb;
        mid.frequency = params.midFrequency;
        mid.q = params.midQ;
        highMid.gainDb = params.highMidDb;
        highMid.frequency = params.highMidFrequency;
        highMid.q = params.highMidQ;
        high.gainDb = params.highDb;
        high.frequency = params.highFrequency;

        let tailSeconds = 0;
        for (let band = 0; band < bands.length; band++) {
          bands[band].process(block, frames);
          tailSeconds += bands[band].tailSeconds;
        }
        this.tailFrames = Math.ceil(tailSeconds * sampleRate) | 0;
      },
      reset: (): void => resetAll(bands),
    };
  },
});
