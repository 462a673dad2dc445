import type { Mixer } from "../control/mixer.ts";
import { planMixer } from "../control/mixer-options.ts";
import { OfflineMixer } from "../control/offline-mixer.ts";
import { toAudioBuffer } from "../control/sounds/audio-buffer.ts";
import { BLOCK_FRAMES, type RenderConfig } from "../protocol/limits.ts";
import { CallerHost } from "./offline-host.ts";
import type { Runtime } from "./runtime.ts";

/** Five times as many cost a quarter more time, and gain little. */
const BLOCKS = 40;
const CLIP_FRAMES = 2048;

async function playScene(mixer: Mixer): Promise<void> {
  const samples = Float32Array.from({ length: CLIP_FRAMES }, (_, i) => Math.sin(i / 10));
  const clip = (channels: Float32Array[], sampleRate: number) => mixer.load(toAudioBuffer({ channels, sampleRate }));
  const mono = await clip([samples], mixer.sampleRate);
  const stereo = await clip([samples, samples], Math.round(0.9 * mixer.sampleRate));
  const submix = mixer.createSubmix({ parent: mixer.eq });
  const sends = [{ to: mixer.reverb }];
  mixer.master.onEnvelope(() => {});
  mixer.play(mono);
  mixer.play(mono, { effects: [{ type: "convolution", response: stereo }] });
  mixer.play(stereo, { loop: true, submix, highpass: 100 }).volume.to(0.5, { seconds: 0.05 });
  const placed = mixer.play(mono, { loop: true, pitch: 1.1, position: { x: 1, y: 0, z: 1 }, lowpass: 2000, sends });
  placed.lowpass.to(1000, { seconds: 0.05 });
  placed.stop({ at: (BLOCKS * BLOCK_FRAMES) / 2 / mixer.sampleRate });
}

/**
 * Plays a short scene on a renderer that is then thrown away, so that the calling thread has compiled the code that
 * nearly every game runs. Cold, the first blocks of a sound take longer to render than the buffers last.
 */
export async function warmUp({ sampleRate, channels, simd }: RenderConfig, runtime: Runtime): Promise<void> {
  const plan = planMixer({ sampleRate, channels: channels as 2, simd, maxVoices: 8 }, false);
  const mixer = new OfflineMixer(new CallerHost(plan.config, runtime), runtime, plan);
  await playScene(mixer);
  await mixer.render((BLOCKS * BLOCK_FRAMES) / sampleRate);
  await mixer.close();
}
