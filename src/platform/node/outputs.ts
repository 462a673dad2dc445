import { createRequire } from "node:module";

/** A device that audio is pushed to. It is used on the device thread only. */
export interface PushOutput {
  /** Frames that it holds when it is full. */
  readonly capacity: number;
  /** Frames from a write that fills it to the listener. */
  readonly latencyFrames: number;
  /** Takes as many interleaved frames as fit, without blocking, and returns how many. */
  write(samples: Float32Array): number;
  close(): void;
}

interface SpeakerAddon {
  open(sampleRate: number, channels: number, bitDepth: number, bufferMilliseconds: number): object;
  writeSync(handle: object, samples: Float32Array): number;
  close(handle: object): void;
}

/** miniaudio's own three periods of 10 ms. */
const BACKEND_SECONDS = 0.03;

/**
 * Opens the default device through the addon of `@audio/speaker`. The package's own `write` queues in libuv's pool,
 * where a game's work can hold it up for half a second, so the addon's `writeSync` is used instead.
 */
export function openSpeaker(sampleRate: number, channels: number, milliseconds: number): PushOutput {
  const speaker = createRequire(import.meta.url).resolve("@audio/speaker");
  const addon: SpeakerAddon = createRequire(speaker)(`@audio/speaker-${process.platform}-${process.arch}`);
  const handle = addon.open(sampleRate, channels, 32, milliseconds);
  const capacity = 2 ** Math.ceil(Math.log2(Math.floor((sampleRate * milliseconds) / 1000)));
  return {
    capacity,
    latencyFrames: capacity + Math.round(BACKEND_SECONDS * sampleRate),
    write: (samples) => addon.writeSync(handle, samples),
    close: () => addon.close(handle),
  };
}

/** Takes audio at the pace of the clock, and plays it nowhere. */
export function openSilence(sampleRate: number, channels: number, milliseconds: number): PushOutput {
  const capacity = Math.round((sampleRate * milliseconds) / 1000);
  let level = 0;
  let measuredAt = performance.now();
  return {
    capacity,
    latencyFrames: capacity,
    write(samples) {
      const now = performance.now();
      level = Math.max(0, level - ((now - measuredAt) * sampleRate) / 1000);
      measuredAt = now;
      const frames = Math.min(samples.length / channels, Math.floor(capacity - level));
      level += frames;
      return frames;
    },
    close() {},
  };
}
