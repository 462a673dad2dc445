import { applyGains, linkedPeaks } from "../../dsp/blocks.ts";
import { EnvelopeFollower } from "../../dsp/envelope-follower.ts";
import { PeakHold } from "../../dsp/peak-hold.ts";
import { effectFactory } from "../factory.ts";

/** Half a cycle at 40 Hz, so that the gain doesn't follow a bass note's waveform. */
const HOLD_SECONDS = 0.0125;
/** 200 dB. An infinite peak would otherwise never be released. */
const LOUDEST_PEAK = 1e10;

/** Turns down what is over a threshold, by the peak level of all channels. With a `sidechain` it ducks under that submix. */
export const compressor = /* @__PURE__ */ effectFactory({
  name: "compressor",
  params: {
    /** The peak level at which compression starts. Default −18 dB. */
    thresholdDb: { default: -18, min: -80, max: 0, unit: "dB" },
    /** The decibels in, over the threshold, for each decibel out. Default 4. */
    ratio: { default: 4, min: 1, max: 50 },
    /** The width of the range around the threshold over which the ratio sets in. Default 6 dB. */
    kneeDb: { default: 6, min: 0, max: 24, unit: "dB" },
    /** Seconds to make 63% of a cut. Default 0.01. */
    attack: { default: 0.01, min: 0.0001, max: 1, unit: "s" },
    /** Seconds to take back 63% of a cut, after a hold of 12 to 25 ms. Default 0.15. */
    release: { default: 0.15, min: 0.005, max: 5, unit: "s" },
    /** A gain after the compression. Default 0 dB. */
    makeupDb: { default: 0, min: -12, max: 24, unit: "dB" },
  },
  create({ sampleRate, maxFrames }) {
    const hold = new PeakHold(HOLD_SECONDS * sampleRate);
    const follower = new EnvelopeFollower(sampleRate);
    // Each frame's peak, then its cut in decibels, then its gain.
    const control = new Float32Array(maxFrames);
    return {
      process(block, frames, params, { previous, sidechain }): void {
        const { thresholdDb, ratio, kneeDb, makeupDb } = params;
        linkedPeaks(sidechain ?? block, control, frames);
        hold.process(control, frames);

        // A held peak seldom changes, so few frames need a logarithm. The follower smooths changes of the curve.
        let peak = 0;
        let cutDb = 0;
        for (let i = 0; i < frames; i++) {
          if (control[i] !== peak) {
            peak = control[i];
            const overDb = 20 * Math.log10(Math.min(peak, LOUDEST_PEAK)) - thresholdDb;
            const intoKneeDb = overDb + kneeDb / 2;
            const excessDb = intoKneeDb <= 0 ? 0 : intoKneeDb < kneeDb ? intoKneeDb ** 2 / (2 * kneeDb) : overDb;
            cutDb = excessDb * (1 - 1 / ratio);
          }
          control[i] = cutDb;
        }
        follower.attack = params.attack;
        follower.release = params.release;
        follower.process(control, frames);

        const makeupStep = (makeupDb - previous.makeupDb) / frames;
        let gainDb = 0;
        let gain = 1;
        for (let i = 0; i < frames; i++) {
          const wantedDb = Math.fround(makeupDb - makeupStep * (frames - 1 - i) - control[i]);
          if (wantedDb !== gainDb) gain = Math.exp((wantedDb * Math.LN10) / 20);
          gainDb = wantedDb;
          control[i] = gain;
        }
        applyGains(block, control, frames);
      },
      reset(): void {
        hold.reset();
        follower.reset();
      },
    };
  },
});
