import { applyGains, createBlock, linkedPeaks, resetAll } from "../../dsp/blocks.ts";
import { EnvelopeFollower, PeakHold } from "../../dsp/envelopes.ts";
import { Ramp, Slew, smoothstep } from "../../dsp/smoothing.ts";
import { effectFactory } from "../factory.ts";

/** Half a cycle at 40 Hz, so that the gain doesn't follow a bass note's waveform. */
const HOLD_SECONDS = 0.0125;
/** 200 dB. An infinite peak would otherwise never be released. */
const LOUDEST_PEAK = 1e10;
/** A fast attack would pass on any sudden move of the curve as a click. */
const CURVE_SLEW_SECONDS = 0.01;

/** Replaces peaks with the decibels to take off them. `curve` has each frame's threshold, knee and share of the excess. */
function peaksToCuts(control: Float32Array, curve: readonly Float32Array[], frames: number): void {
  const thresholdsDb = curve[0];
  const kneesDb = curve[1];
  const shares = curve[2];
  let peak = 0;
  let peakDb = Number.NEGATIVE_INFINITY;
  for (let i = 0; i < frames; i++) {
    // A held peak seldom changes, so few frames need a logarithm.
    if (control[i] !== peak) peakDb = 20 * Math.log10(Math.min(control[i], LOUDEST_PEAK));
    peak = control[i];
    const kneeDb = kneesDb[i];
    const overDb = peakDb - thresholdsDb[i];
    const intoKneeDb = overDb + kneeDb / 2;
    if (intoKneeDb <= 0) control[i] = 0;
    else control[i] = shares[i] * (intoKneeDb < kneeDb ? (intoKneeDb * intoKneeDb) / (2 * kneeDb) : overDb);
  }
}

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
    const curve = createBlock(3, maxFrames);
    const slews = curve.map(() => new Slew(sampleRate, CURVE_SLEW_SECONDS));
    return {
      process(block, frames, params, { previous, sidechain }): void {
        const { makeupDb } = params;
        linkedPeaks(sidechain ?? block, control, frames);
        hold.process(control, frames);

        slews[0].target = params.thresholdDb;
        slews[1].target = params.kneeDb;
        slews[2].target = 1 - 1 / params.ratio;
        for (let i = 0; i < slews.length; i++) slews[i].process(curve[i], frames);
        peaksToCuts(control, curve, frames);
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
        resetAll(slews);
        hold.reset();
        follower.reset();
      },
    };
  },
});

/** Shuts a sound off while it is under a threshold. With a `sidechain` it opens when that submix sounds instead. */
export const gate = /* @__PURE__ */ effectFactory({
  name: "gate",
  params: {
    /** The peak level that opens the gate. Default −40 dB. */
    thresholdDb: { default: -40, min: -90, max: 0, unit: "dB" },
    /** How far under the threshold the level must fall to close it again. Default 3 dB. */
    hysteresisDb: { default: 3, min: 0, max: 24, unit: "dB" },
    /** The gain when closed. Default −80 dB. */
    floorDb: { default: -80, min: -120, max: 0, unit: "dB" },
    /** Seconds to open fully. Default 0.002. */
    attack: { default: 0.002, min: 0.0001, max: 1, unit: "s" },
    /** Seconds that it stays open after the level falls. Default 0.05. */
    hold: { default: 0.05, min: 0.01, max: 5, unit: "s" },
    /** Seconds to close fully. Default 0.1. */
    release: { default: 0.1, min: 0.002, max: 5, unit: "s" },
  },
  create({ sampleRate, maxFrames }) {
    // Each frame's peak, and then its gain.
    const control = new Float32Array(maxFrames);
    const closedGain = new Ramp();
    // `opening` goes from 0, closed, to 1, and changes by `speed` in a frame.
    const state = { opening: 0, speed: 0, holdLeft: 0 };
    return {
      process(block, frames, params, { sidechain }): void {
        const openLevel = Math.exp((params.thresholdDb * Math.LN10) / 20);
        const closeLevel = openLevel * Math.exp((-params.hysteresisDb * Math.LN10) / 20);
        const nextRise = 1 / (params.attack * sampleRate);
        const nextFall = 1 / (params.release * sampleRate);
        const holdFrames = Math.round(params.hold * sampleRate) | 0;
        closedGain.target = Math.exp((params.floorDb * Math.LN10) / 20);
        closedGain.begin(frames);

        const { from, step } = closedGain;
        let { opening, speed, holdLeft } = state;
        linkedPeaks(sidechain ?? block, control, frames);
        for (let i = 0; i < frames; i++) {
          if (control[i] > (holdLeft > 0 ? closeLevel : openLevel)) holdLeft = holdFrames;
          else if (holdLeft > 0) holdLeft--;
          // A fade keeps the speed that it began with, as a change would put a corner in it.
          if (holdLeft > 0 && speed <= 0) speed = nextRise;
          if (holdLeft === 0 && speed > 0) speed = -nextFall;
          opening = Math.max(0, Math.min(1, opening + speed));
          const floor = from + step * (i + 1);
          control[i] = floor + (1 - floor) * smoothstep(opening);
        }
        state.opening = opening;
        state.speed = speed;
        state.holdLeft = holdLeft;
        applyGains(block, control, frames);
      },
      reset(): void {
        closedGain.reset();
        state.opening = state.speed = state.holdLeft = 0;
      },
    };
  },
});
