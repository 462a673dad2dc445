import { TuttiError } from "../protocol/errors.ts";

/** In hertz. */
export const MIN_FILE_RATE = 3000;
export const MAX_FILE_RATE = 768_000;
export const MAX_FILE_CHANNELS = 32;
/** Of a sound decoded whole, as 32-bit floats: 46 minutes of stereo at 48 kHz. A stream may be any length. */
export const MAX_DECODED_BYTES = 2 ** 30;

/** Call this before allocating anything whose size follows from a file's header. */
export function checkFormat(sampleRate: number, channels: number): void {
  if (!(Number.isInteger(channels) && channels > 0)) {
    throw new TuttiError("damaged-file", `the header gives ${channels} channels`);
  }
  if (!(sampleRate > 0)) throw new TuttiError("damaged-file", `the header gives a sample rate of ${sampleRate} Hz`);
  if (channels > MAX_FILE_CHANNELS) {
    throw new TuttiError("limit-exceeded", `it has ${channels} channels, and the limit is ${MAX_FILE_CHANNELS}`);
  }
  if (sampleRate < MIN_FILE_RATE || sampleRate > MAX_FILE_RATE) {
    const limits = `${MIN_FILE_RATE} to ${MAX_FILE_RATE} Hz`;
    throw new TuttiError("limit-exceeded", `its sample rate of ${sampleRate} Hz is outside the limits of ${limits}`);
  }
}

/** The most frames that a sound decoded whole may have. */
export function maxDecodedFrames(channels: number): number {
  return Math.floor(MAX_DECODED_BYTES / (channels * Float32Array.BYTES_PER_ELEMENT));
}

export function checkDecodedSize(frames: number, channels: number): void {
  if (frames <= maxDecodedFrames(channels)) return;
  const mebibytes = Math.ceil((frames * channels * Float32Array.BYTES_PER_ELEMENT) / 2 ** 20);
  const limit = MAX_DECODED_BYTES / 2 ** 20;
  throw new TuttiError(
    "limit-exceeded",
    `it would take ${mebibytes} MiB decoded, and the limit is ${limit} MiB; stream it instead`,
  );
}
