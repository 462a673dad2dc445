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
