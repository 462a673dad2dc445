// Records the commands of the scene that a render thread warms up with, so that the thread needs none of the game's code.
import { writeFileSync } from "node:fs";
import { inspect } from "node:util";
import type { Mixer } from "../src/control/mixer.ts";
import { planMixer } from "../src/control/mixer-options.ts";
import { OfflineMixer } from "../src/control/offline-mixer.ts";
import { toAudioBuffer } from "../src/control/sounds/audio-buffer.ts";
import { nodeRuntime } from "../src/platform/node/runtime.ts";
import { CallerHost } from "../src/platform/offline-host.ts";
import type { Batch, BatchWriter } from "../src/protocol/batch.ts";
import { BLOCK_FRAMES } from "../src/protocol/limits.ts";

/** Five times as many cost a quarter more time, and gain little. */
const BLOCKS = 40;
const CLIP_FRAMES = 2048;

async function playScene(mixer: Mixer): Promise<void> {
  const samples = Float32Array.from({ length: CLIP_FRAMES }, (_, i) => (i & 32 ? 1 : -1));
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

/** The code that makes a value again. JSON would lose infinities and binary data. */
function codeFor(value: unknown): string {
  if (typeof value !== "object" || value === null) return inspect(value, { maxStringLength: null });
  if (value instanceof ArrayBuffer) return `${codeFor(new Uint8Array(value))}.buffer`;
  if (Array.isArray(value)) return `[${value.map(codeFor)}]`;
  if (Symbol.iterator in value) return `new ${value.constructor.name}(${codeFor([...(value as Iterable<unknown>)])})`;
  return `{${Object.entries(value).map(([key, entry]) => `${codeFor(key)}:${codeFor(entry)}`)}}`;
}

export async function buildWarmUp(): Promise<void> {
  const batches: Batch[] = [];
  class RecordingHost extends CallerHost {
    override send(commands: BatchWriter): void {
      batches.push(structuredClone(commands.snapshot()));
      super.send(commands);
    }
  }
  const plan = planMixer({ maxVoices: 8, seed: 1 }, false);
  const mixer = new OfflineMixer(new RecordingHost(plan.config, nodeRuntime), nodeRuntime, plan);
  await playScene(mixer);
  mixer.flush();
  const code = codeFor({ config: plan.config, blocks: BLOCKS, batches });
  await mixer.close();
  writeFileSync(
    "src/platform/warm-up.generated.ts",
    `import type { Batch } from "../protocol/batch.ts";\nimport type { RenderConfig } from "../protocol/limits.ts";\n\n` +
      `export const SCENE: { config: RenderConfig; blocks: number; batches: Batch[] } = ${code};\n`,
  );
}
