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
export const LOUDEST_SAMPLE = 32768;

/** Zeroes samples that are NaN or absurdly large, so that they can't poison a filter. */
export function silenceDamage({ channels }: Pcm): void {
  for (const samples of channels) {
    for (let i = 0; i < samples.length; i++) if (!(Math.abs(samples[i]) <= LOUDEST_SAMPLE)) samples[i] = 0;
  }
}
