import { checkDefinition, type Definition, register } from "../protocol/definitions.ts";

/** The most channels that a spatializer's field can have: third-order ambisonics. */
export const MAX_FIELD_CHANNELS = 16;

/** What a spatializer's `create` is told. */
export interface SpatializerSetup<Data> {
  /** In hertz. */
  readonly sampleRate: number;
  /** The mixer's: 1, 2, 4, 6 or 8. */
  readonly outputChannels: number;
  /** The most frames that one `process` call is given. */
  readonly maxFrames: number;
  /** What the definition's `load` gave. */
  readonly data: Data;
  /** @internal Whether the mixer may use SIMD kernels. Default true. */
  readonly simd?: boolean;
}

/** Turns one submix's field into sound for the speakers. */
export interface FieldDecoder {
  /** Writes the first `frames` samples of `output`, which starts silent. The arrays are valid during the call only. */
  process(field: readonly Float32Array[], output: readonly Float32Array[], frames: number): void;
  /** Forgets all input so far. */
  reset(): void;
  /** How long sound may still come out after the field falls silent. */
  readonly tailFrames: number;
}

/** A running spatializer. It lives on the render thread, where `encode` and `process` should not allocate. */
export interface SpatializerProcessor {
  /**
   * Writes a point's gain for each channel of the field. `direction` holds the listener's right, up and front. Its
   * length is 1 for a point, and falls to 0 as a sound spreads all round or comes inside the head.
   */
  encode(direction: Float64Array, gains: Float64Array): void;
  /** Called once for each submix that positional voices play into. */
  createDecoder(): FieldDecoder;
}

/**
 * Places voices in two steps, so that the dear one does not grow with their number. Each voice is mixed into a field
 * of a few channels by gains alone, and each submix's field is then decoded.
 */
export interface SpatializerDefinition<Data = unknown> {
  /** Unique in a mixer. */
  readonly name: string;
  /** Of the field: 1 to 16. */
  readonly channels: number;
  /** Runs on the game thread when the spatializer is chosen. Its result is copied to the render thread for `create`. */
  load?(sampleRate: number): Promise<Data>;
  create(setup: SpatializerSetup<Data>): SpatializerProcessor;
}

/** Defines a spatializer. Like an effect, it lives in a module whose URL goes to `mixer.addModule`. */
export function defineSpatializer<Data = undefined>(definition: SpatializerDefinition<Data>): Spatializer {
  checkDefinition("defineSpatializer", definition as Definition);
  const { channels } = definition;
  if (!Number.isInteger(channels) || channels < 1 || channels > MAX_FIELD_CHANNELS) {
    throw new RangeError(`defineSpatializer: channels must be a whole number from 1 to ${MAX_FIELD_CHANNELS}`);
  }
  register("spatializer", definition as Definition);
  return { definition };
}

/** What `mixer.setSpatializer` takes. */
export interface Spatializer {
  readonly definition: SpatializerDefinition;
}
