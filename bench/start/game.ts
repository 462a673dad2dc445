// `game.ts OUTPUT [FILE]` starts one mixer, and prints the `Steps`.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { createMixer, type Mixer } from "tutti-audio";
import { cpuSoFar } from "../support/cpu.ts";

/** The milliseconds that it takes to start an empty worker, an empty process, and a mixer until it renders sound. */
export type Steps = Record<"worker" | "process" | "sound", { cpu: number; wall: number }>;

async function measure(work: () => unknown): Promise<Steps["sound"]> {
  const [cpu, began] = [cpuSoFar(), performance.now()];
  await work();
  return { wall: performance.now() - began, cpu: cpuSoFar() - cpu };
}

const [output, file] = process.argv.slice(1);
let mixer: Mixer | undefined;

async function firstSound(): Promise<void> {
  mixer = await createMixer({ output: output as "default" });
  if (mixer.output.name !== output) throw new Error(`The mixer plays to "${mixer.output.name}"`);
  const { master } = mixer;
  const isLoud = (sample: number): boolean => Math.abs(sample) > 0.01;
  const heard = new Promise<void>((resolve) =>
    master.onBuffer((all) => all.getChannelData(0).some(isLoud) && resolve()),
  );
  mixer.play(file ? await mixer.load(file) : { type: "noise" });
  await heard;
}

const empty = new URL('data:text/javascript,import{parentPort}from"node:worker_threads";parentPort.postMessage(0)');
const steps: Steps = {
  worker: await measure(() => once(new Worker(empty, { execArgv: [] }), "message")),
  process: await measure(() => execFileSync(process.execPath, ["--input-type=module", "-e", ""])),
  sound: await measure(firstSound),
};
console.log(JSON.stringify(steps));
await mixer?.close();
