import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createOfflineMixer, encodeWav } from "tutti-audio";
import { collectGarbage } from "./support/garbage.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { audioOf, whiteNoise } from "./support/signals.ts";

const SOUNDS = 8;
const folder = mkdtempSync(join(tmpdir(), "tutti-bench-"));
const named = <T>(prefix: string, count: number, make: (i: number) => T): Record<string, T> =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}${i}`, make(i)]));

/** Each cue has three sounds and defaults. One in four is a switch, and one in four has a curve. */
function writeBank(cues: number): string {
  const path = join(folder, `${cues}.json`);
  const values = ["grass", "stone", "mud"];
  const cue = (i: number): object => {
    const sounds = values.map((_, k) => `sound${(i + k) % SOUNDS}`);
    const points = [0, 1].map((x) => [x, x]);
    return {
      ...(i % 4 === 0
        ? { mode: "switch", by: "surface", sounds: sounds.map((sound, k) => ({ sound, value: values[k] })) }
        : { sounds }),
      ...(i % 4 === 1 && { curves: [{ by: "storm", target: "volume", points }] }),
      pitch: [0.9, 1.1],
      defaults: { class: `class${i % 10}`, attenuation: "near" },
    };
  };
  const bank = {
    version: 1,
    sounds: named("sound", SOUNDS, (i) => `${i}.wav`),
    parameters: { surface: { values }, storm: {} },
    submixes: { sfx: { effects: [{ type: "compressor" }] } },
    attenuations: { near: { maxDistance: 40 } },
    classes: named("class", 10, () => ({ submix: "sfx" })),
    cues: named("cue", cues, cue),
  };
  writeFileSync(path, JSON.stringify(bank, null, 2));
  return path;
}

/** In a new process, after a bank that has only the audio: milliseconds for the first load, and the median of five more. */
function time(path: string): number[] {
  const script = `
    import { createOfflineMixer } from "tutti-audio";
    const mixer = await createOfflineMixer();
    (await mixer.loadBank(process.argv[1])).unload();
    const times = [];
    for (let i = 0; i < 6; i++) {
      const began = performance.now();
      const bank = await mixer.loadBank(process.argv[2]);
      times.push(performance.now() - began);
      bank.unload();
      await mixer.render(0.1);
    }
    console.log(JSON.stringify([times[0], times.slice(1).sort((a, b) => a - b)[2]]));`;
  return JSON.parse(
    execFileSync(process.execPath, ["--input-type=module", "-e", script, writeBank(0), path], { encoding: "utf8" }),
  );
}

async function cycle(path: string): Promise<void> {
  const mixer = await createOfflineMixer();
  const held: number[] = [];
  for (let round = 1; round <= 300; round++) {
    const bank = await mixer.loadBank(path);
    mixer.play("cue1", { loop: true });
    await mixer.render(0.02);
    bank.unload();
    await mixer.render(0.1);
    if (round % 100 !== 0) continue;
    collectGarbage();
    held.push((process.memoryUsage().heapUsed + mixer.stats.memory) / 1e6);
  }
  await mixer.close();
  const measured = `${held.map((each) => each.toFixed(1)).join(", ")} MB after each hundred`;
  printGoal("300 loads and unloads leave memory level", held[2] < 1.05 * held[0], measured);
}

printHeading("banks: from loadBank to a bank that is ready, with little audio.");
try {
  for (let i = 0; i < SOUNDS; i++)
    writeFileSync(join(folder, `${i}.wav`), encodeWav(audioOf([whiteNoise(4800, 0.2, i + 1)])));
  const [few, many] = [2000, 20000].map((cues) => time(writeBank(cues)));
  const row = (name: string, times: number[]): string[] => [name, ...times.map((each) => `${each.toFixed(0)} ms`)];
  printTable([["cues", "first load", "later loads"], row("2,000", few), row("20,000", many)]);
  printGoal("2,000 cues are ready in 100 ms", few[0] <= 100, `${few[0].toFixed(0)} ms`);
  printGoal(
    "Ten times as many take about ten times as long",
    many[1] < 15 * few[1],
    `${(many[1] / few[1]).toFixed(1)} times`,
  );
  await cycle(writeBank(200));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
