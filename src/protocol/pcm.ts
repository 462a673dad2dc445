/** Planar audio: one array a channel, all of one length, in WAV channel order. */
export interface Pcm {
  /** In hertz. */
  sampleRate: number;
  channels: Float32Array[];
}

/** A loaded sound, read where it lies. Growing kernel memory empties the arrays, so read `channels` afresh each time. */
export interface BorrowedPcm extends Readonly<Pcm> {
  /** False while a sound that a memory budget dropped is being reloaded. It has no `channels` until then. */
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

/** The sound's shape and a 64-bit hash of its samples: two lanes of xxHash32's round, each added to the other. */
export function fingerprintOf({ sampleRate, channels }: Pcm): string {
  const round = (lane: number, word: number): number => {
    const sum = lane + Math.imul(word, 0x85ebca77);
    return Math.imul((sum << 13) | (sum >>> 19), 0x9e3779b1);
  };
  let a = 1;
  let b = 2;
  for (const { buffer, byteOffset, length } of channels) {
    const words = new Int32Array(buffer, byteOffset, length);
    for (let i = 0; i < length; i += 2) {
      b = round(b, i + 1 < length ? words[i + 1] : 0);
      a = (round(a, words[i]) + b) | 0;
      b = (b + a) | 0;
    }
  }
  return [sampleRate, channels.length, channels[0].length, a, b].join();
}
export const SAMPLE_FORMATS = ["float32", "int24", "int16"] as const;

/**
 * How a sample is stored, in little-endian order. `"float32"` is the default everywhere, and keeps it as it is. The
 * others limit peaks to ±1, and `"int16"` is written with dither.
 */
export type SampleFormat = (typeof SAMPLE_FORMATS)[number];

export const SAMPLE_BYTES: Readonly<Record<SampleFormat, number>> = { float32: 4, int24: 3, int16: 2 };
