import { createOfflineMixer } from "tutti-audio";
import { type Runner, timed } from "../support/race.ts";
import { audioOf, channelsOf, RATE } from "../support/signals.ts";
import { CLIP_RATE, type CrowdVoice, makeClips } from "./scene.ts";

interface Setup {
  resampler: "cubic" | "sinc";
  simd: boolean;
  seconds: number;
}

export async function openTutti(voices: readonly CrowdVoice[], { resampler, simd, seconds }: Setup): Promise<Runner> {
  const mixer = await createOfflineMixer({ sampleRate: RATE, limiter: false, simd });
  const clips = await Promise.all(makeClips().map((samples) => mixer.load(audioOf([samples], CLIP_RATE))));
  for (const { clip, ...options } of voices) mixer.play(clips[clip], { ...options, loop: true, resampler });
  await mixer.render(0.01);
  const { stats } = mixer;
  if (stats.simd !== simd) throw new Error("The SIMD kernels can't run here");
  if (stats.voices !== voices.length) throw new Error(`Tutti plays ${stats.voices} of ${voices.length} voices`);
  return {
    name: `Tutti, ${resampler}${simd ? "" : ", no SIMD"}`,
    lap: () => timed(async () => channelsOf(await mixer.render(seconds))),
    close: () => mixer.close(),
  };
}
