import { Missing, type Runner, timed } from "../support/race.ts";
import { channelsOf } from "../support/signals.ts";
import { buildCrowd } from "./web-audio.ts";

export async function openWebAudioApi(seconds: number): Promise<Runner> {
  const library = await import("web-audio-api").catch((error: Error) => {
    throw new Missing(error.message);
  });
  return {
    name: "web-audio-api",
    lap() {
      const context = buildCrowd(library.OfflineAudioContext as unknown as typeof OfflineAudioContext, seconds);
      return timed(async () => channelsOf(await context.startRendering()));
    },
    close() {},
  };
}
