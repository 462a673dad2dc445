import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { BLOCK_SECONDS, SCENES } from "./effects/first-blocks.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const ROUNDS = 7;
const probe = fileURLToPath(new URL("./effects/first-blocks.ts", import.meta.url));

/** By use and block, in block times. Each block counts with its best round, which leaves out the machine's own pauses. */
function measure(scene: string): number[][] {
  const rounds: number[][][] = Array.from({ length: ROUNDS }, () =>
    JSON.parse(execFileSync(process.execPath, [...process.execArgv, probe, scene], { encoding: "utf8" })),
  );
  return rounds[0].map((times, use) =>
    times.map((_, block) => Math.min(...rounds.map((round) => round[use][block])) / 1000 / BLOCK_SECONDS),
  );
}

printHeading("effect-creation: the worst block as effects are made, as a share of the 2.7 ms that a block lasts.");
const results = Object.keys(SCENES).map((scene) => {
  const [first, later] = measure(scene);
  const running = later.toSorted((a, b) => a - b)[later.length >> 1];
  return { scene, first: Math.max(...first), later: Math.max(...later), running };
});
printTable([
  ["Scene", "First use", "Later use", "Running"],
  ...results.map(({ scene, first, later, running }) => [scene, ...[first, later, running].map((x) => x.toFixed(2))]),
]);
for (const { scene, later } of results)
  printGoal(`${scene}: a later use fits in its block`, later < 1, later.toFixed(2));
