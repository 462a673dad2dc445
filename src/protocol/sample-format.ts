export const SAMPLE_FORMATS = ["float32", "int24", "int16"] as const;

/**
 * How a sample is stored, in little-endian order. `"float32"` is the default everywhere, and keeps it as it is. The
 * others clip at ±1, and `"int16"` is written with dither.
 */
export type SampleFormat = (typeof SAMPLE_FORMATS)[number];

export const SAMPLE_BYTES: Readonly<Record<SampleFormat, number>> = { float32: 4, int24: 3, int16: 2 };
