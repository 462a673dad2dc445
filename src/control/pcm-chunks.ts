import { joinBytes, viewOf } from "../codecs/byte-source.ts";
import { type AudioBuffer, isAudioBuffer } from "./audio-buffer.ts";
import { wrong } from "./check.ts";

/** Some audio: one array a channel, one interleaved array, or an `AudioBuffer`. */
export type PcmChunk = readonly Float32Array[] | Float32Array | Int16Array | AudioBuffer;

export const BYTE_FORMATS = ["int16", "float32"] as const;
export type ByteFormat = (typeof BYTE_FORMATS)[number];

/** Checks a chunk, and gives one array a channel. They may be the chunk's own. */
export function toChannels(chunk: PcmChunk, count: number, sampleRate: number): readonly Float32Array[] {
  if (chunk instanceof Float32Array || chunk instanceof Int16Array) {
    if (chunk.length % count !== 0)
      throw wrong("chunk.length", `a multiple of ${count} channels`, chunk.length, RangeError);
    const scale = chunk instanceof Int16Array ? 1 / 32768 : 1;
    return Array.from({ length: count }, (_, channel) => {
      const samples = new Float32Array(chunk.length / count);
      for (let i = 0; i < samples.length; i++) samples[i] = chunk[i * count + channel] * scale;
      return samples;
    });
  }
  if (isAudioBuffer(chunk) && chunk.sampleRate !== sampleRate) {
    throw wrong("chunk.sampleRate", `the queue's ${sampleRate}`, chunk.sampleRate, RangeError);
  }
  const channels = isAudioBuffer(chunk)
    ? Array.from({ length: chunk.numberOfChannels }, (_, channel) => chunk.getChannelData(channel))
    : chunk;
  const fits = (samples: Float32Array): boolean =>
    samples instanceof Float32Array && samples.length === channels[0].length;
  if (Array.isArray(channels) && channels.length === count && channels.every(fits)) return channels;
  throw wrong(
    "chunk",
    `${count} Float32Arrays of one length, an interleaved Float32Array or Int16Array, or an AudioBuffer`,
    chunk,
  );
}

/** Reads interleaved samples from bytes that may be cut anywhere. */
export class ByteParser {
  readonly #sampleBytes: number;
  readonly #frameBytes: number;
  #leftOver: Uint8Array = new Uint8Array(0);

  constructor(format: ByteFormat, channels: number) {
    this.#sampleBytes = format === "int16" ? 2 : 4;
    this.#frameBytes = this.#sampleBytes * channels;
  }

  parse(chunk: Uint8Array): Float32Array {
    const bytes = joinBytes([this.#leftOver, chunk]);
    const whole = bytes.length - (bytes.length % this.#frameBytes);
    this.#leftOver = bytes.slice(whole);
    const view = viewOf(bytes);
    const samples = new Float32Array(whole / this.#sampleBytes);
    for (let i = 0; i < samples.length; i++) {
      samples[i] = this.#sampleBytes === 2 ? view.getInt16(2 * i, true) / 32768 : view.getFloat32(4 * i, true);
    }
    return samples;
  }
}
