import type { EffectDefinition } from "../contract.ts";
import { bitCrusher } from "./bit-crusher.ts";
import { chorus } from "./chorus.ts";
import { compressor } from "./compressor.ts";
import { convolution } from "./convolution.ts";
import { delay } from "./delay.ts";
import { distortion } from "./distortion.ts";
import { eq } from "./eq.ts";
import { filter } from "./filter.ts";
import { flanger } from "./flanger.ts";
import { gate } from "./gate.ts";
import { limiter } from "./limiter.ts";
import { phaser } from "./phaser.ts";
import { pitchShifter } from "./pitch-shifter.ts";
import { reverb } from "./reverb.ts";
import { ringModulator } from "./ring-modulator.ts";
import { stereoWidth } from "./stereo-width.ts";

/** The effects that every mixer knows by name. */
export const builtinEffects: readonly EffectDefinition[] = /* @__PURE__ */ [
  bitCrusher,
  chorus,
  compressor,
  convolution,
  delay,
  distortion,
  eq,
  filter,
  flanger,
  gate,
  limiter,
  phaser,
  pitchShifter,
  reverb,
  ringModulator,
  stereoWidth,
].map((factory) => factory.definition as EffectDefinition);
