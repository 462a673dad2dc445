import assert from "node:assert/strict";
import { createOfflineMixer } from "tutti-audio";
import { MAX_RING_SECONDS } from "../../src/protocol/limits.ts";
import { Table } from "../../src/protocol/params.ts";
import { audioOf, channelsOf } from "../support/mixing.ts";
import type { Scene } from "./scene.ts";

/** The ids in use in each of the renderer's tables. No public figure gives them, short of filling each to its limit. */
export function rowsOf({ core }) {
  return Object.fromEntries(Object.entries(Table).map(([name, table]) => [name, core.link.rowsTaken(table)]));
}

/** Ends all that a scene has made, as a game would between levels, and empties the mixer's own parts. */
function clear(scene: Scene) {
  const { mixer, all } = scene;
  const own = [mixer.master, mixer.reverb, mixer.eq];
  for (const bank of all("bank")) bank.unload();
  for (const kind of [
    "clock",
    "dialogue",
    "music",
    "modulation",
    "modulator",
    "mix",
    "zone",
    "room",
    "portal",
    "group",
    "attenuation",
    "cue",
    "emitter",
    "parameter",
  ])
    for (const each of all(kind)) each.remove();
  for (const music of all("musicPlayback")) music.stop();
  // The second stop cuts a cue's end.
  for (const voice of [...all("voice"), ...all("voice")]) voice.stop();
  for (const kind of ["sound", "bus", "queue", "queueGroup"]) for (const each of all(kind)) each.unload();
  for (const listener of all("listener")) if (listener !== mixer.listener) listener.remove();
  for (const submix of all("submix")) if (!own.includes(submix)) submix.remove();
  for (const soundClass of all("soundClass")) if (soundClass !== mixer.masterClass) soundClass.remove();
  for (const submix of own) submix.configure({ effects: [], sends: [], curves: [] });
  mixer.masterClass.configure({ curves: [] });
  for (const remove of all("remover")) remove();
  for (const take of [...all("recording"), ...all("fileRecording")])
    scene.watch.promise("A recording's stop", take.stop());
  for (const reader of all("pcmStream")) scene.watch.promise("A stream's cancel", reader.cancel());
}

/** A plain sound must come out as on a new mixer, whatever was in its slots before. */
async function expectCleanSound({ mixer }: Scene) {
  const { master, masterClass } = mixer;
  mixer.reverb.muted = mixer.eq.muted = true;
  for (const part of [master, masterClass, mixer.reverb, mixer.eq]) part.solo = false;
  master.muted = false;
  masterClass.resume();
  for (const param of [master.volume, masterClass.volume, masterClass.pitch]) param.set(1);
  masterClass.lowpass.set(mixer.sampleRate);
  const planes = Array.from({ length: mixer.channels }, () => new Float32Array(100).fill(0.25));
  mixer.play(await mixer.load(audioOf(planes, mixer.sampleRate)), { loop: true, submix: master });
  // Long enough for the limiter to let go.
  const heard = channelsOf(await mixer.render(3));
  for (const samples of heard)
    assert(Math.abs(samples.at(-1) - 0.25) < 5e-4, `A level of 0.25 came out as ${samples.at(-1)}`);
}

/** What a mixer's own effects hold. */
async function memoryOfNew({ sampleRate, channels, stats }) {
  const mixer = await createOfflineMixer({ sampleRate, channels, simd: stats.simd });
  await mixer.render(0.1);
  const { memory } = mixer.stats;
  await mixer.close();
  return memory;
}

/** After `clear`, every promise settles and every id and byte comes back, with the mixer still open. */
export async function expectNoLeaks(scene: Scene, roomAtFirst) {
  const { mixer, watch } = scene;
  await watch.settle([...scene.underWay, watch.promise("resume", mixer.resume())]);
  clear(scene);
  // Past all that was scheduled.
  await scene.pass(0.6);
  for (let waited = 0; mixer.stats.ringingVoices > 0 && waited <= MAX_RING_SECONDS; waited += 0.5)
    await scene.pass(0.5);
  // Not sooner, since a voice that is far too loud would make them fail as it fades.
  mixer.reverb.effects.add({ type: "reverb" });
  mixer.eq.effects.add({ type: "eq" });
  await scene.pass(0.1);
  const { stats } = mixer;
  for (const key of ["voices", "virtualVoices", "ringingVoices"])
    assert.equal(stats[key], 0, `stats.${key} stayed at ${stats[key]}`);
  for (const [pool, room] of Object.entries(rowsOf(mixer)))
    assert.equal(room, roomAtFirst[pool], `${pool} lost ${room - roomAtFirst[pool]}`);
  // The pool keeps idle processors for 30 seconds.
  const least = await memoryOfNew(mixer);
  for (let waited = 0; mixer.stats.memory > least && waited < 35; waited++) await scene.pass(1);
  assert.equal(mixer.stats.memory, least, `stats.memory stayed at ${mixer.stats.memory}`);
  await watch.settle();
  if (mixer.render) await expectCleanSound(scene);
}
