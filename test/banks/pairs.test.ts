// Banks, together with the mixer's other features.

import { expect, test } from "vitest";
import { maxDifference, peak } from "../support/signals.ts";
import { bankMixer, failureOf, flat } from "./support.ts";

const sounds = { one: "one.wav", two: "two.wav", three: "three.wav" };
const lazy = (file) => ({ file, lazy: true });

test("banks that are ready in the same tick name each other, beside one that fails", async () => {
  const { mixer } = await bankMixer();
  const classes = [{ x: { parent: "nothing" } }, { a: { parent: "b" } }, { b: { parent: "c" } }, { c: {} }];
  const loads = await Promise.allSettled(classes.map((each) => mixer.loadBank({ version: 1, classes: each })));
  expect(loads.map(({ status }) => status)).toEqual(["rejected", "fulfilled", "fulfilled", "fulfilled"]);
});

test("a name from a bank that is still loading is not among another's mistakes", async () => {
  const { open } = await bankMixer({
    "level.json": { stray: 1, classes: { a: { parent: "b" } } },
    "common.json": { sounds, classes: { b: {} } },
  });
  const [error] = await Promise.all([failureOf(open("level.json")), open("common.json")]);
  expect(error.mistakes.map(({ path }) => path)).toEqual(["stray"]);
});

test.each(["__proto__", "constructor", "prototype"])("%s is a name like any other", async (name) => {
  const { mixer, bank, level } = await bankMixer();
  await bank({
    sounds: { [name]: { file: "two.wav", sprites: { [name]: { start: 0 } } } },
    parameters: { [name]: { values: ["other", name] } },
    classes: { [name]: {} },
    mixes: { [name]: { classes: { [name]: { volume: 0.25 } }, fadeIn: 0 } },
    cues: { [name]: { mode: "switch", by: name, sounds: [{ sound: name, value: name, region: name }] } },
  });
  mixer.mix(name).push();
  mixer.play(name, { loop: true, class: name, parameters: { [name]: name } });
  expect(await level()).toBeCloseTo(0.5, 4);
});

test("a cue with a start keeps its choice when that loads, or gets new audio", async () => {
  const { mixer, bank, level, write } = await bankMixer();
  const loaded = await bank({
    sounds: { one: "one.wav", two: lazy("two.wav"), three: lazy("three.wav") },
    cues: { gun: { mode: "sequence", start: "one", sounds: ["two", "three"] } },
  });
  mixer.play("gun");
  expect([await level(), mixer.sound("three").loaded]).toEqual([2, false]);
  write({ "two.wav": flat(5) });
  await loaded.reload();
  expect(await level()).toBe(5);
});

test("a loop of a sound does not turn into a cue that takes its name later", async () => {
  const { mixer, bank, level, write } = await bankMixer();
  const loaded = await bank({ sounds });
  mixer.play("one", { loop: true });
  write({ "one.wav": flat(5), "bank.json": { sounds, cues: { one: { start: "two", sounds: ["three"] } } } });
  await loaded.reload();
  expect(await level()).toBe(5);
});

test("what the game makes in the place of a bank's thing stays the game's", async () => {
  const { mixer, bank, open, path, first } = await bankMixer({ "other.json": {} });
  const loaded = await bank({ sounds, classes: { world: {} } });
  mixer.sound("one").unload();
  mixer.soundClass("world").remove();
  await mixer.load(path("two.wav"), { name: "one" });
  mixer.createSoundClass({ name: "world", volume: 0.25 });
  await open("other.json");
  loaded.unload();
  expect(await first("one", { class: "world" })).toBe(0.5);
});

test("an emitter that outlasts a bank holds no room for its parameters", async () => {
  const { mixer } = await bankMixer();
  const names = Array.from({ length: 2000 }, (_, i) => `p${i}`);
  const hero = mixer.createEmitter();
  const visit = async () => {
    const bank = await mixer.loadBank({ version: 1, parameters: Object.fromEntries(names.map((name) => [name, {}])) });
    for (const name of names) hero.parameters.get(name).set(1);
    bank.unload();
  };
  for (let i = 0; i < 9; i++) await expect(visit()).resolves.toBeUndefined();
});

