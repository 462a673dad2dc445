import type { EffectDefinition } from "../contract.ts";
import * as factories from "./factories.ts";

/** The effects that every mixer knows by name. */
export const builtinEffects = Object.values(factories).map(({ definition }) => definition as EffectDefinition);
