import { fork } from "node:child_process";
import { once } from "node:events";
import { BLOCKS, type Replay, type Script } from "./level-start/replay.ts";
import { record, SCENES } from "./level-start/scenes.ts";
import { median } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { meanProduct, RATE } from "./support/signals.ts";

const RUNS = 5;
const BLOCK_MILLISECONDS = 128_000 / RATE;

async function replayCold(script: Script): Promise<Replay> {
  const child = fork(new URL("./level-start/replay.ts", import.meta.url), { serialization: "advanced" });
  child.send(script);
  const [[replay]] = await Promise.all([once(child, "message"), once(child, "exit")]);
  return replay;
}

/** Every run does the same work in the same block, so the least of a block's times leaves out the machine's pauses. */
async function measure(scene: string): Promise<number[]> {
  const { sound, ...script } = await record(scene);
  if (!(meanProduct(sound, sound) > 1e-6)) throw new Error(`${scene} is silent`);
  const runs: number[][] = [];
  for (let run = 0; run < RUNS; run++) {
    const replay = await replayCold(script);
    if (replay.sound.some((x, i) => x !== sound[i])) throw new Error(`${scene} does not sound as it does offline`);
    runs.push(replay.milliseconds);
  }
  return runs[0].map((_, block) => Math.min(...runs.map((times) => times[block])));
}

printHeading(
  `level-start: milliseconds for a block on a new render thread. One lasts ${BLOCK_MILLISECONDS.toFixed(2)}.`,
);
const rows = [["Scene", "worst while loading", "the plays' block", "worst after it", "median after it"]];
const worst = new Map<string, number>();
for (const scene of Object.keys(SCENES)) {
  const loading = await measure(scene);
  worst.set(scene, Math.max(...loading));
  const [first, ...later] = loading.splice(-BLOCKS);
  rows.push([scene, ...[Math.max(...loading), first, Math.max(...later), median(later)].map((ms) => ms.toFixed(2))]);
}
printTable(rows);
for (const [scene, ms] of worst) {
  printGoal(`${scene}: every block takes under half its time`, ms < BLOCK_MILLISECONDS / 2, `${ms.toFixed(2)} ms`);
}
