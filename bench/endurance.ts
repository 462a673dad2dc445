// TUTTI_BENCH_MINUTES sets the length.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer } from "tutti-audio";
import { checkBattle, FRAME_RATE, playFrame } from "./battle/scene.ts";
import { BATTLE_OPTIONS, checkAllAreAtWork, checkAllAreReal, startBattle } from "./battle/tutti.ts";
import watcher, { CHANNEL, type Watched } from "./endurance/watcher.ts";
import { collectGarbage } from "./support/garbage.ts";
import { median } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { channelsOf } from "./support/signals.ts";

const SECONDS = 60 * Number(process.env.TUTTI_BENCH_MINUTES ?? 10);
/** Until V8 has compiled a function, the function's numbers are garbage. */
const WARM_UP_SECONDS = 60;
/** The lead has this long to adapt to the pauses. */
const SETTLING_SECONDS = 10;
const MEGABYTE = 2 ** 20;

printHeading(
  `endurance: ${SECONDS / 60} minutes of the battle, live and paused now and then, after ${WARM_UP_SECONDS} s to warm up.`,
);
const mixer = await createMixer({ ...BATTLE_OPTIONS, output: "silent" });
await mixer.addModule(new URL("./endurance/watcher.ts", import.meta.url));
const { phase } = mixer.master.effects.add(watcher());
const field = await startBattle(mixer);
let frame = 0;

/** Returns the process's size every five seconds. */
async function fight(seconds: number): Promise<number[]> {
  const sizes: number[] = [];
  const start = performance.now();
  for (let played = 0; played < seconds * FRAME_RATE; played++) {
    playFrame(field, frame++);
    if (played % (5 * FRAME_RATE) === 0) {
      collectGarbage();
      sizes.push(process.memoryUsage.rss() / MEGABYTE);
    }
    await sleep(Math.max(0, start + (1000 * (played + 1)) / FRAME_RATE - performance.now()));
  }
  checkAllAreReal(mixer);
  return sizes;
}

const pauser = fork(new URL("./endurance/pauser.ts", import.meta.url));
const pauses: number[] = [];
pauser.on("message", (milliseconds: number) => pauses.push(milliseconds));
await once(pauser, "message");
await fight(SETTLING_SECONDS);
const before = mixer.stats;
await fight(WARM_UP_SECONDS - SETTLING_SECONDS);
const channel = new BroadcastChannel(CHANNEL);
phase.set(1);
const sizes = await fight(SECONDS);
const after = mixer.stats;
pauser.disconnect();
phase.set(2);
const [{ data }] = await once(channel, "message");
const { collections, grownBytes } = data as Watched;
channel.close();
const take = mixer.master.record();
await fight(2);
const { ok, note } = checkBattle(channelsOf(await take.stop()));
await checkAllAreAtWork(mixer, () => fight(0.5));
await mixer.close();

const fifth = Math.ceil(sizes.length / 5);
const [early, late] = [sizes.slice(0, fifth), sizes.slice(-fifth)].map(median);
const underruns = after.underruns - before.underruns;
const starvations = after.starvations - before.starvations;
printTable([
  ["Measure", "Figure"],
  ["Pauses of the whole process", `${pauses.length}, of up to ${Math.max(...pauses).toFixed(0)} ms`],
  [`Underruns in the first ${SETTLING_SECONDS} s`, String(before.underruns)],
  ["Latency at the end", `${(1000 * after.latency).toFixed(0)} ms`],
  ["The render thread's load", `${(100 * after.load).toFixed(1)}%`],
  ["Growth of its heap", `${(grownBytes / 1024).toFixed(0)} kB`],
  ["The process in the first fifth", `${early.toFixed(1)} MB`],
  ["The process in the last fifth", `${late.toFixed(1)} MB`],
]);
printGoal("The mix agrees with theory at the end", ok, note);
printGoal("No garbage collection on the render thread", collections === 0, String(collections));
printGoal("No later underrun, and no stream ran dry", underruns + starvations === 0, `${underruns} and ${starvations}`);
printGoal("The process grew by under 2%", late < 1.02 * early, `${(100 * (late / early - 1)).toFixed(1)}%`);
