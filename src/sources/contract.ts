import type {
  DataSpecs,
  EffectDefinition,
  EffectSetup,
  NoSpecs,
  ParamSpecs,
  ParamValues,
  ProcessContext,
} from "../effects/contract.ts";
import { type CommonEffectOptions, type Description, type EffectOptions, effectFactory } from "../effects/factory.ts";
import { checkDefinition, type Definition, register } from "../protocol/definitions.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

/** One running procedural source. It lives on the render thread, where it should not allocate. */
export interface SourceProcessor<P extends ParamSpecs = ParamSpecs> {
  /**
   * Writes the next `frames` samples of each channel, at the mixer's rate. The block starts silent. Returning `false`
   * makes this block the last.
   */
  process(
    block: readonly Float32Array[],
    frames: number,
    params: ParamValues<P>,
    context: Pick<ProcessContext<P>, "previous">,
  ): unknown;
  /** Goes back to the start. Processors are pooled, and this runs before each voice. */
  reset(): void;
}

/** What `defineSource` takes. Its parameters, data and presets are like an effect's. */
export interface SourceDefinition<
  P extends ParamSpecs = ParamSpecs,
  D extends DataSpecs = DataSpecs,
  Preset extends string = string,
> extends Omit<EffectDefinition<P, D, Preset>, "create"> {
  /** From 1 to 8. Default 1. */
  readonly channels?: number;
  /** Makes a processor, on the render thread. Take all memory here. */
  create(setup: EffectSetup<NoInfer<D>>): SourceProcessor<NoInfer<P>>;
}

/** A procedural source and its starting values, for `mixer.play`. It is plain data, which can be kept as JSON. */
export type SourceDescription<P extends ParamSpecs = ParamSpecs> = Description<"source", P>;

/** Describes a procedural source when called. */
export interface SourceFactory<
  P extends ParamSpecs = ParamSpecs,
  D extends DataSpecs = DataSpecs,
  Preset extends string = string,
> {
  (options?: Omit<EffectOptions<P, D, Preset>, Exclude<keyof CommonEffectOptions, keyof P>>): SourceDescription<P>;
  readonly definition: SourceDefinition<P, D, Preset>;
}

/** `defineSource` without the registration, for the built-in sources. */
export function sourceFactory<
  const P extends ParamSpecs = NoSpecs,
  const D extends DataSpecs = NoSpecs,
  Preset extends string = never,
>(definition: SourceDefinition<P, D, Preset>): SourceFactory<P, D, Preset> {
  return effectFactory(definition) as unknown as SourceFactory<P, D, Preset>;
}

/** Defines a procedural source. Like an effect, it lives in a module whose URL goes to `mixer.addModule`. */
export function defineSource<
  const P extends ParamSpecs = NoSpecs,
  const D extends DataSpecs = NoSpecs,
  Preset extends string = never,
>(definition: SourceDefinition<P, D, Preset>): SourceFactory<P, D, Preset> {
  checkDefinition("defineSource", definition as Definition);
  const { channels = 1 } = definition;
  if (!Number.isInteger(channels) || channels < 1 || channels > MAX_CHANNELS) {
    throw new RangeError(`defineSource: channels must be a whole number from 1 to ${MAX_CHANNELS}`);
  }
  register("source", definition as Definition);
  return sourceFactory(definition);
}
