import { FILTER_MODES } from "../../dsp/state-variable-filter.ts";
import { effectFactory } from "../factory.ts";
import { FilterCascade } from "./filter-cascade.ts";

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
  create: (setup) =>
    new FilterCascade(setup, [setup.data.mode], (filters, params) => {
      filters[0].frequency = params.frequency;
      filters[0].q = params.q;
      filters[0].gainDb = params.gainDb;
    }),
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
  create: (setup) =>
    new FilterCascade(setup, ["lowShelf", "bell", "bell", "bell", "highShelf"], (bands, params) => {
      bands[0].gainDb = params.lowDb;
      bands[0].frequency = params.lowFrequency;
      bands[1].gainDb = params.lowMidDb;
      bands[1].frequency = params.lowMidFrequency;
      bands[1].q = params.lowMidQ;
      bands[2].gainDb = params.midDb;
      bands[2].frequency = params.midFrequency;
      bands[2].q = params.midQ;
      bands[3].gainDb = params.highMidDb;
      bands[3].frequency = params.highMidFrequency;
      bands[3].q = params.highMidQ;
      bands[4].gainDb = params.highDb;
      bands[4].frequency = params.highFrequency;
    }),
});
