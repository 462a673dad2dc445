import { applyGains, linkedPeaks } from "../../dsp/blocks.ts";
import { Ramp, smoothstep } from "../../dsp/ramp.ts";
import type { EffectProcessor, EffectSetup, ParamValues, ProcessContext } from "../contract.ts";
import { effectFactory } from "../factory.ts";

const PARAMS = {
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
} as const;

class Gate implements EffectProcessor<typeof PARAMS> {
  readonly #sampleRate: number;
  /** Each frame's peak, and then its gain. */
  readonly #control: Float32Array;
  /** The linear gain when closed. */
  readonly #floor = new Ramp();
  /** From 0, closed, to 1. */
  #opening = 0;
  /** The change of `#opening` in a frame. */
  #speed = 0;
  #holdFramesLeft = 0;

  constructor({ sampleRate, maxFrames }: EffectSetup) {
    this.#sampleRate = sampleRate;
    this.#control = new Float32Array(maxFrames);
  }

  process(
    block: readonly Float32Array[],
    frames: number,
    params: ParamValues<typeof PARAMS>,
    { sidechain }: ProcessContext<typeof PARAMS>,
  ): void {
    const openLevel = Math.exp((params.thresholdDb * Math.LN10) / 20);
    const closeLevel = openLevel * Math.exp((-params.hysteresisDb * Math.LN10) / 20);
    const nextRise = 1 / (params.attack * this.#sampleRate);
    const nextFall = 1 / (params.release * this.#sampleRate);
    const holdFrames = Math.round(params.hold * this.#sampleRate) | 0;
    this.#floor.target = Math.exp((params.floorDb * Math.LN10) / 20);
    this.#floor.begin(frames);

    const control = this.#control;
    const { from, step } = this.#floor;
    let opening = this.#opening;
    let speed = this.#speed;
    let holdLeft = this.#holdFramesLeft;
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
    this.#opening = opening;
    this.#speed = speed;
    this.#holdFramesLeft = holdLeft;
    applyGains(block, control, frames);
  }

  reset(): void {
    this.#floor.reset();
    this.#opening = 0;
    this.#speed = 0;
    this.#holdFramesLeft = 0;
  }
}

/** Shuts a sound off while it is under a threshold. With a `sidechain` it opens when that submix sounds instead. */
export const gate = /* @__PURE__ */ effectFactory({
  name: "gate",
  params: PARAMS,
  create: (setup): EffectProcessor<typeof PARAMS> => new Gate(setup),
});
