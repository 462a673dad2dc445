import { Random } from "../dsp/random.ts";
import { SAMPLE_BYTES, type SampleFormat } from "../protocol/pcm.ts";
import { viewOf } from "./byte-source.ts";
import { MAX_FILE_CHANNELS } from "./limits.ts";

/** The part of an `AudioBuffer` that `encodeWav` reads. */
export interface AudioBufferLike {
  /** In hertz. */
  readonly sampleRate: number;
  readonly numberOfChannels: number;
  /** In frames. */
  readonly length: number;
  getChannelData(channel: number): Float32Array;
}

/** For `encodeWav` and a submix's `recordToFile`. */
export interface WavOptions {
  /** Default `"float32"`. */
  format?: SampleFormat;
}

export interface WavLayout {
  readonly sampleRate: number;
  readonly channels: number;
  readonly format: SampleFormat;
}

/** By channel count: 3.0, quad, 5.0, 5.1, 6.1 and 7.1. More channels than that are given no speakers. */
const SPEAKER_MASKS: Readonly<Record<number, number>> = { 3: 0x7, 4: 0x33, 5: 0x37, 6: 0x3f, 7: 0x70f, 8: 0x63f };
/** What follows the format tag in the GUID of an extensible header. */
const GUID_TAIL = [0, 0, 0, 0, 0x10, 0, 0x80, 0, 0, 0xaa, 0, 0x38, 0x9b, 0x71];
const MAX_UINT32 = 0xffffffff;
const DITHER_SEED = 1;

/** The bytes of a WAV file that holds `audio`. The same audio always gives the same bytes. */
export function encodeWav(audio: AudioBufferLike, options: WavOptions = {}): Uint8Array<ArrayBuffer> {
  if (typeof audio?.getChannelData !== "function") throw new TypeError("audio must be an AudioBuffer");
  if (typeof options !== "object" || options === null) {
    throw new TypeError('options must be an object, such as { format: "int16" }');
  }
  const { sampleRate, numberOfChannels: channels, length: frames } = audio;
  const { format = "float32" } = options;
  if (!Object.hasOwn(SAMPLE_BYTES, format)) {
    throw new RangeError(`format must be "float32", "int24" or "int16", not ${JSON.stringify(format)}`);
  }
  checkWhole("audio.sampleRate", typeof sampleRate === "number" ? Math.round(sampleRate) : sampleRate, 1, 2 ** 24);
  checkWhole("audio.numberOfChannels", channels, 1, MAX_FILE_CHANNELS);
  checkWhole("audio.length", frames, 0, MAX_UINT32);
  const planes = Array.from({ length: channels }, (_, channel) => audio.getChannelData(channel));
  if (!planes.every((samples) => samples?.length >= frames)) {
    throw new RangeError(`audio.getChannelData must give ${frames} samples for each channel`);
  }

  const layout = { sampleRate, channels, format };
  const header = wavHeader(layout, frames);
  const bytes = new Uint8Array(header.length + frames * wavFrameBytes(layout) + wavPadBytes(layout, frames));
  bytes.set(header);
  new WavSampleEncoder(layout).encode(planes, frames, bytes.subarray(header.length));
  return bytes;
}

function checkWhole(name: string, value: number, min: number, max: number): void {
  if (Number.isInteger(value) && value >= min && value <= max) return;
  throw new RangeError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
}

export function wavFrameBytes({ channels, format }: WavLayout): number {
  return channels * SAMPLE_BYTES[format];
}

/** How many zero bytes must follow the last frame, since chunks have even lengths: 0 or 1. */
export function wavPadBytes(layout: WavLayout, frames: number): number {
  return (frames * wavFrameBytes(layout)) % 2;
}

/**
 * All that comes before the samples. Its length does not depend on `frames`, so a recorder can write it again in place
 * as the file grows. Past 4 GB the file becomes RF64, whose `ds64` chunk takes the room that a `JUNK` chunk reserves.
 */
