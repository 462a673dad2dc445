// TUTTI_BENCH_ONLY=simd,openal leaves out the other groups, for a quick run while tuning. TUTTI_BENCH_CHART names an
// SVG file to draw the results in.
import { writeFileSync } from "node:fs";
import { openBrowser } from "./crowd/browser.ts";
import { checkMix, type Expectation, errorsDb } from "./crowd/check.ts";
import { miniaudioResponse, openMiniaudio } from "./crowd/miniaudio.ts";
import { openalResponse, openOpenal } from "./crowd/openal.ts";
import { CROWD, crowdOf } from "./crowd/scene.ts";
import { openTutti } from "./crowd/tutti.ts";
import { openWebAudioApi } from "./crowd/web-audio-api.ts";
import { barChart } from "./support/chart.ts";
import { openChromium } from "./support/chromium.ts";
import { type Result, type Runner, race, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { RATE } from "./support/signals.ts";

const ROUNDS = 5;
const HALF_CROWD = crowdOf(256);
const TUTTI_PAGE = new URL("./crowd/mixer.ts", import.meta.url);
/**
 * By group and quality. The defaults come first, and OpenAL's sinc has as many taps as they do. Chromium's nodes
 * interpolate in straight lines, so the cubic is nearest to them. Slower engines render fewer `seconds` in a lap.
 */
const ENGINES: Record<string, () => Promise<Runner>> = {
  "simd sinc": () => openTutti(CROWD, { seconds: 1 }),
  "openal sinc": () => openOpenal(CROWD, { seconds: 1 }),
  "simd floats": () => openTutti(CROWD, { storage: "float32", seconds: 1 }),
  "simd compressed": () => openTutti(CROWD, { storage: "compressed", seconds: 1 }),
  "firefox sinc": () => openBrowser("Firefox", TUTTI_PAGE, { seconds: 2 }, "Tutti, sinc,"),
  "webkit sinc": () => openBrowser("WebKit", TUTTI_PAGE, { seconds: 2 }, "Tutti, sinc,"),
  "page sinc": () => openChromium(TUTTI_PAGE, { seconds: 3 }, "Tutti, sinc,"),
  "plain sinc": () => openTutti(CROWD, { simd: false, seconds: 0.25 }),
  "simd binaural": () => openTutti(HALF_CROWD, { binaural: true, seconds: 2 }),
  "openal binaural": () => openOpenal(HALF_CROWD, { binaural: true, seconds: 1 }),
  "simd cubic": () => openTutti(CROWD, { resampler: "cubic", seconds: 2 }),
  "openal cubic": () => openOpenal(CROWD, { resampler: "cubic", seconds: 2 }),
  "page cubic": () => openChromium(TUTTI_PAGE, { resampler: "cubic", seconds: 6 }, "Tutti, cubic,"),
  "plain cubic": () => openTutti(CROWD, { resampler: "cubic", simd: false, seconds: 1 }),
  "page plain": () =>
    openChromium(TUTTI_PAGE, { resampler: "cubic", simd: false, seconds: 2 }, "Tutti, cubic, no SIMD,"),
  miniaudio: () => openMiniaudio(0.5),
  chromium: () => openChromium(new URL("./crowd/web-audio.ts", import.meta.url), 1),
  "web-audio-api": () => openWebAudioApi(0.25),
};
const GOALS: [ours: string, theirs: string, times: number][] = [
  ["simd sinc", "openal sinc", 2.5],
  ["simd binaural", "openal binaural", 4],
  ["simd cubic", "openal cubic", 3],
  ["simd compressed", "simd sinc", 1 / 1.5],
  ["page cubic", "chromium", 10],
  ["page plain", "chromium", 2],
  ["plain cubic", "chromium", 2],
];
/** The goals are for OpenAL Soft 1.25, and are this much higher against 1.19. */
const OLD_OPENAL = 1.15;
const CHARTED = [
  ["simd sinc", "page sinc", "firefox sinc", "webkit sinc", "openal sinc"],
  ["simd binaural", "openal binaural"],
  ["simd cubic", "page cubic", "openal cubic", "page plain", "miniaudio", "chromium"],
];

async function expectationOf(key: string): Promise<Expectation & { voices: typeof CROWD }> {
  const isOpenal = key.startsWith("openal");
  const response = isOpenal ? openalResponse : key === "miniaudio" ? miniaudioResponse : undefined;
  if (!key.endsWith("binaural")) return { voices: CROWD, response };
  // Each engine has a head of its own, whose colour a small ring of voices shows.
  const voices = crowdOf(32);
  const ring = await (isOpenal ? openOpenal : openTutti)(voices, { binaural: true, seconds: 1 });
  const headDb = errorsDb((await ring.lap()).channels, { voices, response });
  await ring.close();
  return { voices: HALF_CROWD, response, headDb };
}

/** Proves in every run that the check can fail. */
async function plantFaults(withOpenal: boolean): Promise<void> {
  const unfiltered = CROWD.map((voice) => ({ ...voice, lowpass: RATE / 2 }));
  const centred = CROWD.map((voice) => ({ ...voice, position: { x: 0, y: 0, z: -5 } }));
  const setup = { seconds: 0.25 };
  const faults: [fault: string, posingAs: string, () => Promise<Runner>][] = [
    ["silence", "simd sinc", () => openTutti([], setup)],
    ["no filters", "simd sinc", () => openTutti(unfiltered, setup)],
    ["no panning", "simd sinc", () => openTutti(centred, setup)],
    ["half of the voices", "simd sinc", () => openTutti(HALF_CROWD, setup)],
    ["panning for binaural", "simd binaural", () => openTutti(HALF_CROWD, setup)],
  ];
  if (withOpenal) {
    faults.push(["OpenAL with no filters", "openal sinc", () => openOpenal(unfiltered, setup)]);
    faults.push(["OpenAL with no HRTF", "openal binaural", () => openOpenal(HALF_CROWD, setup)]);
  }
  for (const [fault, key, open] of faults) {
    const runner = await open();
    const { ok } = checkMix((await runner.lap()).channels, await expectationOf(key));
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
  await plantFaults(runners.has("openal sinc"));
  const results = await race([...runners.values()], ROUNDS);

  const costs = new Map<string, { label: string; value: number }>();
  const rows = [["Engine", "voices", "best ns", "median ns", "mix against theory"]];
  for (const [key, runner] of runners) {
    const { best, median, lastOutput } = results.get(runner) as Result;
    const expectation = await expectationOf(key);
    const count = expectation.voices.length;
    const { ok, note } = checkMix(lastOutput, expectation);
    const times = [best, median].map((ns) => (ns / count).toFixed(1));
    rows.push([runner.name, String(count), ...times, `${ok ? "right" : "WRONG"}, ${note}`]);
    costs.set(key, { label: runner.name, value: best / count });
    if (!ok) process.exitCode = 1;
  }
  printTable(rows);
  for (const [ours, theirs, times] of GOALS.map(([a, b, times]) => [costs.get(a), costs.get(b), times] as const)) {
    if (!ours || !theirs) continue;
    const ratio = theirs.value / ours.value;
    const goal = theirs.label.startsWith("OpenAL Soft 1.1") ? OLD_OPENAL * times : times;
    printGoal(`${ours.label} is ${+goal.toFixed(2)} times as fast as ${theirs.label}`, ratio >= goal, ratio.toFixed(2));
  }
  if (process.env.TUTTI_BENCH_CHART) {
    const bars = CHARTED.map((keys) =>
      keys.flatMap((key) => costs.get(key) ?? []).map((cost) => ({ ...cost, isOurs: cost.label.startsWith("Tutti") })),
    );
    writeFileSync(
      process.env.TUTTI_BENCH_CHART,
      barChart("The crowd: nanoseconds for a voice and a frame. Shorter is faster.", bars),
    );
  }
} finally {
  for (const runner of runners.values()) await runner.close();
}
