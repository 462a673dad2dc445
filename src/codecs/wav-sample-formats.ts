/** The formats that Tutti writes samples in. */
export const WAV_SAMPLE_FORMATS = ["float32", "int24", "int16"] as const;
/** How a sample is stored. */
export type WavSampleFormat = (typeof WAV_SAMPLE_FORMATS)[number];
