// TUTTI_BENCH_ONLY=simd,openal leaves out the other groups, for a quick run while tuning.
import { butterworth, checkMix, type Response } from "./crowd/check.ts";
import { openalResponse, openOpenal } from "./crowd/openal.ts";
import { CROWD } from "./crowd/scene.ts";
import { openTutti } from "./crowd/tutti.ts";
import { openWebAudioApi } from "./crowd/web-audio-api.ts";
import { openChromium } from "./support/chromium.ts";
import { type Runner, race, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { RATE } from "./support/signals.ts";

const ROUNDS = 3;
/** Slower engines render fewer `seconds` in a lap. */
const ENGINES: Record<string, () => Promise<Runner>> = {
  "simd cubic": () => openTutti(CROWD, { resampler: "cubic", simd: true, seconds: 2 }),
  "openal cubic": () => openOpenal(CROWD, { resampler: "cubic", seconds: 2 }),
  "simd sinc": () => openTutti(CROWD, { resampler: "sinc", simd: true, seconds: 1 }),
  "openal sinc": () => openOpenal(CROWD, { resampler: "sinc", seconds: 1 }),
  "plain cubic": () => openTutti(CROWD, { resampler: "cubic", simd: false, seconds: 0.5 }),
  "plain sinc": () => openTutti(CROWD, { resampler: "sinc", simd: false, seconds: 0.25 }),
  chromium: () => openChromium(new URL("./crowd/web-audio.ts", import.meta.url), 1),
  "web-audio-api": () => openWebAudioApi(0.25),
};

/** Proves in every run that the check can fail. */
async function plantFaults(withOpenal: boolean): Promise<void> {
  const unfiltered = CROWD.map((voice) => ({ ...voice, lowpass: RATE / 2 }));
  const centred = CROWD.map((voice) => ({ ...voice, position: { x: 0, y: 0, z: -5 } }));
  const half = CROWD.filter((_, v) => v % 2 === 0);
  const setup = { resampler: "cubic", simd: true, seconds: 0.25 } as const;
  const faults: [string, Response, () => Promise<Runner>][] = [
    ["silence", butterworth, () => openTutti([], setup)],
    ["no filters", butterworth, () => openTutti(unfiltered, setup)],
    ["no panning", butterworth, () => openTutti(centred, setup)],
    ["half of the voices", butterworth, () => openTutti(half, setup)],
  ];
  if (withOpenal) faults.push(["OpenAL with no filters", openalResponse, () => openOpenal(unfiltered, setup)]);
  for (const [fault, response, open] of faults) {
    const runner = await open();
    const { ok } = checkMix((await runner.lap()).channels, response);
    await runner.close();
    if (ok) throw new Error(`The check of the mix passed with ${fault}`);
  }
  console.log(`The check of the mix refused: ${faults.map(([fault]) => fault).join(", ")}.\n`);
}

printHeading(`crowd: ${CROWD.length} pitched, filtered and placed voices. CPU time for a voice and a frame.`);
const groups = process.env.TUTTI_BENCH_ONLY?.split(",");
const runners = new Map<string, Runner>();
try {
  for (const [key, open] of Object.entries(ENGINES)) {
    const wanted = groups?.includes(key.split(" ")[0]) ?? true;
    const runner = wanted ? await unlessMissing(key, open) : undefined;
    if (runner) runners.set(key, runner);
  }
  await plantFaults(runners.has("openal cubic"));
  const results = await race([...runners.values()], ROUNDS);
  const cost = (key: string): number | undefined => results.get(runners.get(key) as Runner)?.best;

  const rows = [["Engine", "best ns", "median ns", "× Tutti", "mix against theory"]];
  for (const [key, runner] of runners) {
    const { best = 0, median = 0, lastOutput = [] } = results.get(runner) ?? {};
    const { ok, note } = checkMix(lastOutput, key.startsWith("openal") ? openalResponse : butterworth);
    const ours = cost(key.endsWith("sinc") ? "simd sinc" : "simd cubic");
    const times = [best, median].map((ns) => (ns / CROWD.length).toFixed(1));
    rows.push([runner.name, ...times, ours ? (best / ours).toFixed(2) : "", `${ok ? "right" : "WRONG"}, ${note}`]);
    if (!ok) process.exitCode = 1;
  }
  printTable(rows);
  const [ours, theirs] = [cost("simd cubic"), cost("openal cubic")];
  if (ours && theirs)
    printGoal("Faster than OpenAL Soft", ours < theirs, `${(theirs / ours).toFixed(2)} times its speed`);
} finally {
  for (const runner of runners.values()) await runner.close();
}
