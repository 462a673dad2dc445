import type { EffectDefinition } from "../contract.ts";
import { compressor } from "./compressor.ts";
import { delay } from "./delay.ts";
import { eq } from "./eq.ts";
import { limiter } from "./limiter.ts";
import { reverb } from "./reverb.ts";

/** The effects that every mixer knows by name. */
export const builtinEffects: readonly EffectDefinition[] = /* @__PURE__ */ [compressor, delay, eq, limiter, reverb].map(
  (factory) => factory.definition as EffectDefinition,
);
