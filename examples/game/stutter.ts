import { DelayLine, defineEffect, Ramp } from "tutti-audio/effects";

/** As `hold` rises to 1, the input gives way to its own last `slice` seconds, over and over, like a stuck disc. */
export default defineEffect({
  name: "stutter",
  params: { hold: { default: 0, min: 0, max: 1 } },
  data: { slice: { default: 0.1 } },
  create({ sampleRate, channels, data }) {
    const sliceFrames = Math.max(1, Math.round(data.slice * sampleRate));
    const lines = Array.from({ length: channels }, () => new DelayLine(sliceFrames));
    const hold = new Ramp();
    return {
      // A held slice never dies away.
      tailSeconds: Number.POSITIVE_INFINITY,
      process(block, frames, params) {
        hold.target = params.hold;
        hold.begin(frames);
        for (let channel = 0; channel < channels; channel++) {
          const samples = block[channel];
          for (let i = 0; i < frames; i++) {
            samples[i] += hold.at(i) * (lines[channel].read(sliceFrames) - samples[i]);
            lines[channel].write(samples[i]);
          }
        }
      },
      reset() {
        for (const line of lines) line.reset();
        hold.reset();
      },
    };
  },
});
