import { MAX_FILE_CHANNELS, MAX_FILE_RATE, MIN_FILE_RATE } from "../codecs/limits.ts";
import { type AudioBuffer, toAudioBuffer } from "./audio-buffer.ts";
import { checkInteger, checkNumber, wrong } from "./check.ts";

/**
 * Copies samples that the game has computed into an `AudioBuffer`, for `mixer.load` or `encodeWav`. They are one array
 * for mono, or one for each channel, with full scale at ±1. `sampleRate` is in hertz, from 3,000 to 768,000.
 */
export function audioBufferFrom(samples: Float32Array | readonly Float32Array[], sampleRate: number): AudioBuffer {
  const channels: unknown[] = Array.isArray(samples) ? samples : [samples];
  if (!channels.every((channel) => channel instanceof Float32Array)) {
    throw wrong("samples", "a Float32Array, or one for each channel", samples);
  }
  checkInteger("the number of channels", channels.length, 1, MAX_FILE_CHANNELS);
  checkNumber("sampleRate", sampleRate, MIN_FILE_RATE, MAX_FILE_RATE);
  const odd = channels.find(({ length }) => length !== channels[0].length);
  if (odd) throw wrong("each channel's length", `${channels[0].length}, as the first's is`, odd.length, RangeError);
  return toAudioBuffer({ sampleRate, channels });
}
