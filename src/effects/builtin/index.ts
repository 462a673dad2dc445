import type { EffectDefinition } from "../contract.ts";
import { convolution } from "./convolution.ts";
import { delay } from "./delay.ts";
import { bitCrusher, distortion } from "./distortion.ts";
import { compressor, gate } from "./dynamics.ts";
import { eq, filter } from "./filters.ts";
import { limiter } from "./limiter.ts";
import { chorus, flanger, ringModulator } from "./modulation.ts";
import { phaser } from "./phaser.ts";
import { pitchShifter } from "./pitch-shifter.ts";
import { reverb } from "./reverb.ts";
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
