import { joinBytes, viewOf } from "../codecs/byte-source.ts";
import { SAMPLE_BYTES, type SampleFormat } from "../protocol/sample-format.ts";
import { type AudioBuffer, isAudioBuffer } from "./audio-buffer.ts";
import { wrong } from "./check.ts";

/** Some audio: one array a channel, one interleaved array, or an `AudioBuffer`. */
export type PcmChunk = readonly Float32Array[] | Float32Array | Int16Array | AudioBuffer;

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

  constructor(format: SampleFormat, channels: number) {
    this.#sampleBytes = SAMPLE_BYTES[format];
    this.#frameBytes = this.#sampleBytes * channels;
  }

  parse(chunk: Uint8Array): Float32Array {
    const bytes = joinBytes([this.#leftOver, chunk]);
    const whole = bytes.length - (bytes.length % this.#frameBytes);
    this.#leftOver = bytes.slice(whole);
    const view = viewOf(bytes);
    const samples = new Float32Array(whole / this.#sampleBytes);
    const size = this.#sampleBytes;
    for (let i = 0, at = 0; i < samples.length; i++, at += size) {
      // An integer's top two bytes come last.
      samples[i] =
        size === 4
          ? view.getFloat32(at, true)
          : (view.getInt16(at + size - 2, true) + (size === 3 ? bytes[at] / 256 : 0)) / 32768;
    }
    return samples;
  }
}
