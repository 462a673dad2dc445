import { createOfflineMixer } from "tutti-audio";
import { defineEffect } from "tutti-audio/effects";
import { median } from "../support/race.ts";
import { RATE } from "../support/signals.ts";
import { FRAME_RATE, playFrame } from "./scene.ts";
import { BATTLE_OPTIONS, checkAllAreReal, startBattle } from "./tutti.ts";

const BLOCK_SECONDS = 128 / RATE;
const WARM_UP_BLOCKS = 1000;

let finishedAt = 0;
const stopwatch = defineEffect({
  name: "stopwatch",
  params: {},
  create: () => ({
    process() {
      finishedAt = performance.now();
    },
    reset() {},
  }),
});

/** Milliseconds for each block, from the hand-over of the game's commands to the end of the master's effects. */
export async function timeBlocks(count: number): Promise<number[]> {
  const mixer = await createOfflineMixer({ ...BATTLE_OPTIONS, limiter: false });
  await mixer.addModule(stopwatch);
  mixer.master.effects.add(stopwatch());
  const field = await startBattle(mixer);
  const times: number[] = [];
  for (let block = 0, frame = 0; block < WARM_UP_BLOCKS + count; block++) {
    if (block * BLOCK_SECONDS >= frame / FRAME_RATE) playFrame(field, frame++);
    const startedAt = performance.now();
    await mixer.render(BLOCK_SECONDS);
    times.push(finishedAt - startedAt);
  }
  checkAllAreReal(mixer);
  await mixer.close();
  return times.slice(WARM_UP_BLOCKS);
}

/** Milliseconds for each of many runs of one loop, sized to take about `milliseconds`. Its spread is the machine's own. */
export function timeFixedWork(count: number, milliseconds: number): number[] {
  const samples = new Float32Array(2 ** 20);
  const time = (length: number): number => {
    const startedAt = performance.now();
    for (let i = 0; i < length; i++) samples[i % samples.length] += 1;
    return performance.now() - startedAt;
  };
  const length = Math.round(
    (samples.length * milliseconds) / median(Array.from({ length: 99 }, () => time(samples.length))),
  );
  return Array.from({ length: count }, () => time(length));
}
