import { type EffectProblem, findProblems } from "../../effects/conformance.ts";
import type { EffectDefinition } from "../../effects/contract.ts";
import { MAX_CHANNELS } from "../../protocol/limits.ts";
import { custom, dictionary, type Input, integer, number, optional, options, parse, wrong } from "../schema.ts";

// Made in a pure call, so that a user's effect module, which has the same entry point, is bundled without the schemas.
const checkEffectOptions = /* @__PURE__ */ (() =>
  options({
    /** In hertz. Default 48,000. Clicks are always looked for at that rate, where their limit is defined. */
    sampleRate: optional(number(8000, 192000), 48000),
    /** Of the input. Default 2. */
    channels: optional(integer(1, MAX_CHANNELS), 2),
    /** Values to start from in place of the defaults. Give some that make the effect do its work. */
    params: optional(dictionary(number()), {}),
    /** Settings as `create` receives them. One that has no default must be given. */
    data: optional(dictionary(custom<unknown>("a setting", () => true)), {}),
  }))();

/** For `checkEffect`. */
export interface CheckEffectOptions extends Input<typeof checkEffectOptions> {}

/**
 * Runs an effect on test signals and returns the ways in which it breaks the effect contract, at most one of each
 * kind. It needs no mixer and no test framework: `assert.deepEqual(checkEffect(crush), [])`.
 */
export function checkEffect(
  factory: { readonly definition: EffectDefinition },
  options: CheckEffectOptions = {},
): EffectProblem[] {
  const definition = factory?.definition;
  if (typeof definition?.create !== "function") {
    throw wrong("checkEffect's effect", "what defineEffect returned, without calling it", factory);
  }
  const setup = parse("checkEffect", checkEffectOptions, options);
  for (const kind of ["params", "data"] as const) {
    const unknown = Object.keys(setup[kind]).find((name) => !definition[kind]?.[name]);
    if (unknown) throw new TypeError(`checkEffect: ${definition.name} has no "${unknown}" in its ${kind}`);
  }
  return findProblems(definition, setup);
}
