import { createOfflineMixer } from "tutti-audio";
import type { EffectDescription, EffectFactory } from "tutti-audio/effects";
import * as exported from "tutti-audio/effects";
import { makeInput, makeResponse } from "./effects/convolver.ts";
import { openChromium } from "./support/chromium.ts";
import { type Result, type Runner, race, timed, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { audioOf, channelsOf, meanProduct, RATE } from "./support/signals.ts";

const ROUNDS = 3;
/** A whole number of the input's loops. */
const SECONDS = 20;
const [input, response] = [makeInput(), makeResponse()];

/** For effects that at their defaults would do nothing to this input, and might skip their work. */
const SETTINGS: Record<string, object> = {
  convolution: { response: audioOf(response), mix: 1 },
  eq: { lowDb: 3, lowMidDb: -3, midDb: 3, highMidDb: -3, highDb: 3 },
  gate: { thresholdDb: -3 },
  limiter: { ceilingDb: -15 },
  pitchShifter: { pitch: 1.5 },
  stereoWidth: { width: 1.5 },
};

async function openSubmix(name: string, effects: EffectDescription[]): Promise<Runner> {
  const mixer = await createOfflineMixer({ sampleRate: RATE, limiter: false });
  mixer.on("warning", ({ message }) => printGoal(`${name} runs without a warning`, false, message));
  mixer.play(await mixer.load(audioOf(input)), { loop: true, submix: mixer.createSubmix({ effects }) });
  return { name, lap: () => timed(async () => channelsOf(await mixer.render(SECONDS))), close: () => mixer.close() };
}

/** How well the end of a lap agrees with the direct sum: 1 if exactly. Each engine scales a response in its own way. */
function agreement(output: readonly Float32Array[]): number {
  const correlations = output.map((samples, channel) => {
    const [dry, taps, heard] = [input[channel], response[channel], samples.slice(-64)];
    const first = samples.length - heard.length;
    const sums = heard.map((_, i) =>
      taps.reduce((sum, tap, lag) => sum + tap * dry[(first + i - lag) % dry.length], 0),
    );
    return meanProduct(heard, sums) / Math.sqrt(meanProduct(heard, heard) * meanProduct(sums, sums));
  });
  return Math.min(...correlations);
}

printHeading("effects: each built-in effect on a stereo submix at 48 kHz, in percent of a core.");
const runners = [await openSubmix("no effect", [])];
try {
  for (const [name, value] of Object.entries(exported)) {
    if (Object.hasOwn(value, "definition"))
      runners.push(await openSubmix(name, [(value as EffectFactory)(SETTINGS[name])]));
  }
  const module = new URL("./effects/convolver.ts", import.meta.url);
  const chromium = await unlessMissing("Chromium", () => openChromium(module, SECONDS));
  if (chromium) runners.push(chromium);
  const results = new Map([...(await race(runners, ROUNDS))].map(([{ name }, result]) => [name, result]));
  const resultOf = (name: string): Result => results.get(name) as Result;
  const percent = (nanoseconds: number): number => (nanoseconds * RATE) / 1e7;
  const bare = resultOf("no effect");
  const cost = (name: string): number => percent(resultOf(name).best - bare.best);

  const names = runners.slice(1, chromium ? -1 : undefined).map(({ name }) => name);
  printTable([["Effect", "% of a core"], ...names.map((name) => [name, cost(name).toFixed(2)])]);
  console.log(`The mixer and its voice take ${percent(bare.best).toFixed(2)}% more.\n`);
  const changes = (x: number, i: number): boolean => Math.abs(x - bare.lastOutput[0][i]) > 1e-3;
  const idle = names.filter((name) => !resultOf(name).lastOutput[0].some(changes));
  printGoal("Every effect changed the sound", idle.length === 0, idle.join(", ") || `all ${names.length}`);
  printGoal("The reverb takes under 1% of a core", cost("reverb") < 1, `${cost("reverb").toFixed(2)}%`);
  for (const name of chromium ? ["convolution", chromium.name] : ["convolution"]) {
    const correlation = agreement(resultOf(name).lastOutput);
    printGoal(`${name} gave the direct sum`, correlation > 0.9999, `a correlation of ${correlation.toFixed(6)}`);
  }
  if (chromium) {
    const [ours, theirs] = ["convolution", chromium.name].map((name) => percent(resultOf(name).best));
    const measured = `${ours.toFixed(2)}% against ${theirs.toFixed(2)}%, ${(theirs / ours).toFixed(2)} times its speed`;
    printGoal("A 3 s stereo convolution is as fast as ConvolverNode", ours <= theirs, measured);
  }
} finally {
  for (const runner of runners) await runner.close();
}
