import { createOfflineMixer } from "tutti-audio";
import { compressor, delay, type EffectDescription, eq } from "tutti-audio/effects";
import { ARMED, BANDS, COMPRESSION, checkArmed, ECHO } from "./armed/scene.ts";
import { loadClips } from "./crowd/mixer.ts";
import { openChromium } from "./support/chromium.ts";
import { type Result, type Runner, race, timed, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { channelsOf, RATE } from "./support/signals.ts";

const ROUNDS = 5;
const LAP_SECONDS = 1;

const eqOf = (bands: readonly (typeof BANDS)[number][]): EffectDescription =>
  eq(
    Object.fromEntries(
      bands.flatMap(({ name, frequency, gainDb }) => [
        [`${name}Db`, gainDb],
        [`${name}Frequency`, frequency],
      ]),
    ),
  );
const [EQ, COMPRESSOR, DELAY] = [eqOf(BANDS), compressor(COMPRESSION), delay(ECHO)];

async function openTutti(name: string, effects: EffectDescription[], warmUpSeconds: number): Promise<Runner> {
  const mixer = await createOfflineMixer({ sampleRate: RATE, maxVoices: ARMED.length });
  const clips = await loadClips(mixer);
  for (const { clip, ...options } of ARMED) mixer.play(clips[clip], { ...options, loop: true, effects });
  await mixer.render(warmUpSeconds);
  if (mixer.stats.voices !== ARMED.length) throw new Error(`Tutti plays ${mixer.stats.voices} voices`);
  return {
    name,
    lap: () => timed(async () => channelsOf(await mixer.render(LAP_SECONDS))),
    close: () => mixer.close(),
  };
}

/** The verdicts count only if a mix that lacks a part is refused. */
async function checkTheCheck(): Promise<void> {
  const faults = {
    "no middle band": [eqOf(BANDS.toSpliced(2, 1)), COMPRESSOR, DELAY],
    "no compressor": [EQ, DELAY],
    "no delay": [EQ, COMPRESSOR],
  };
  for (const [fault, effects] of Object.entries(faults)) {
    const runner = await openTutti(fault, effects, 0.2);
    if (checkArmed((await runner.lap()).channels).ok) throw new Error(`The check passed a mix with ${fault}`);
    await runner.close();
  }
}

printHeading(`armed: ${ARMED.length} voices with an EQ, a compressor and a delay. CPU time for a voice and a frame.`);
const tutti = await openTutti("Tutti", [EQ, COMPRESSOR, DELAY], 3);
const bare = await openTutti("Tutti, with no effects", [], 1);
const runners = [tutti, bare];
try {
  const scene = new URL("./armed/web-audio.ts", import.meta.url);
  const chromium = await unlessMissing("Chromium", () => openChromium(scene, LAP_SECONDS));
  if (chromium) runners.push(chromium);
  const results = await race(runners, ROUNDS);
  const rows = [["Engine", "best ns", "median ns", "mix against theory"]];
  for (const [runner, { best, median, lastOutput }] of results) {
    const { ok, note } = checkArmed(lastOutput);
    const costs = [best, median].map((ns) => (ns / ARMED.length).toFixed(1));
    rows.push([runner.name, ...costs, runner === bare ? "" : `${ok ? "right" : "WRONG"}: ${note}`]);
    if (!ok && runner !== bare) process.exitCode = 1;
  }
  printTable(rows);
  await checkTheCheck();
  if (chromium) {
    const ratio = (results.get(chromium) as Result).best / (results.get(tutti) as Result).best;
    printGoal(`Tutti is 10 times as fast as ${chromium.name}`, ratio >= 10, ratio.toFixed(2));
  }
} finally {
  for (const runner of runners) await runner.close();
}
