import { checkDefinition, type Definition, register } from "../protocol/definitions.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import type {
  DataSpecs,
  DataValue,
  EffectDefinition,
  EffectSetup,
  NoSpecs,
  ParamSpecs,
  ParamValues,
} from "./contract.ts";

/** A loaded sound or an `AudioBuffer`. */
export interface AudioLike {
  /** In hertz. */
  readonly sampleRate: number;
  /** In seconds. */
  readonly duration: number;
}

/** Options that every effect takes. */
export interface CommonEffectOptions {
  /** The share of processed sound, from 0 to 1. An effect with a `mix` parameter of its own does the blending itself. */
  mix?: number;
  /** Whether the effect starts switched off. Default false. */
  bypassed?: boolean;
  /** The submix, or its name, that a compressor, a gate or an effect of your own listens to. */
  sidechain?: string | { readonly name: string };
}

/** What an effect's factory takes: starting values, settings and a preset. Each has its definition's default. */
export type EffectOptions<P extends ParamSpecs, D extends DataSpecs, Preset extends string> = CommonEffectOptions &
  Partial<ParamValues<P>> & { readonly [Name in keyof D]?: DataValue<D[Name], AudioLike> } & { preset?: Preset };

declare const described: unique symbol;

/** The name of a definition, with options for it. */
export interface Description<Kind extends string = string, P extends ParamSpecs = ParamSpecs> {
  readonly type: string;
  readonly [option: string]: unknown;
  /** Only for the type checker. It has no value. */
  readonly [described]?: { kind: Kind; params: P };
}

/** An effect and its starting values. It is plain data, which can be used again or kept as JSON. */
export type EffectDescription<P extends ParamSpecs = ParamSpecs> = Description<"effect", P>;

/** Describes an effect when called, and names it in `effects.get`. */
export interface EffectFactory<
  P extends ParamSpecs = ParamSpecs,
  D extends DataSpecs = DataSpecs,
  Preset extends string = string,
> {
  (options?: EffectOptions<P, D, Preset>): EffectDescription<P>;
  readonly definition: EffectDefinition<P, D, Preset>;
}

/** `defineEffect` without the registration, so that bundlers can drop the built-in effects that a module leaves unused. */
export function effectFactory<
  const P extends ParamSpecs = NoSpecs,
  const D extends DataSpecs = NoSpecs,
  Preset extends string = never,
>(definition: EffectDefinition<P, D, Preset>): EffectFactory<P, D, Preset> {
  const describe = (options?: EffectOptions<P, D, Preset>): EffectDescription<P> => {
    if (options !== undefined && (typeof options !== "object" || options === null)) {
      throw new TypeError(`${definition.name}: options must be an object, but got ${String(options)}`);
    }
    return { ...options, type: definition.name };
  };
  return Object.assign(describe, { definition });
}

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

/** @internal The kernels in a built-in effect's setup, unless an effect of the user's runs it on longer blocks than they take. */
export function scratchpadFor(setup: Pick<EffectSetup, "maxFrames" | "scratchpad">): EffectSetup["scratchpad"] {
  return setup.maxFrames > BLOCK_FRAMES ? undefined : setup.scratchpad;
}
