// What a game does as a level starts, and the batches of commands that come of it.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encodeWav, type Mixer } from "tutti-audio";
import { convolution } from "tutti-audio/effects";
import { planMixer } from "../../dist/control/mixer-options.js";
import { OfflineMixer } from "../../dist/control/offline-mixer.js";
import { nodeRuntime } from "../../dist/platform/node/runtime.js";
import { CallerHost } from "../../dist/platform/offline-host.js";
import type { Batch, BatchWriter } from "../../dist/protocol/batch.js";
import { CLIP_RATE, crowdOf, makeClips } from "../crowd/scene.ts";
import { makeResponse } from "../effects/convolver.ts";
import { audioOf, RATE } from "../support/signals.ts";
import { BLOCKS, type Script } from "./replay.ts";

const PLAYS = 200;
const REVERBS = 16;

const named = <T>(prefix: string, count: number, make: (i: number) => T): Record<string, T> =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}${i}`, make(i)]));

/** Sixteen sounds of 2 s, as many submixes, and a hundred cues. */
async function loadBank(mixer: Mixer, effects: readonly object[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "tutti-level-"));
  const clips = makeClips();
  for (const [i, clip] of clips.entries())
    writeFileSync(join(folder, `${i}.wav`), encodeWav(audioOf([clip], CLIP_RATE)));
  const bank = {
    version: 1,
    sounds: named("sound", clips.length, (i) => `${i}.wav`),
    submixes: named("area", REVERBS, () => ({ effects })),
    cues: named("cue", 100, (i) => ({
      sounds: [`sound${i % clips.length}`],
      defaults: { submix: `area${i % REVERBS}` },
    })),
  };
  writeFileSync(join(folder, "level.bank.json"), JSON.stringify(bank));
  await mixer.loadBank(join(folder, "level.bank.json")).finally(() => rmSync(folder, { recursive: true }));
}

async function startLevel(mixer: Mixer, effects: readonly object[]): Promise<void> {
  await loadBank(mixer, effects);
  for (const [i, { pitch, position }] of crowdOf(PLAYS).entries()) mixer.play(`cue${i % 100}`, { pitch, position });
}

const loadShot = (mixer: Mixer) => mixer.load(audioOf([makeClips()[0]], CLIP_RATE));

export const SCENES: Record<string, (mixer: Mixer) => Promise<unknown>> = {
  "A bank, 16 reverbs and 200 plays": (mixer) => startLevel(mixer, [{ type: "reverb" }]),
  "The same with no reverbs": (mixer) => startLevel(mixer, []),
  async "A first room, and a shot in it"(mixer) {
    const shot = await loadShot(mixer);
    mixer.createRoom({ position: { x: 0, y: 0, z: 0 }, size: { x: 10, y: 4, z: 16 }, material: "stone" });
    mixer.play(shot, { position: { x: 2, y: 0, z: 3 } });
  },
  async "A first 3 s convolution"(mixer) {
    const [shot, response] = [await loadShot(mixer), await mixer.load(audioOf(makeResponse()))];
    mixer.play(shot, { effects: [convolution({ response })] });
  },
};

class RecordingHost extends CallerHost {
  readonly batches: Batch[] = [];

  override send(commands: BatchWriter): void {
    this.batches.push(structuredClone(commands.snapshot()));
    super.send(commands);
  }
}

/** Plays a scene offline. `sound` is the left channel from its plays on. */
export async function record(scene: string): Promise<Script & { sound: Float32Array }> {
  const plan = planMixer({ sampleRate: RATE, maxVoices: 256 }, false);
  const host = new RecordingHost(plan.config, nodeRuntime);
  const mixer = new OfflineMixer(host, nodeRuntime, plan);
  await mixer.render(128 / RATE);
  const opening = host.batches.splice(0);
  await SCENES[scene](mixer);
  const sound = (await mixer.render((128 * BLOCKS) / RATE)).getChannelData(0);
  const level = host.batches.splice(0);
  await mixer.close();
  return { config: plan.config, opening, level, sound };
}
