import { checkDefinition, type Definition, register } from "../protocol/definitions.ts";
import type { DataSpecs, EffectDefinition, NoSpecs, ParamSpecs } from "./contract.ts";
import { type EffectFactory, effectFactory } from "./factory.ts";

/**
 * Defines an effect. Export the result from a module of its own, and pass that module's URL to `mixer.addModule`:
 * game code imports it for its types, and the render thread loads it to run it.
 */
export function defineEffect<
  const P extends ParamSpecs = NoSpecs,
  const D extends DataSpecs = NoSpecs,
  Preset extends string = never,
>(definition: EffectDefinition<P, D, Preset>): EffectFactory<P, D, Preset> {
  checkDefinition("defineEffect", definition as Definition);
  register("effect", definition as Definition);
  return effectFactory(definition);
}
