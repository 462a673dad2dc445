import { checkMix } from "./crowd/check.ts";
import { crowdOf } from "./crowd/scene.ts";
import { openTutti } from "./crowd/tutti.ts";
import { type Result, type Runner, race } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const ROUNDS = 7;
const CROWDS = [64, 128, 256, 512, 1024, 2048, 4096].map(crowdOf);
/** Each crowd does as much work in a lap as the others. */
const VOICE_SECONDS = 1024;

printHeading("scaling: the crowd at other sizes. CPU time for a voice and a frame.");
const runners: Runner[] = [];
try {
  for (const voices of CROWDS) runners.push(await openTutti(voices, { seconds: VOICE_SECONDS / voices.length }));
  const results = await race(runners, ROUNDS);
  const rows = [["Voices", "best ns", "median ns", "mix against theory"]];
  const costs = CROWDS.map((voices, i) => {
    const { best, median, lastOutput } = results.get(runners[i]) as Result;
    const { ok, note } = checkMix(lastOutput, { voices });
    const times = [best, median].map((ns) => (ns / voices.length).toFixed(2));
    rows.push([String(voices.length), ...times, `${ok ? "right" : "WRONG"}, ${note}`]);
    if (!ok) process.exitCode = 1;
    return best / voices.length;
  });
  printTable(rows);
  const spread = Math.max(...costs) / Math.min(...costs) - 1;
  printGoal("The dearest size is within 25% of the cheapest", spread <= 0.25, `${(100 * spread).toFixed(0)}%`);
} finally {
  for (const runner of runners) await runner.close();
}
