import type { EffectDefinition, ParamSpecs, ParamValues } from "./contract.ts";

export type ViewMaker = (values: Float64Array) => ParamValues<ParamSpecs>;

const VALUES = Symbol("values");

/**
 * Makes objects that show an array of numbers under parameter names. They use getters, because storing a fraction
 * under a computed name would box it, which is garbage on every block of a tween.
 */
function viewMaker(specs: ParamSpecs): ViewMaker {
  // With a prototype of their own, the views don't share a shape with another effect's, which would stop inlining.
  const prototype = {};
  const getters: PropertyDescriptorMap = {};
  Object.keys(specs).forEach((name, index) => {
    getters[name] = {
      enumerable: true,
      get(this: { [VALUES]: Float64Array }): number {
        return this[VALUES][index];
      },
    };
  });
  return (values) => Object.defineProperties(Object.create(prototype, { [VALUES]: { value: values } }), getters);
}

const makers = new WeakMap<EffectDefinition, ViewMaker>();

export function paramViewMaker(definition: EffectDefinition): ViewMaker {
  if (!makers.has(definition)) makers.set(definition, viewMaker(definition.params ?? {}));
  return makers.get(definition) as ViewMaker;
}
