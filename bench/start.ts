// From `createMixer` to the first sound, each time in a new process.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encodeWav } from "tutti-audio";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import type { Steps } from "./start/game.ts";
import { runGame } from "./support/game.ts";
import { median } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { audioOf, whiteNoise } from "./support/signals.ts";

const RUNS = 7;
/** In starts of an empty worker. */
const GOAL = 3;

const rows = [["Output and sound", "ms", "CPU ms", "an empty worker's", "times that", "its empty threads alone"]];

/** Adds a row, and gives its ratio. */
async function measure(output: string, file?: string, env?: NodeJS.ProcessEnv): Promise<number> {
  const runs: Steps[] = [];
  const args = file ? [output, file] : [output];
  while (runs.length < RUNS) runs.push(await runGame(new URL("./start/game.ts", import.meta.url), args, env));
  const [worker, child, sound] = (["worker", "process", "sound"] as const).map((step) =>
    median(runs.map((run) => run[step].cpu)),
  );
  // One renders, one feeds the device, and one decodes. A real device has a process.
  const floor = (file ? 3 : 2) + (output === "silent" ? 0 : child / worker);
  const figures = [median(runs.map((run) => run.sound.wall)), sound, worker, sound / worker, floor];
  rows.push([`${output}, ${file ? "a file" : "noise"}`, ...figures.map((figure) => figure.toFixed(1))]);
  return sound / worker;
}

printHeading(`start: from createMixer to the first sound. Medians of ${RUNS} processes.`);
let ratio = await measure("silent");
if (available(...PULSE_PROGRAMS)) {
  const pulse = await startPulse();
  const folder = mkdtempSync(join(tmpdir(), "tutti-start-"));
  try {
    writeFileSync(join(folder, "shot.wav"), encodeWav(audioOf([whiteNoise(24000, 0.1, 1)])));
    ratio = await measure("default", undefined, pulse.env);
    await measure("default", join(folder, "shot.wav"), pulse.env);
  } finally {
    rmSync(folder, { recursive: true });
    await pulse.stop();
  }
}
printTable(rows);
printGoal(`At most ${GOAL} times the CPU of an empty worker's start`, ratio <= GOAL, `${ratio.toFixed(1)} times`);
