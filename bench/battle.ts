import { createOfflineMixer } from "tutti-audio";
import { timeBlocks, timeFixedWork } from "./battle/blocks.ts";
import { checkBattle, FIGHTERS, FRAME_RATE, playFrame } from "./battle/scene.ts";
import { BATTLE_OPTIONS, checkAllAreAtWork, checkAllAreReal, startBattle } from "./battle/tutti.ts";
import { openChromium } from "./support/chromium.ts";
import { median, type Result, type Runner, race, timed, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { RATE } from "./support/signals.ts";

const ROUNDS = 5;
const LAP_SECONDS = 2;
const TIMED_BLOCKS = 8000;
const TIMED_RUNS = 5;

/** The game's own work counts too, as it does in Chromium. */
async function openTutti(): Promise<Runner> {
  const mixer = await createOfflineMixer({ ...BATTLE_OPTIONS, limiter: false });
  const field = await startBattle(mixer);
  let frame = 0;
  async function render(): Promise<Float32Array[]> {
    const channels = [0, 1].map(() => new Float32Array(LAP_SECONDS * RATE));
    for (let done = 0; done < channels[0].length; done += RATE / FRAME_RATE) {
      playFrame(field, frame++);
      const audio = await mixer.render(1 / FRAME_RATE);
      for (const [channel, samples] of channels.entries()) samples.set(audio.getChannelData(channel), done);
    }
    checkAllAreReal(mixer);
    return channels;
  }
  // V8 takes some seconds to compile all that a battle runs.
  for (let lap = 0; lap < 5; lap++) await render();
  await checkAllAreAtWork(mixer, async () => {
    for (const end = frame + FRAME_RATE / 2; frame < end; await mixer.render(1 / FRAME_RATE)) playFrame(field, frame++);
  });
  return { name: "Tutti", lap: () => timed(render), close: () => mixer.close() };
}

/** The verdicts count only if a right mix, once spoilt, is refused. */
function checkTheCheck([left, right]: readonly Float32Array[]): void {
  const spoilt = (change: (sample: number, i: number, samples: Float32Array) => number): Float32Array[] =>
    [left, right].map((samples) => samples.map(change));
  const faults = {
    "half of the voices": spoilt((x) => x * Math.SQRT1_2),
    "no panning": [left, left],
    // This takes 15 dB or more off the streams' notes.
    "no streams": spoilt((x, i, samples) => x - (samples[i - 6] ?? 0)),
  };
  for (const [fault, mix] of Object.entries(faults)) {
    if (checkBattle(mix).ok) throw new Error(`The check of the battle passed a mix with ${fault}`);
  }
}

async function raceChromium(): Promise<void> {
  const runners = [await openTutti()];
  try {
    const scene = new URL("./battle/web-audio.ts", import.meta.url);
    const chromium = await unlessMissing("Chromium", () => openChromium(scene, LAP_SECONDS));
    if (chromium) runners.push(chromium);
    const results = await race(runners, ROUNDS);
    const rows = [["Engine", "best ns", "median ns", "mix against theory"]];
    for (const [{ name }, { best, median, lastOutput }] of results) {
      const { ok, note } = checkBattle(lastOutput);
      rows.push([
        name,
        ...[best, median].map((ns) => (ns / FIGHTERS.length).toFixed(1)),
        `${ok ? "right" : "WRONG"}, ${note}`,
      ]);
      if (!ok) process.exitCode = 1;
    }
    printTable(rows);
    checkTheCheck((results.get(runners[0]) as Result).lastOutput);
    if (!chromium) return;
    const ratio = (results.get(chromium) as Result).best / (results.get(runners[0]) as Result).best;
    printGoal(`Tutti is 5 times as fast as ${chromium.name}`, ratio >= 5, ratio.toFixed(2));
  } finally {
    for (const runner of runners) await runner.close();
  }
}

/** Every run does the same work in the same block, so the least of a block's times leaves out the machine's pauses. */
async function measureBlocks(): Promise<void> {
  const runs: number[][] = [];
  for (let run = 0; run < TIMED_RUNS; run++) runs.push(await timeBlocks(TIMED_BLOCKS));
  const least = runs[0].map((_, block) => Math.min(...runs.map((times) => times[block])));
  const rare = (times: number[]): number => times.toSorted((a, b) => a - b)[Math.floor(0.999 * times.length)];
  const row = (name: string, times: number[]): string[] => [
    name,
    ...[median(times), rare(times)].map((ms) => (1000 * ms).toFixed(0)),
  ];
  console.log();
  printTable([
    ["A block, in µs", "median", "99.9th percentile"],
    ...runs.map((times, run) => row(`Run ${run + 1}`, times)),
    row("Each block's least", least),
    row("A loop that never varies", timeFixedWork(TIMED_BLOCKS, median(least))),
  ]);
  const ratio = rare(least) / median(least);
  printGoal("The 99.9th-percentile block costs under 3 times the median", ratio < 3, ratio.toFixed(2));
}

printHeading(`battle: ${FIGHTERS.length} voices that move, start and stop. CPU time for a voice and a frame.`);
await raceChromium();
await measureBlocks();
