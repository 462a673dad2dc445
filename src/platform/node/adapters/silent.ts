import type { OutputAdapter } from "../../../control/output-node.ts";

/** The least that a device is given to hold. With half of it PulseAudio breaks up, and Windows' timers tick at 16 ms. */
const LEAST_SECONDS = process.platform === "win32" ? 0.04 : 0.02;

/** Frames that a device should hold, for a mixer with these buffers. */
export const deviceFrames = (sampleRate: number, bufferFrames: number): number =>
  Math.max(Math.round(LEAST_SECONDS * sampleRate), 2 * bufferFrames);

/**
 * A buffer of `capacity` frames that the clock empties. The function takes as many of the frames offered as fit, and
 * returns how many. Of time that passes while it is empty, `arrears` frames are made up for.
 */
export function clockedRoom(sampleRate: number, capacity: number, arrears = 0): (offered: number) => number {
  let level = 0;
  let measuredAt: number | undefined;
  return (offered) => {
    const now = performance.now();
    level = Math.max(-arrears, level - ((now - (measuredAt ?? now)) * sampleRate) / 1000);
    measuredAt = now;
    const frames = Math.min(offered, Math.floor(capacity - level));
    level += frames;
    return frames;
  };
}

/** Takes audio at the pace of the clock, and plays it nowhere. */
const silent: OutputAdapter = {
  name: "silent",
  open({ sampleRate, channels, bufferFrames }) {
    const capacity = deviceFrames(sampleRate, bufferFrames);
    const take = clockedRoom(sampleRate, capacity);
    return {
      sampleRate,
      channels,
      bufferFrames: capacity,
      latencyFrames: capacity,
      write: (samples: Float32Array) => take(samples.length / channels),
      close() {},
    };
  },
};

export default silent;
