// The scene in Tutti. It runs in Node and in a page.
import {
  createOfflineMixer,
  encodeWav,
  type LoadOptions,
  type Mixer,
  type OfflineMixer,
  type Sound,
} from "tutti-audio";
import { audioOf, RATE } from "../support/signals.ts";
import { CLIP_RATE, CROWD, type CrowdVoice, makeClips } from "./scene.ts";

export interface Quality {
  /** Left out, it is the default: sinc. */
  readonly resampler?: "cubic" | "sinc";
  /** Left out, it is the default for the clips' 16-bit files. */
  readonly storage?: LoadOptions["storage"];
  readonly simd?: boolean;
  readonly binaural?: boolean;
}

export function loadClips(mixer: Mixer, options: LoadOptions = {}): Promise<Sound[]> {
  const files = makeClips().map((samples) => encodeWav(audioOf([samples], CLIP_RATE), { format: "int16" }));
  return Promise.all(files.map((file) => mixer.load(file, options)));
}

export async function playCrowd(voices: readonly CrowdVoice[], quality: Quality = {}): Promise<OfflineMixer> {
  const { resampler, storage, simd = true, binaural = false } = quality;
  const mixer = await createOfflineMixer({ sampleRate: RATE, limiter: false, simd, maxVoices: voices.length || 1 });
  if (binaural) await mixer.setSpatializer("binaural");
  const clips = await loadClips(mixer, { storage });
  for (const { clip, ...options } of voices) mixer.play(clips[clip], { ...options, loop: true, resampler });
  await mixer.render(0.05);
  const { stats } = mixer;
  if (stats.simd !== simd) throw new Error("The SIMD kernels can't run here");
  if (stats.voices !== voices.length) throw new Error(`Tutti plays ${stats.voices} of ${voices.length} voices`);
  return mixer;
}

let inPage: OfflineMixer | undefined;

export async function prepare(_Context: unknown, { seconds, ...quality }: Quality & { seconds: number }) {
  inPage ??= await playCrowd(CROWD, quality);
  const mixer = inPage;
  return { startRendering: () => mixer.render(seconds) };
}
