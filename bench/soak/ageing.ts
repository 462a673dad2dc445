import { setImmediate as nextTask } from "node:timers/promises";
import { collectGarbage } from "../support/garbage.ts";
import { median } from "../support/race.ts";
import { printGoal } from "../support/report.ts";

/** A mixer with a game that drives it. */
export interface Subject {
  /** Does `count` more of what is being counted, and renders them. */
  work(count: number): Promise<void>;
  /** Prints whether the work was really done. */
  check(): Promise<void>;
  close(): Promise<void>;
}

const TOTAL = 1_000_000;
/** By then V8 has compiled the code, and pools have reached their high-water marks. */
const WARM_UP = 200_000;
const LAP = 2000;
const LAPS = 15;

/** On the heap and beside it, as typed arrays and WebAssembly memory are. */
export async function keptBytes(): Promise<number> {
  // Buffers are freed a little after the collection that finds them dead.
  for (let i = 0; i < 3; i++) {
    collectGarbage();
    await nextTask();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

/** The median, over laps taken in turns, of the first one's time over the second's. */
export async function timeRatio(first: () => unknown, second: () => unknown): Promise<number> {
  const timeOf = async (lap: () => unknown): Promise<number> => {
    const start = performance.now();
    await lap();
    return performance.now() - start;
  };
  const ratios: number[] = [];
  for (let lap = 0; lap < LAPS; lap++) ratios.push((await timeOf(first)) / (await timeOf(second)));
  return median(ratios);
}

/** Takes one mixer through a million of `noun`, and compares it with its younger self and with a new mixer. */
export async function age(noun: string, open: () => Promise<Subject>): Promise<void> {
  const old = await open();
  await old.work(WARM_UP);
  const early = await keptBytes();
  await old.work(TOTAL - WARM_UP);
  const grown = (await keptBytes()) - early;
  const young = await open();
  await young.work(5 * LAP);
  const ratio = await timeRatio(
    () => old.work(LAP),
    () => young.work(LAP),
  );
  await old.check();
  await Promise.all([old.close(), young.close()]);
  const measured = `${(grown / 1024).toFixed(0)} kB on ${(early / 2 ** 20).toFixed(1)} MB`;
  printGoal(`Memory grew by under a byte a ${noun}`, grown < TOTAL - WARM_UP, measured);
  printGoal("Blocks take under 1.2 times as long as on a new mixer", ratio < 1.2, ratio.toFixed(2));
}
