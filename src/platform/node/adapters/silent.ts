import type { OutputAdapter } from "../../../control/output-node.ts";

/** The least that a device is given to hold. With half of it PulseAudio breaks up, and Windows' timers tick at 16 ms. */
const LEAST_SECONDS = process.platform === "win32" ? 0.04 : 0.02;

/** Frames that a device should hold, for a mixer with these buffers. */
export const deviceFrames = (sampleRate: number, bufferFrames: number): number =>
  Math.max(Math.round(LEAST_SECONDS * sampleRate), 2 * bufferFrames);

/** Takes audio at the pace of the clock, and plays it nowhere. */
export default {
  name: "silent",
  open({ sampleRate, channels, bufferFrames }) {
    const capacity = deviceFrames(sampleRate, bufferFrames);
    let queued = 0;
    let measuredAt = performance.now();
    return {
      sampleRate,
      channels,
      bufferFrames: capacity,
      latencyFrames: capacity,
      queuedFrames() {
        const now = performance.now();
        const left = queued - ((now - measuredAt) * sampleRate) / 1000;
        queued = Math.max(0, left);
        measuredAt = now;
        return left;
      },
      write(samples: Float32Array) {
        queued += samples.length / channels;
        return samples.length / channels;
      },
      rest() {},
      close() {},
    };
  },
} satisfies OutputAdapter;
