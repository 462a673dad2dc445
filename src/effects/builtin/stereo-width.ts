import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { effectFactory } from "../factory.ts";

/** Scales the difference between left and right in each pair of speakers, and keeps their sum. Mono passes unchanged. */
export const stereoWidth = /* @__PURE__ */ effectFactory({
  name: "stereoWidth",
  params: {
    /** 0 is mono, the default of 1 changes nothing, and more is wider. */
    width: { default: 1, min: 0, max: 3 },
  },
  create({ channels }) {
    const pairs = stereoPairs(channels);
    return {
      process(block, frames, { width }, { previous }): void {
        const from = (previous.width - 1) / 2;
        const step = ((width - 1) / 2 - from) / frames;
        for (let pair = 0; pair < pairs.length; pair++) {
          const left = block[pairs[pair][0]];
          const right = block[pairs[pair][1]];
          for (let i = 0; i < frames; i++) {
            const extra = (left[i] - right[i]) * (from + step * (i + 1));
            left[i] += extra;
            right[i] -= extra;
          }
        }
      },
      reset(): void {},
    };
  },
});
