import { type Runner, timed } from "../support/race.ts";
import { channelsOf } from "../support/signals.ts";
import { playCrowd, type Quality } from "./mixer.ts";
import type { CrowdVoice } from "./scene.ts";

export async function openTutti(voices: readonly CrowdVoice[], setup: Quality & { seconds: number }): Promise<Runner> {
  const { resampler = "sinc", storage, simd = true, binaural, seconds } = setup;
  const mixer = await playCrowd(voices, setup);
  return {
    name: `Tutti, ${binaural ? "binaural" : resampler}${storage ? `, ${storage}` : ""}${simd ? "" : ", no SIMD"}`,
    lap: () => timed(async () => channelsOf(await mixer.render(seconds))),
    close: () => mixer.close(),
  };
}
