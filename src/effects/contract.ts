import type { Scratchpad } from "../kernels/effects.ts";
import type { Pcm } from "../protocol/pcm.ts";

/** A number that can change while the sound plays. One in `"Hz"` glides by octaves, the others in a straight line. */
export interface ParamSpec {
  readonly default: number;
  readonly min: number;
  readonly max: number;
  /** Such as `"s"`, `"Hz"` or `"dB"`. */
  readonly unit?: string;
}

/**
 * A setting that is fixed when the effect is made. A value must have the type of the default, and be among `choices`
 * or within `min` and `max` where they are given. `{ audio: true }` asks for a loaded sound or an `AudioBuffer`.
 */
export type DataSpec =
  | { readonly default: unknown; readonly choices?: readonly string[]; readonly min?: number; readonly max?: number }
  | { readonly audio: true };

/** A definition's parameters, by name. */
export type ParamSpecs = Readonly<Record<string, ParamSpec>>;
/** A definition's settings, by name. */
export type DataSpecs = Readonly<Record<string, DataSpec>>;
/** The parameters or settings of a definition that has none. */
export type NoSpecs = Record<never, never>;

/** A number for each parameter, in that parameter's unit. */
export type ParamValues<P extends ParamSpecs> = { readonly [Name in keyof P]: number };

type Widened<T> = T extends boolean ? boolean : T extends number ? number : T extends string ? string : T;

/** What `create` receives for a setting. `Audio` stands for `{ audio: true }`. */
export type DataValue<S, Audio = Pcm> = S extends { audio: true }
  ? Audio
  : S extends { choices: readonly (infer Choice)[] }
    ? Choice
    : S extends { default: infer Value }
      ? Widened<Value>
      : never;

/** What `create` receives for each setting. */
export type DataValues<D extends DataSpecs> = { readonly [Name in keyof D]: DataValue<D[Name]> };

/** What `create` is told. It holds for the whole life of the processor. */
export interface EffectSetup<D extends DataSpecs = NoSpecs> {
  /** In hertz. */
  readonly sampleRate: number;
  /** Of the input: 1 to 8, in WAV order. */
  readonly channels: number;
  /** The most frames that one `process` call is given. */
  readonly maxFrames: number;
  /** Numbers from 0 up to 1, drawn from the mixer's seed. Its sequence restarts before each `reset`. */
  readonly random: () => number;
  readonly data: DataValues<D>;
  /** @internal Whether the mixer may use SIMD kernels. Default true. */
  readonly simd?: boolean;
  /** @internal The kernels of built-in effects. It is handed in, so that a page which only describes an effect need not download them. */
  readonly scratchpad?: Scratchpad | undefined;
}

/** The fourth argument of `process`. */
export interface ProcessContext<P extends ParamSpecs = ParamSpecs> {
  /** The parameters as the last block ended. Ramp from these to `params`, which hold for this block's last frame. */
  readonly previous: ParamValues<P>;
  /** This block of the submix given as `sidechain`, if any. It may have another channel count. Don't change it. */
  readonly sidechain: readonly Float32Array[] | undefined;
}

/** One running effect. It lives on the render thread, where it should not allocate. */
export interface EffectProcessor<P extends ParamSpecs = ParamSpecs> {
  /** Changes the first `frames` samples of each channel in place. The arrays are valid during the call only. */
  process(block: readonly Float32Array[], frames: number, params: ParamValues<P>, context: ProcessContext<P>): void;
  /** @internal A shorter way into `process`, for when no parameter has changed since the last call. */
  resume?(block: readonly Float32Array[], frames: number, sidechain: readonly Float32Array[] | undefined): void;
  /** Forgets all input so far. Processors are pooled, and this runs before one is used again. */
  reset(): void;
  /** How long sound may still come out after the input stops. `process` may update it. */
  tailSeconds?: number;
  /** The same as a whole number of frames, in its place. The engine can read this without making garbage. */
  tailFrames?: number;
  /** How far the output lags the input. Fixed. */
  readonly latencyFrames?: number;
  /** Set to 2 to make stereo of a mono voice: `block` then has two channels, and both hold the input. Fixed. */
  readonly outputChannels?: number;
  /** The size of its large buffers. It shows in `stats.memory`, and limits how many idle processors are kept. */
  memoryBytes?: number;
  /** @internal The size of what all processors with its settings share. */
  readonly sharedBytes?: number;
  /** @internal Hands back its part of that. */
  dispose?(): void;
}

/** What `defineEffect` takes. */
export interface EffectDefinition<
  P extends ParamSpecs = ParamSpecs,
  D extends DataSpecs = DataSpecs,
  Preset extends string = string,
> {
  /** Unique in a mixer. It is the `type` in JSON options. */
  readonly name: string;
  /** Numbers that can change while it plays. */
  readonly params?: P;
  /** Settings that are fixed when it is made. */
  readonly data?: D;
  /** Named sets of parameter values, chosen with the `preset` option. */
  readonly presets?: { readonly [Name in Preset]: Partial<ParamValues<NoInfer<P>>> };
  /** Makes a processor, on the render thread. Take all memory here. */
  create(setup: EffectSetup<NoInfer<D>>): EffectProcessor<NoInfer<P>>;
}
