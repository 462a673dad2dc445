/** Planar audio: one array a channel, all of one length, in WAV channel order. */
export interface Pcm {
  /** In hertz. */
  sampleRate: number;
  channels: Float32Array[];
}

export const STORAGES = ["float32", "int16", "compressed"] as const;

/** How a loaded sound is held: in 32, 16 or 5 bits a sample. */
export type Storage = (typeof STORAGES)[number];

/** Audio as the renderer holds it, one buffer a channel. `kernels/storage.ts` describes the forms. */
export interface StoredPcm {
  /** In hertz. */
  sampleRate: number;
  storage: Storage;
  frames: number;
  channels: ArrayBuffer[];
}

/** Takes the arrays' buffers, which they must fill. */
export function asStored({ sampleRate, channels }: Pcm): StoredPcm {
  const buffers = channels.map(({ buffer }) => buffer as ArrayBuffer);
  return { sampleRate, storage: "float32", frames: channels[0].length, channels: buffers };
}

/**
 * Copies words of a buffer to the same place after `to[offset]`. A resizable buffer is cut back to `start`, which frees
 * its memory with no wait for a collection. So a sound that is moved from its end backwards is never held twice.
 */
export function moveWords(from: ArrayBuffer, start: number, end: number, to: Int32Array, offset: number): void {
  to.set(new Int32Array(from, 4 * start, end - start), offset + start);
  if (from.resizable) from.resize(4 * start);
}

/** Audio that is read by copying parts of it. A `Pcm` is one. */
export interface SlicedPcm {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: readonly { readonly length: number; slice(start?: number, end?: number): Float32Array }[];
}

/** A loaded sound, read from where it lies. */
export interface BorrowedPcm extends SlicedPcm {
  /** False while a sound that a memory budget dropped is being reloaded. It can't be read until then. */
  readonly filled: boolean;
  /** Until this is called, unloading the sound does not free it. */
  release(): void;
}

/** The part of a sound that repeats, in frames at the sound's own rate. The end is exclusive. */
export interface LoopPoints {
  startFrame: number;
  endFrame: number;
}

/** A named point or region of a sound. */
export interface Marker {
  readonly name: string;
  /** In seconds. */
  readonly start: number;
  /** In seconds. A point has none. */
  readonly end?: number | undefined;
}

/** Larger samples are damage, and would overflow once they are scaled. */
const LOUDEST_SAMPLE = 32768;

/** −400 dB. Smaller samples would turn denormal as they are scaled, which is slow. */
const FAINTEST_SAMPLE = 1e-20;

/** False for NaN too. */
export function isSound(sample: number): boolean {
  return Math.abs(sample) <= LOUDEST_SAMPLE && Math.abs(sample) >= FAINTEST_SAMPLE;
}

/** Zeroes samples that are NaN or of an absurd size, which would poison a filter. Returns whether any was not faint. */
export function silenceDamage({ channels }: Pick<Pcm, "channels">): boolean {
  let damaged = false;
  for (const samples of channels) {
    for (let i = 0; i < samples.length; i++) {
      if (isSound(samples[i]) || samples[i] === 0) continue;
      damaged ||= !(Math.abs(samples[i]) < 1);
      samples[i] = 0;
    }
  }
  return damaged;
}

/** A 64-bit hash of some buffers' whole words: two lanes of xxHash32's round, each added to the other. */
export function fingerprintOf(buffers: readonly ArrayBufferLike[]): string {
  const round = (lane: number, word: number): number => {
    const sum = lane + Math.imul(word, 0x85ebca77);
    return Math.imul((sum << 13) | (sum >>> 19), 0x9e3779b1);
  };
  let a = 1;
  let b = 2;
  for (const buffer of buffers) {
    const length = buffer.byteLength >> 2;
    const words = new Int32Array(buffer, 0, length);
    for (let i = 0; i < length; i += 2) {
      b = round(b, i + 1 < length ? words[i + 1] : 0);
      a = (round(a, words[i]) + b) | 0;
      b = (b + a) | 0;
    }
  }
  return [buffers.length, buffers[0].byteLength, a, b].join();
}

export const SAMPLE_FORMATS = ["float32", "int24", "int16"] as const;

/**
 * How a sample is stored, in little-endian order. `"float32"` is the default everywhere, and keeps it as it is. The
 * others limit peaks to ±1, and `"int16"` is written with dither.
 */
export type SampleFormat = (typeof SAMPLE_FORMATS)[number];

export const SAMPLE_BYTES: Readonly<Record<SampleFormat, number>> = { float32: 4, int24: 3, int16: 2 };