export function wavHeader(layout: WavLayout, frames: number): Uint8Array {
  const format = chunk("fmt ", formatFields(layout));
  const fact = layout.format === "float32" ? chunk("fact", uint(4, Math.min(frames, MAX_UINT32))) : [];
  const dataBytes = frames * wavFrameBytes(layout);
  const junk = chunk("JUNK", new Array<number>(28).fill(0));
  const riffBytes = 4 + junk.length + format.length + fact.length + 8 + dataBytes + wavPadBytes(layout, frames);
  const large = riffBytes >= MAX_UINT32;
  return Uint8Array.from([
    ...codes(large ? "RF64" : "RIFF"),
    ...uint(4, large ? MAX_UINT32 : riffBytes),
    ...codes("WAVE"),
    ...(large
      ? chunk("ds64", [...uint(8, riffBytes), ...uint(8, dataBytes), ...uint(8, frames), ...uint(4, 0)])
      : junk),
    ...format,
    ...fact,
    ...codes("data"),
    ...uint(4, large ? MAX_UINT32 : dataBytes),
  ]);
}

function formatFields(layout: WavLayout): number[] {
  const { channels, format } = layout;
  const rate = Math.round(layout.sampleRate);
  const frameBytes = wavFrameBytes(layout);
  const tag = uint(2, format === "float32" ? 3 : 1);
  const bits = uint(2, 8 * SAMPLE_BYTES[format]);
  const common = [
    ...uint(2, channels),
    ...uint(4, rate),
    ...uint(4, rate * frameBytes),
    ...uint(2, frameBytes),
    ...bits,
  ];
  if (channels <= 2) return [...tag, ...common, ...(format === "float32" ? uint(2, 0) : [])];
  const extension = [...bits, ...uint(4, SPEAKER_MASKS[channels] ?? 0), ...tag, ...GUID_TAIL];
  return [...uint(2, 0xfffe), ...common, ...uint(2, extension.length), ...extension];
}

function chunk(id: string, body: number[]): number[] {
  return [...codes(id), ...uint(4, body.length), ...body];
}

function codes(text: string): number[] {
  return Array.from(text, (letter) => letter.charCodeAt(0));
}

/** Little-endian. */
function uint(bytes: number, value: number): number[] {
  return Array.from({ length: bytes }, (_, i) => Math.floor(value / 256 ** i) % 256);
}

/** Turns planar floats into a WAV file's samples. The bytes are the same however the audio is split between calls. */
export class WavSampleEncoder {
  readonly #layout: WavLayout;
  /** A sequence for each channel, so that their dither is uncorrelated. */
  readonly #dither: Random[];

  constructor(layout: WavLayout) {
    this.#layout = layout;
    this.#dither = Array.from({ length: layout.channels }, (_, channel) => {
      const random = new Random();
      random.seed(DITHER_SEED, channel);
      return random;
    });
  }

  /** Writes the first `frames` of each channel to the start of `bytes`, and returns `bytes`. */
  encode(
    channels: readonly Float32Array[],
    frames = channels[0].length,
    bytes: Uint8Array = new Uint8Array(frames * wavFrameBytes(this.#layout)),
  ): Uint8Array {
    const { format } = this.#layout;
    const view = viewOf(bytes);
    const stride = wavFrameBytes(this.#layout);
    this.#dither.forEach((random, channel) => {
      const samples = channels[channel];
      for (let i = 0, at = channel * SAMPLE_BYTES[format]; i < frames; i++, at += stride) {
        const sample = samples[i];
        if (format === "float32") {
          view.setFloat32(at, sample, true);
        } else if (format === "int24") {
          const value = quantise(sample * 0x800000, 0x800000);
          view.setUint16(at, value, true);
          view.setInt8(at + 2, value >> 16);
        } else {
          // Triangular dither of ±1 step leaves an error that is plain noise. Digital silence has no error to hide.
          const dither = sample === 0 ? 0 : random.next() - random.next();
          view.setInt16(at, quantise(sample * 0x8000 + dither, 0x8000), true);
        }
      }
    });
    return bytes;
  }
}

/** Rounds and clips. NaN becomes 0. */
function quantise(value: number, fullScale: number): number {
  return Math.max(-fullScale, Math.min(fullScale - 1, Math.floor(value + 0.5))) | 0;
}
