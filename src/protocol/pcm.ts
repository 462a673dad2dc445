/** Planar audio: one array a channel, all of one length, in WAV channel order. */
export interface Pcm {
  /** In hertz. */
  sampleRate: number;
  channels: Float32Array[];
}

/** The part of a sound that repeats, in frames at the sound's own rate. The end is exclusive. */
export interface LoopPoints {
  startFrame: number;
  endFrame: number;
}

/** Larger samples are damage, and would overflow once they are scaled. */
const LOUDEST_SAMPLE = 32768;

/** −400 dB. Smaller samples would turn denormal as they are scaled, which is slow. */
const FAINTEST_SAMPLE = 1e-20;

/** False for NaN too. */
export function isSound(sample: number): boolean {
  return Math.abs(sample) <= LOUDEST_SAMPLE && Math.abs(sample) >= FAINTEST_SAMPLE;
}

/** Zeroes samples that are NaN or of an absurd size, so that they can't poison a filter. */
export function silenceDamage({ channels }: Pcm): void {
  for (const samples of channels) {
    for (let i = 0; i < samples.length; i++) if (samples[i] !== 0 && !isSound(samples[i])) samples[i] = 0;
  }
}
