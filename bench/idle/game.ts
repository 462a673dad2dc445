// `game.ts OUTPUT [metered]` lets a mixer fall silent, and prints the share of a core that it then takes.
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer } from "tutti-audio";
import { cpuSoFar } from "../support/cpu.ts";

/** The reverb dies away meanwhile, and V8 compiles and then compacts its heaps. */
const SETTLING_SECONDS = 12;
const SECONDS = 8;

const [output, metered] = process.argv.slice(1);
const mixer = await createMixer({ output: output as "default" });
if (mixer.output.name !== output) throw new Error(`The mixer plays to "${mixer.output.name}"`);
if (metered) mixer.master.onEnvelope(() => {});
mixer.play({ type: "noise" }, { sends: [{ to: mixer.reverb }] }).stop({ at: mixer.time + 0.1 });
await sleep(1000 * SETTLING_SECONDS);
const [time, cpu] = [mixer.time, cpuSoFar()];
await sleep(1000 * SECONDS);
console.log((cpuSoFar() - cpu) / 1000 / SECONDS);
if (Math.abs(mixer.time - time - SECONDS) > 0.02 * SECONDS) throw new Error("The idle mixer did not keep time");
await mixer.close();