test("a locale loses one part at a time", async () => {
  const { bank, first } = await bankMixer({ "zh-Hant/a.wav": flat(1), "zh/a.wav": flat(2) });
  await bank({ sounds: { a: "{locale}/a.wav" } }, { locale: "zh-Hant-TW" });
  expect(await first("a")).toBe(1);
});

test("a lazy sound that fails after its bank has gone says nothing", async () => {
  const { mixer, bank, warnings, level } = await bankMixer();
  const loaded = await bank({ sounds: { late: lazy("missing.wav") } });
  const voice = mixer.play("late");
  loaded.unload();
  expect([await level(), await voice.ended, warnings]).toEqual([0, "unloaded", []]);
});

test("a lazy response, and a sprite of a sound with none, are mistakes that say why", async () => {
  const { bank } = await bankMixer();
  const { message } = await failureOf(
    bank({
      sounds: { hall: lazy("one.wav") },
      submixes: { room: { effects: [{ type: "convolution", response: "hall" }] } },
      cues: { hit: { sounds: [{ sound: "hall", region: "tail" }] } },
    }),
  );
  expect(message).toMatch(/response must be a sound that is not lazy.*\n.*region must be a span, for a sound with no/);
});

test("unloading a cue's loop does not play its end", async () => {
  const { mixer, bank, level, render } = await bankMixer();
  await bank({ sounds, cues: { gun: { sounds: ["one"], end: "three" } } });
  const voice = mixer.play("gun");
  await level();
  mixer.sound("one").unload();
  expect(peak((await render(0.1))[0])).toBeLessThanOrEqual(1);
  expect(await voice.ended).toBe("unloaded");
});

test("an item's delay counts in a voice's offset, and a scatter's too", async () => {
  const { mixer, bank, render } = await bankMixer();
  const rain = { mode: "scatter", sounds: ["two"], interval: 0.05 };
  const [late, storm] = ["one", "rain"].map((sound) => ({ sounds: [{ sound, delay: 5 }] }));
  await bank({ sounds, cues: { rain, late, storm } });
  const voice = mixer.play("late");
  mixer.play("storm", { offset: 4.8 });
  expect(peak((await render(0.16))[0])).toBe(0);
  expect(await voice.readOffset()).toBeCloseTo(0.16, 4);
  expect(peak((await render(0.16))[0])).toBe(2);
});

test("a loop that is fading in, or crossfading, goes on doing so through a reload", async () => {
  const heard = [];
  for (const reloads of [false, true]) {
    const { mixer, bank, render, write } = await bankMixer();
    const loaded = await bank({ sounds });
    const before = mixer.play("two", { loop: true });
    mixer.play("one", { loop: true, fade: 0.5 });
    await render(0.064);
    before.crossfadeTo("one", { loop: true, fade: 0.4 });
    await render(0.064);
    write({ "one.wav": flat(1, 2000) });
    if (reloads) await loaded.reload();
    heard.push((await render(0.5))[0]);
  }
  // The old audio holds its level as it gives way, which leaves the sum a little behind for those 50 ms.
  expect(maxDifference(heard[0], heard[1])).toBeLessThan(0.1);
  expect(heard[1].subarray(4800)).toEqual(heard[0].subarray(4800));
});

test("a crossfade to a lazy sound waits for it, and leaves the old voice playing if it fails", async () => {
  const { mixer, bank, level } = await bankMixer();
  await bank({
    sounds: { one: "one.wav", two: lazy("two.wav"), three: lazy("three.wav"), missing: lazy("missing.wav") },
    groups: { music: { limit: 1, rule: "refuse" } },
  });
  const options = { loop: true, group: "music", fade: 0.05 };
  const first = mixer.play("one", options);
  await level();
  const failed = first.crossfadeTo("missing", options);
  expect([await level(), await failed.ended]).toEqual([1, "unloaded"]);
  const second = first.crossfadeTo("two", options);
  expect([await level(), await first.ended]).toEqual([2, "stopped"]);
  second.crossfadeTo("three", options).stop();
  expect([await level(), await second.ended]).toEqual([0, "stopped"]);
});
