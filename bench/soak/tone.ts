import { encodeWav } from "tutti-audio";

/** A mono WAV file of `frames`, each from `sampleAt`. */
export function wavOf(frames: number, sampleRate: number, sampleAt: (frame: number) => number): Uint8Array {
  const samples = Float32Array.from({ length: frames }, (_, frame) => sampleAt(frame));
  return encodeWav({ sampleRate, length: frames, numberOfChannels: 1, getChannelData: () => samples });
}

/** 441 Hz at 44.1 kHz, so that any hundred frames loop. */
export const toneOf = (frames: number): Uint8Array =>
  wavOf(frames, 44100, (frame) => 0.1 * Math.sin((2 * Math.PI * frame) / 100));
