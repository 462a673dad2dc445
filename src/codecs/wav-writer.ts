import { Random } from "../dsp/random.ts";
import { SAMPLE_BYTES, type SampleFormat } from "../protocol/pcm.ts";
import { viewOf } from "./byte-source.ts";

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

/** A whole file. */
export function wavBytes(
  layout: WavLayout,
  channels: readonly Float32Array[],
  frames: number,
): Uint8Array<ArrayBuffer> {
  const header = wavHeader(layout, frames);
  const bytes = new Uint8Array(header.length + frames * wavFrameBytes(layout) + wavPadBytes(layout, frames));
  bytes.set(header);
  new WavSampleEncoder(layout).encode(channels, frames, bytes.subarray(header.length));
  return bytes;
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

/** Peaks above full scale are brought down to this, −0.3 dB, as on the master. */
const CEILING = 0.966;
/** The times in which the gain may cross its whole range, and how long it stays down after a peak, in seconds. */
const LIMITER_SECONDS = { attack: 0.005, hurriedAttack: 0.001, hold: 0.05, release: 0.5 };

/**
 * Turns audio down where it passes full scale, and leaves all other audio exactly as it is. It looks ahead only within
 * the frames that it is given, so that it adds no delay and holds nothing back.
 */
class OverLimiter {
  readonly #sampleRate: number;
  #gain = 1;
  #holdFrames = 0;

  constructor(sampleRate: number) {
    this.#sampleRate = sampleRate;
  }

  /** A gain for each frame, or `undefined` if all are 1. */
  gainsFor(channels: readonly Float32Array[], frames: number): Float32Array | undefined {
    let allowed = this.#gain < 1 ? new Float32Array(frames).fill(1) : undefined;
    for (const samples of channels) {
      for (let i = 0; i < frames; i++) {
        if (!(Math.abs(samples[i]) > 1)) continue;
        allowed ??= new Float32Array(frames).fill(1);
        allowed[i] = Math.min(allowed[i], CEILING / Math.abs(samples[i]));
      }
    }
    if (!allowed) return undefined;

    const { attack, hurriedAttack, hold, release } = LIMITER_SECONDS;
    const frameSeconds = 1 / this.#sampleRate;
    const gains = allowed.slice();
    for (let i = frames - 2; i >= 0; i--) gains[i] = Math.min(gains[i], gains[i + 1] + frameSeconds / attack);
    for (let i = 0; i < frames; i++) {
      // Peaks that are nearly as high as the last keep the gain still, so that a steady tone is not modulated.
      if (allowed[i] < Math.min(1, 1.01 * this.#gain)) this.#holdFrames = hold * this.#sampleRate;
      const highest = this.#holdFrames-- > 0 ? this.#gain : this.#gain + frameSeconds / release;
      // A peak among the first frames had no time to be prepared for.
      const lowest = this.#gain - frameSeconds / hurriedAttack;
      gains[i] = this.#gain = Math.min(allowed[i], highest, Math.max(gains[i], lowest));
    }
    return gains;
  }
}

/**
 * Turns planar floats into a WAV file's samples. Within full scale, the bytes are the same however the audio is split
 * between calls.
 */
export class WavSampleEncoder {
  readonly #layout: WavLayout;
  /** A sequence for each channel, so that their dither is uncorrelated. */
  readonly #dither: Random[];
  readonly #limiter: OverLimiter | undefined;

  constructor(layout: WavLayout) {
    this.#layout = layout;
    this.#limiter = layout.format === "float32" ? undefined : new OverLimiter(layout.sampleRate);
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
    const gains = this.#limiter?.gainsFor(channels, frames);
    this.#dither.forEach((random, channel) => {
      const samples = channels[channel];
      for (let i = 0, at = channel * SAMPLE_BYTES[format]; i < frames; i++, at += stride) {
        const sample = gains ? samples[i] * gains[i] : samples[i];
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
