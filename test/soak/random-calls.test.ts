// TUTTI_SOAK_RUNS multiplies the number of scenes, and TUTTI_SOAK_SEED chooses other ones.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTask } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { createMixer, createOfflineMixer } from "tutti-audio";
import { afterAll, expect, test } from "vitest";
import { sized } from "../support/requirements.ts";
import { CALLS } from "./calls.ts";
import { plans, runScene } from "./plan.ts";
import { methodsOf } from "./reference.ts";

const RUNS = Number(process.env.TUTTI_SOAK_RUNS ?? sized(1, 20));
const SEED = Number(process.env.TUTTI_SOAK_SEED ?? 1);
const TIMEOUT = 120_000 * Math.max(1, RUNS);

const folder = mkdtempSync(join(tmpdir(), "tutti-soak-"));
afterAll(() => rmSync(folder, { recursive: true }));

const succeeded = new Set<string>();
const closed: WeakRef<object>[] = [];

function soak(create, scenes: number, mostSteps: number, tidy) {
  const property = fc.asyncProperty(plans(mostSteps, tidy), async (plan) => {
    const scene = await runScene(create, plan, folder);
    for (const call of scene.succeeded) succeeded.add(call);
    closed.push(new WeakRef(scene.mixer.core));
  });
  // Shrinking is cut short in time for the failure to be shown.
  const plugins = [fc.interruptAfterTimeLimit(0.8 * TIMEOUT, { failOnInterrupt: true })];
  return fc.assert(property, { seed: SEED, numRuns: Math.ceil(scenes * RUNS), unbiased: true, plugins });
}

test("an offline mixer stays sound under random calls", { timeout: TIMEOUT }, async () => {
  await soak(createOfflineMixer, 25, 500, fc.boolean());
  const all = Object.entries(CALLS).flatMap(([kind, calls]) => Object.keys(calls).map((method) => `${kind}.${method}`));
  const missing = () => all.filter((call) => !succeeded.has(call));
  // Which rare calls those scenes reach is luck, so further ones dwell on the rest.
  for (const plan of fc.sample(plans(500, fc.boolean()), { seed: SEED + 1, numRuns: 40, unbiased: true })) {
    if (missing().length === 0) break;
    for (const call of (await runScene(createOfflineMixer, plan, folder, missing())).succeeded) succeeded.add(call);
  }
  expect(missing()).toEqual([]);
});

test("so does a live one", { timeout: TIMEOUT }, async () => {
  await soak((options) => createMixer({ ...options, output: "silent" }), 5, 300, fc.constant(false));
});

test("nothing holds on to a mixer that is closed", async () => {
  await runScene(createOfflineMixer, { options: {}, theme: 0, before: [], tidy: true, after: [] }, folder);
  setFlagsFromString("--expose-gc");
  const held = () => closed.filter((reference) => reference.deref()).length;
  for (let tries = 0; tries < 10 && held() > 0; tries++) {
    await nextTask();
    runInNewContext("gc")();
  }
  expect(held()).toBe(0);
});

test("every method of a handle in the reference is among the calls", () => {
  const methods = methodsOf("mixer", {
    OfflineMixer: "mixer",
    Lfo: "modulator",
    Follower: "modulator",
    EffectControls: "effect",
    ParameterValue: "parameter",
  });
  const left = methods.filter(
    ([kind, method]) => !/^(audioBuffer|definition|tuttiError)/.test(kind) && !CALLS[kind]?.[method],
  );
  // The first is for browsers, each scene ends with the second, `queue.writer` calls the third, and the others make arguments.
  const expected = [
    "mixer.createInput",
    "mixer.close",
    "queue.transferWriter",
    "clock.beat",
    "clock.bar",
    "clock.nextBeat",
    "clock.nextBar",
  ];
  expect(new Set(left.map((pair) => pair.join(".")))).toEqual(new Set(expected));
});
