// Stops its parent now and then, with all of its threads, and tells it for how many milliseconds.
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../src/dsp/random.ts";

/** The least and the most, in milliseconds. */
const PAUSE = [10, 80];
const BETWEEN = [500, 3500];

const parent = process.ppid;
const random = new Random();
const draw = ([least, most]: number[]): number => least + (most - least) * random.next();

random.seed(1, 0);
// Ctrl-C must not end this while its parent is stopped.
process.on("SIGINT", () => {});
while (process.connected) {
  const began = performance.now();
  process.kill(parent, "SIGSTOP");
  await sleep(draw(PAUSE));
  process.kill(parent, "SIGCONT");
  process.send?.(performance.now() - began, undefined, undefined, () => {});
  await sleep(draw(BETWEEN));
}
