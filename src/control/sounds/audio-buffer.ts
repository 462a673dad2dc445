import AudioBufferClass from "#audio-buffer";
import { joinBytes, viewOf } from "../../codecs/byte-source.ts";
import { checkDecodedSize, checkFormat, MAX_FILE_CHANNELS, MAX_FILE_RATE, MIN_FILE_RATE } from "../../codecs/limits.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { type Pcm, SAMPLE_BYTES, type SampleFormat } from "../../protocol/pcm.ts";
import { check, integer, number, wrong } from "../schema.ts";

/** Audio in memory, with the members of Web Audio's `AudioBuffer`. */
export interface AudioBuffer {
  /** In hertz. */
  readonly sampleRate: number;
  readonly numberOfChannels: number;
  /** In frames. */
  readonly length: number;
  /** In seconds. */
  readonly duration: number;
  getChannelData(channel: number): Float32Array<ArrayBuffer>;
  copyFromChannel(destination: Float32Array<ArrayBuffer>, channel: number, startFrame?: number): void;
  copyToChannel(source: Float32Array<ArrayBuffer>, channel: number, startFrame?: number): void;
}

/** A silent buffer. */
export function createAudioBuffer(sampleRate: number, numberOfChannels: number, length: number): AudioBuffer {
  if (length > 0) return new AudioBufferClass({ sampleRate, numberOfChannels, length });
  // The library follows Web Audio in refusing a length of 0, but an empty recording is no error.
  const nothing = new Float32Array(0);
  const ignore = (): void => {};
  const members = { getChannelData: () => nothing, copyFromChannel: ignore, copyToChannel: ignore };
  return { sampleRate, numberOfChannels, length, duration: 0, ...members };
}

export function toAudioBuffer({ sampleRate, channels }: Pcm): AudioBuffer {
  const buffer = createAudioBuffer(sampleRate, channels.length, channels[0].length);
  for (const [channel, samples] of channels.entries()) buffer.getChannelData(channel).set(samples);
  return buffer;
}

export function isAudioBuffer(value: unknown): value is AudioBuffer {
  return typeof (value as AudioBuffer | undefined)?.getChannelData === "function";
}

/** Any object with `getChannelData` passes for a buffer, and a real one is empty once its memory has been transferred. */
export function checkAudioBuffer(buffer: AudioBuffer): AudioBuffer {
  checkFormat(buffer.sampleRate, buffer.numberOfChannels);
  checkDecodedSize(buffer.length, buffer.numberOfChannels);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    if (buffer.getChannelData(channel)?.length !== buffer.length) {
      throw new TuttiError("damaged-file", "A channel of the AudioBuffer does not have its length");
    }
  }
  return buffer;
}

/** A copy, which can be given away to another thread. */
export function toPcm(buffer: AudioBuffer): Pcm {
  const channels = Array.from(
    { length: buffer.numberOfChannels },
    (_, i) => new Float32Array(buffer.getChannelData(i)),
  );
  return { sampleRate: buffer.sampleRate, channels };
}

/**
 * Copies samples that the game has computed into an `AudioBuffer`, for `mixer.load` or `encodeWav`. They are one array
 * for mono, or one for each channel, with full scale at ±1. `sampleRate` is in hertz, from 3,000 to 768,000.
 */
export function audioBufferFrom(samples: Float32Array | readonly Float32Array[], sampleRate: number): AudioBuffer {
  const channels: unknown[] = Array.isArray(samples) ? samples : [samples];
  if (!channels.every((channel) => channel instanceof Float32Array)) {
    throw wrong("samples", "a Float32Array, or one for each channel", samples);
  }
  check("the number of channels", integer(1, MAX_FILE_CHANNELS), channels.length);
  check("sampleRate", number(MIN_FILE_RATE, MAX_FILE_RATE), sampleRate);
  const odd = channels.find(({ length }) => length !== channels[0].length);
  if (odd) throw wrong("each channel's length", `${channels[0].length}, as the first's is`, odd.length, RangeError);
  return toAudioBuffer({ sampleRate, channels });
}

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
