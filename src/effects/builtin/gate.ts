import { applyGains, linkedPeaks } from "../../dsp/blocks.ts";
import { Ramp, smoothstep } from "../../dsp/smoothing.ts";
import { effectFactory } from "../factory.ts";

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
