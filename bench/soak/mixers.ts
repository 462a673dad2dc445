import { existsSync, readdirSync } from "node:fs";
import { createMixer, createOfflineMixer, type Mixer } from "tutti-audio";
import { reverb } from "tutti-audio/effects";
import { median } from "../support/race.ts";
import { printGoal, printHeading } from "../support/report.ts";
import { keptBytes, timeRatio } from "./ageing.ts";
import { toneOf } from "./tone.ts";

const MIXERS = 200;
/** The mixers at each end whose figures are compared. As many again go first, to warm up. */
const SAMPLE = 25;
const [SHOT, MUSIC] = [toneOf(1000), toneOf(100_000)];

async function startGame(mixer: Mixer): Promise<void> {
  const [shot, music] = await Promise.all([mixer.load(SHOT), mixer.load(MUSIC, { stream: true })]);
  const submix = mixer.createSubmix({ effects: [reverb()] });
  const queue = mixer.createQueue();
  void queue.writer.write(new Float32Array(100_000));
  mixer.play(queue);
  mixer.play(music, { loop: true });
  for (let x = 0; x < 16; x++) mixer.play(shot, { loop: true, submix, position: { x, y: 0, z: -1 } });
}

/** Nothing is stopped or unloaded first, and one load is under way. Resolves with whether it made sound. */
async function openAndClose(): Promise<boolean> {
  const mixer = await createMixer({ output: "silent" });
  await startGame(mixer);
  const take = mixer.master.record();
  await mixer.play(await mixer.load(SHOT)).ended;
  await Promise.allSettled([mixer.load(MUSIC), mixer.close()]);
  return (await take.stop()).getChannelData(0).some((sample) => Math.abs(sample) > 0.01);
}

/** The time of a new mixer's blocks over that of plain arithmetic, which takes the machine's own drift out. */
async function blockTime(): Promise<number> {
  const mixer = await createOfflineMixer();
  await startGame(mixer);
  await mixer.render(10);
  const numbers = new Float64Array(1_000_000);
  const ratio = await timeRatio(
    () => mixer.render(1),
    () => numbers.reduce((sum, _, i) => sum + Math.sin(i), 0),
  );
  await mixer.close();
  return ratio;
}

/** Where the system lists them. */
const countOf = (list: string): number => (existsSync(list) ? readdirSync(list).length : Number.NaN);

printHeading(`soak: ${MIXERS} live mixers, opened, played and closed.`);
const figures: Record<"kept" | "size" | "threads" | "files", number>[] = [];
let heard = 0;
let earlyBlockTime = 0;
for (let i = 0; i < MIXERS; i++) {
  if (i === SAMPLE / 5) earlyBlockTime = await blockTime();
  if (await openAndClose()) heard++;
  if ((i < SAMPLE || i >= 2 * SAMPLE) && i < MIXERS - SAMPLE) continue;
  const kept = await keptBytes();
  figures.push({
    kept,
    size: process.memoryUsage.rss(),
    threads: countOf("/proc/self/task"),
    files: countOf("/proc/self/fd"),
  });
}
const slowdown = (await blockTime()) / earlyBlockTime;

const ends = (key: keyof (typeof figures)[number]): number[] =>
  [figures.slice(0, SAMPLE), figures.slice(SAMPLE)].map((part) => median(part.map((each) => each[key])));
printGoal("Each made sound", heard === MIXERS, String(heard));
for (const [key, name] of [
  ["kept", "The game thread's memory"],
  ["size", "The process"],
] as const) {
  const [early, late] = ends(key).map((bytes) => bytes / 2 ** 20);
  printGoal(`${name} grew by under 5%`, late < 1.05 * early, `from ${early.toFixed(1)} to ${late.toFixed(1)} MB`);
}
for (const key of ["threads", "files"] as const) {
  const [early, late] = ends(key);
  if (Number.isNaN(early)) console.log(`skipped  This system does not list a process's ${key}.`);
  else printGoal(`No ${key} were left open`, late <= early, `from ${early} to ${late}`);
}
printGoal("Blocks take under 1.2 times as long as at first", slowdown < 1.2, slowdown.toFixed(2));
