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
    /** The gain of a bell or a shelf. The other modes ignore it. Default 0 dB. */
    gainDb: { default: 0, min: -24, max: 24, unit: "dB" },
  },
  data: {
    /** Default `"lowpass"`. A `"bandpass"` has unit gain at its centre. */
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
