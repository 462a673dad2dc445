import { RATE } from "./signals.ts";

/** A whole number of blocks, in which a context makes its buffers and settles the values that it was first given. */
export const WARM_UP_SECONDS = 0.2;

/** Renders a context up to the end of its warm-up. What it returns renders the rest, and gives only that. */
export async function warmUp(context: OfflineAudioContext) {
  const warmed = context.suspend(WARM_UP_SECONDS);
  const rendered = context.startRendering();
  await warmed;
  return {
    async startRendering() {
      await context.resume();
      const output = await rendered;
      return { getChannelData: (channel: number) => output.getChannelData(channel).subarray(WARM_UP_SECONDS * RATE) };
    },
  };
}
