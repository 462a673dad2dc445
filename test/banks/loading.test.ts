import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineEffect } from "tutti-audio/effects";
import { describe, expect, onTestFinished, test } from "vitest";
import { until } from "../support/deadline.ts";
import { serveFiles } from "../support/file-server.ts";
import { ownMemory, point } from "../support/mixing.ts";
import { peak } from "../support/signals.ts";
import { bankMixer, failureOf, flat, wavOf } from "./support.ts";

const json = (bank) => Buffer.from(JSON.stringify({ version: 1, ...bank }));

async function useServer(files, options = {}) {
  const requests = [];
  const gate = async (request) => {
    requests.push(`${request.method} ${request.url}`);
    return (await options.gate?.(request)) ?? true;
  };
  const server = await serveFiles(files, { gate });
  onTestFinished(server.close);
  return { ...server, requests };
}

test("a bank of version 1 opens, with every section", async () => {
  const path = fileURLToPath(new URL("../fixtures/version-1.bank.json", import.meta.url));
  const long = wavOf(new Float32Array(48000).fill(0.25));
  const pack = Buffer.concat([flat(1), flat(2)]);
  const files = { "all.json": readFileSync(path, "utf8"), "long.wav": long, "lines/en/hello.wav": flat(3), pack };
  const { mixer, open, first, level, warnings } = await bankMixer(files);
  await open("all.json", { locale: "de" });
  // Before the step, which rings on outdoors.
  expect([await first("hello"), await first("blip")]).toEqual([3, 0.25]);
  await level();
  const hero = mixer.createEmitter({ position: point(0, 0, -4) });
  hero.parameters.get("surface").set("stone");
  hero.play("step");
  expect(await level(0.016)).toBeCloseTo(2 * 0.5 * 0.5 * 0.5, 4);

  mixer.mix("underwater").push();
  for (const name of ["wind", "birds", "engine", "gun"]) mixer.play(name);
  const music = mixer.playMusic("theme");
  expect(await level(1)).not.toBe(0);
  expect(music.position).toEqual({ segment: "calm", beat: expect.closeTo(1.5, 2) });
  expect([mixer.bus("radio").channels, mixer.modulator("wobble").frequency.value, warnings]).toEqual([1, 2, []]);
});

test("things may name those that come later in the file, and a submix may listen to its own child", async () => {
  const { bank, first } = await bankMixer();
  await bank({
    cues: { a: { sounds: ["z"], defaults: { class: "a" } }, z: { sounds: ["one"], volume: 0.5 } },
    classes: { a: { parent: "z", submix: "a" }, z: { volume: 0.5 } },
    submixes: { a: { parent: "z" }, z: { volume: 0.5, effects: [{ type: "gate", sidechain: "a", mix: 0 }] } },
    sounds: { one: "one.wav" },
  });
  expect(await first("a")).toBe(0.125);
});

test("where a cue and a sound share a name, play takes the cue and an item the sound", async () => {
  const { mixer, bank, first } = await bankMixer();
  const cues = { shot: { sounds: ["shot"], volume: 0.5, cooldown: 0.01 }, burst: { sounds: ["shot"] } };
  await bank({ sounds: { shot: "two.wav" }, cues });
  expect([await first("shot"), await first("burst"), await first(mixer.sound("shot"))]).toEqual([1, 2, 2]);
});

test("a sound that code loads with a name is found by it, until it is unloaded", async () => {
  const { mixer, path, first, bank } = await bankMixer();
  const sound = await mixer.load(path("two.wav"), { name: "mine" });
  await (await mixer.load(path("one.wav"), { name: "mine" })).unload();
  await bank({ cues: { half: { sounds: ["mine"], volume: 0.5 } } });
  expect([await first("mine"), await first("half")]).toEqual([2, 1]);
  sound.unload();
  expect(() => mixer.play("mine")).toThrow(RangeError);
});

test("a bank changes the mixer's own parts, and gives them back as they were", async () => {
  const { mixer, bank, path, first } = await bankMixer();
  const one = await mixer.load(path("one.wav"));
  const submixes = { master: { volume: 0.5 }, reverb: { effects: [{ type: "delay" }] } };
  const loaded = await bank({ submixes, classes: { master: { volume: 0.5 } } });
  expect([await first(one), mixer.reverb.effects.get(0).type]).toEqual([0.25, "delay"]);
  loaded.unload();
  await mixer.render(0.128);
  expect([await first(one), mixer.reverb.effects.get(0).type]).toEqual([1, "reverb"]);
});

test("a curve follows a modulator, and an effect takes a sound by its name", async () => {
  const { mixer, bank, render, write, level } = await bankMixer({ "response.wav": wavOf(Float32Array.of(0.5)) });
  const points = [
    [-1, 0.25],
    [1, 0.75],
  ];
  const loaded = await bank({
    sounds: { one: "one.wav", response: "response.wav" },
    modulators: { wobble: { waveform: "square", frequency: 1 } },
    submixes: { room: { effects: [{ type: "convolution", response: "response", normalize: false, mix: 1 }] } },
    cues: { hum: { sounds: ["one"], curves: [{ by: "wobble", target: "volume", points }] } },
  });
  const voice = mixer.play("hum", { loop: true });
  const [heard] = await render(1);
  expect([heard[12000], heard[36000]]).toEqual([0.75, 0.25]);
  voice.stop();
  mixer.play("one", { loop: true, submix: "room" });
  expect(await level()).toBeCloseTo(0.5, 4);
  write({ "response.wav": wavOf(Float32Array.of(0.25)) });
  await loaded.reload();
  expect(await level(0.3)).toBeCloseTo(0.25, 4);
});

test("a loop's own convolution takes a new response", async () => {
  const { mixer, bank, write, level } = await bankMixer({ "response.wav": wavOf(Float32Array.of(0.5)) });
  const effects = [{ type: "convolution", response: "response", normalize: false }];
  const cues = { hum: { sounds: ["one"], defaults: { loop: true, effects } } };
  const loaded = await bank({ sounds: { one: "one.wav", response: "response.wav" }, cues });
  mixer.play("hum");
  expect(await level()).toBeCloseTo(0.5, 4);
  write({ "response.wav": wavOf(Float32Array.of(0.25)) });
  await loaded.reload();
  expect(await level(0.3)).toBeCloseTo(0.25, 4);
});

test("a reload that the mixer has no room for keeps what it would have dropped", async () => {
  const { mixer, bank, write } = await bankMixer();
  const loaded = await bank({ classes: { world: {} } });
  const world = mixer.soundClass("world");
  for (let i = 0; i < 250; i++) mixer.createSubmix();
  write({ "bank.json": { submixes: { a: {}, b: {}, c: {}, d: {} } } });
  await expect(loaded.reload()).rejects.toMatchObject({ code: "limit-exceeded" });
  expect(world.removed).toBe(false);
});

test("JSON can be given as an object", async () => {
  const { mixer, path, first } = await bankMixer();
  await mixer.loadBank({ version: 1, sounds: { two: path("two.wav") } });
  expect(await first("two")).toBe(2);
  await expect(mixer.loadBank(7)).rejects.toThrow("source must be the path or URL of a bank");
});

describe("from a server", () => {
  test("files come side by side and once each, with progress in bytes", async () => {
    const files = { "a.wav": flat(1, 30000), "b.wav": flat(2, 5000), "long.wav": flat(3, 9000) };
    const sounds = { a: "a.wav", again: "a.wav", b: "b.wav", later: { file: "long.wav", lazy: true } };
    const waiting = new Set();
    // Neither is answered until both have been asked for.
    const gate = ({ method, url }) =>
      method === "GET" && url.endsWith(".wav") ? until(() => waiting.add(url).size === 2) : true;
    const { url, requests } = await useServer({ ...files, "bank.json": json({ sounds }) }, { gate });
    const { mixer, first } = await bankMixer();
    const progress = [];
    await mixer.loadBank(`${url}bank.json`, { onProgress: (each) => progress.push(each) });
    const total = files["a.wav"].length + files["b.wav"].length;
    expect(progress.at(-1)).toEqual({ loaded: total, total });
    expect(progress.map(({ loaded }) => loaded)).toEqual(progress.map(({ loaded }) => loaded).sort((a, b) => a - b));
    expect(progress.every((each) => each.total === total)).toBe(true);
    expect(requests.filter((request) => request.startsWith("GET")).sort()).toEqual([
      "GET /a.wav",
      "GET /b.wav",
      "GET /bank.json",
    ]);
    expect(await first("b")).toBe(2);
  });

  test("an abort leaves nothing", async () => {
    const controller = new AbortController();
    const { mixer } = await bankMixer();
    const memory = await ownMemory(mixer);
    const gate = async ({ url }) => {
      if (url !== "/b.wav") return;
      await until(async () => (await ownMemory(mixer)) > memory);
      controller.abort();
    };
    const bank = json({ sounds: { a: "a.wav", b: "b.wav" }, classes: { world: {} } });
    const { url } = await useServer({ "a.wav": flat(1), "b.wav": flat(2), "bank.json": bank }, { gate });
    const error = await failureOf(mixer.loadBank(`${url}bank.json`, { signal: controller.signal }));
    expect([error.code, await ownMemory(mixer)]).toEqual(["aborted", memory]);
    expect(() => mixer.soundClass("world")).toThrow(RangeError);
  });

  test("a bank can't name a file of this machine", async () => {
    const { mixer, path } = await bankMixer();
    const sounds = { a: path("one.wav"), b: `file://${path("one.wav")}` };
    const { url } = await useServer({ "bank.json": json({ sounds }) });
    const { mistakes } = await failureOf(mixer.loadBank(`${url}bank.json`));
    expect(mistakes.map(({ path }) => path)).toEqual(["sounds.a.file", "sounds.b.file"]);
  });

  test("a second bank shares a file, which stays until both have gone", async () => {
    const banks = { "a.json": json({ sounds: { a: "x.wav" } }), "b.json": json({ sounds: { b: "x.wav" } }) };
    const { url, requests } = await useServer({ "x.wav": flat(2, 3000), ...banks });
    const { mixer, first } = await bankMixer();
    const memory = await ownMemory(mixer);
    const [a, b] = [await mixer.loadBank(`${url}a.json`), await mixer.loadBank(`${url}b.json`)];
    expect([requests, (await ownMemory(mixer)) - memory]).toEqual([
      ["GET /a.json", "GET /x.wav", "GET /b.json"],
      12000,
    ]);
    a.unload();
    expect(await first("b")).toBe(2);
    b.unload();
    expect(await ownMemory(mixer)).toBe(memory);
  });
});

describe("several banks", () => {
  const common = { sounds: { two: "two.wav", spare: "three.wav" }, classes: { world: { volume: 0.5 } } };
  const level = { cues: { step: { sounds: ["two"], defaults: { class: "world" } } } };

  test("what one names stays when its own is unloaded, and goes with the last that names it", async () => {
    const { mixer, open, first } = await bankMixer({ "common.json": common, "level.json": level });
    const memory = await ownMemory(mixer);
    const banks = [await open("common.json"), await open("level.json")];
    const world = mixer.soundClass("world");
    banks[0].unload();
    expect(await first("step")).toBe(1);
    expect(() => mixer.sound("spare")).toThrow(RangeError);
    const again = await open("common.json");
    expect([mixer.soundClass("world") === world, await first("spare")]).toEqual([true, 3]);
    again.unload();
    banks[1].unload();
    expect([world.removed, await ownMemory(mixer)]).toEqual([true, memory]);
  });

  test("those that load side by side name each other in any order", async () => {
    const a = { sounds: { one: "one.wav" }, cues: { x: { sounds: ["big"] } } };
    const b = { sounds: { big: "big.wav" }, cues: { y: { sounds: ["one"] } } };
    const files = { "a.json": a, "b.json": b, "big.wav": flat(2, 2000), "common.json": common, "level.json": level };
    const { open, first } = await bankMixer(files);
    await Promise.all(["level.json", "a.json", "b.json", "common.json"].map((name) => open(name)));
    expect([await first("x"), await first("y"), await first("step")]).toEqual([2, 1, 1]);
  });

  test("a name that is taken is an error that names both", async () => {
    const other = { classes: { world: {} }, buses: { mine: {} } };
    const { mixer, open, path } = await bankMixer({ "common.json": common, "other.json": other });
    mixer.createSubmix({ name: "mine" });
    await open("common.json");
    const { code, message } = await failureOf(open("other.json"));
    expect([code, ...message.split("\n").slice(1)]).toEqual([
      "bad-bank",
      `${path("other.json")}: buses.mine: the name is taken by a submix of the game's code`,
      `${path("other.json")}: classes.world: the name is taken by classes.world in ${path("common.json")}`,
    ]);
  });

  test("a change that would break another bank is refused, and names that one", async () => {
    const surfaces = (...values) => ({ "a.json": { parameters: { surface: { values } } } });
    const step = { mode: "switch", by: "surface", sounds: [{ sound: "one", value: "mud" }] };
    const files = { ...surfaces("grass", "mud"), "b.json": { sounds: { one: "one.wav" }, cues: { step } } };
    const { open, write, path } = await bankMixer(files);
    const a = await open("a.json");
    await open("b.json");
    write(surfaces("grass"));
    const { mistakes } = await failureOf(a.reload());
    expect(mistakes).toMatchObject([{ file: path("b.json"), path: "cues.step.sounds[0].value" }]);
  });
});

test("unloading ends its voices, procedural ones too, and leaves memory level", async () => {
  const { mixer, bank, open, level } = await bankMixer();
  const cues = { hum: { sounds: [{ type: "oscillator" }] }, loop: { sounds: ["one"], defaults: { loop: true } } };
  const loaded = await bank({ sounds: { one: "one.wav" }, cues, submixes: { sfx: {} }, classes: { world: {} } });
  const voices = ["hum", "loop", "one"].map((name) => mixer.play(name));
  await mixer.render(0.008);
  loaded.unload();
  expect([await level(), ...(await Promise.all(voices.map(({ ended }) => ended)))]).toEqual([
    0,
    ...Array(3).fill("unloaded"),
  ]);
  await expect(loaded.reload()).rejects.toMatchObject({ code: "aborted" });
  const memory = await ownMemory(mixer);
  // More than there are submixes or classes.
  for (let i = 0; i < 260; i++) {
    (await open()).unload();
    await mixer.render(0.008);
  }
  expect(await ownMemory(mixer)).toBeLessThanOrEqual(memory);
});

describe("the effects of a bank's submixes", () => {
  const areas = (effect) => ({
    submixes: Object.fromEntries(Array.from({ length: 16 }, (_, i) => [`area${i}`, { effects: [effect] }])),
  });

  test("are all made by the time that it has loaded", async () => {
    const { mixer, bank, render } = await bankMixer();
    const before = await ownMemory(mixer);
    await bank(areas({ type: "reverb" }));
    const loaded = mixer.stats.memory;
    await render(0.2);
    // At the least, each has two seconds of lines.
    expect(loaded - before).toBeGreaterThan(16 * 2 * 4 * mixer.sampleRate);
    expect(mixer.stats.memory).toBe(loaded);
  });

  test("go with the rest if it is aborted while they are being made", async () => {
    const controller = new AbortController();
    const create = () => {
      controller.abort();
      return { process() {}, reset() {} };
    };
    const { mixer, bank } = await bankMixer();
    await mixer.addModule(defineEffect({ name: "aborting", create }));
    const error = await failureOf(bank(areas({ type: "aborting" }), { signal: controller.signal }));
    expect(error.code).toBe("aborted");
    expect(() => mixer.submix("area0")).toThrow(RangeError);
  });
});

describe("a lazy sound", () => {
  const lazy = (file, more = {}) => ({ file, lazy: true, ...more });

  test("is not held until it is played, and its voice keeps what was done to it meanwhile", async () => {
    const ramp = Float32Array.from({ length: 4800 }, (_, i) => i / 4800);
    const { mixer, bank, render } = await bankMixer({ "ramp.wav": wavOf(ramp) });
    const memory = await ownMemory(mixer);
    await bank({ sounds: { ramp: lazy("ramp.wav", { sprites: { tail: { start: 0.05 } } }) } });
    const sound = mixer.sound("ramp");
    expect([await ownMemory(mixer), sound.loaded]).toEqual([memory, false]);
    const voice = mixer.play("ramp", { region: "tail" });
    voice.volume.set(0.5);
    const [heard] = await render(0.1);
    expect(heard.subarray(0, 2400)).toEqual(ramp.subarray(2400).map((x) => x / 2));
    expect([await voice.ended, sound.loaded, sound.duration]).toEqual(["finished", true, 0.1]);
  });

  test("loads only where a cue has drawn it, and its layers wait for each other", async () => {
    const { mixer, bank, first } = await bankMixer();
    await bank({
      sounds: { one: lazy("one.wav"), two: lazy("two.wav"), three: lazy("three.wav") },
      cues: { next: { mode: "sequence", sounds: ["one", "two"] }, all: { mode: "layers", sounds: ["next", "three"] } },
    });
    expect([await first("all"), mixer.sound("two").loaded, await first("all")]).toEqual([4, false, 5]);
  });

  test("takes its turn in a start, a scatter, a blend and a scheduled play", async () => {
    const cues = {
      gun: { start: "one", sounds: ["two"] },
      rain: { mode: "scatter", sounds: ["three"], interval: 0.1 },
      motor: { mode: "blend", sounds: [1, 2].map((value) => ({ sound: value === 1 ? "one" : "two", value })) },
    };
    const heard = [];
    for (const isLazy of [false, true]) {
      const { mixer, bank, render } = await bankMixer();
      const sounds = Object.fromEntries(
        ["one", "two", "three"].map((name) => [name, { file: `${name}.wav`, lazy: isLazy }]),
      );
      await bank({ sounds, cues });
      mixer.play("gun").stop({ at: 0.1 });
      mixer.play("motor", { loop: true, at: 0.2 }).parameter.set(2);
      heard.push((await render(0.3))[0]);
      mixer.masterClass.stop();
      await render(0.1);
      const { mixer: other, bank: load, render: hear } = await bankMixer();
      await load({ sounds, cues });
      other.play("rain");
      expect(peak((await hear(0.3))[0])).toBe(3);
    }
    expect(heard[1]).toEqual(heard[0]);
    expect([0, 1000, 9000, 12000].map((frame) => heard[0][frame])).toEqual([1, 2, 0, 2]);
  });

  test("that loads during a reload stays loaded", async () => {
    const files = {
      "bank.json": json({ sounds: { a: "a.wav", b: lazy("b.wav") } }),
      "a.wav": flat(1),
      "b.wav": flat(2),
    };
    const { mixer, first } = await bankMixer();
    let bank = null;
    const { url } = await useServer(files, {
      gate: ({ url }) => (bank && url === "/a.wav" ? mixer.sound("b").load() : true),
    });
    bank = await mixer.loadBank(`${url}bank.json`);
    await bank.reload();
    expect([mixer.sound("b").loaded, await first("b")]).toEqual([true, 2]);
  });

  test("that fails ends its voices with a warning, and is tried again", async () => {
    const { mixer, bank, level, warnings, write, first } = await bankMixer();
    await bank({ sounds: { late: lazy("late.wav") } });
    const voice = mixer.play("late");
    expect([await level(), await voice.ended, warnings.map(({ code }) => code)]).toEqual([
      0,
      "unloaded",
      ["not-found"],
    ]);
    write({ "late.wav": flat(2) });
    await mixer.sound("late").load();
    expect(await first("late")).toBe(2);
  });
});

test("the locale is switched while a line plays to its end, with a fallback for each file", async () => {
  const lines = { "en/a.wav": flat(1, 9600), "en/b.wav": flat(2), "pt/a.wav": flat(3), "pt-BR/b.wav": flat(4) };
  const { mixer, bank, first, level, warnings } = await bankMixer(lines);
  const sounds = { a: "{locale}/a.wav", b: { file: "{locale}/b.wav", lazy: true } };
  await expect(bank({ sounds })).rejects.toThrow("sounds.a.file has {locale}, so give loadBank a locale");
  const loaded = await bank({ sounds, fallbackLocale: "en" }, { locale: "de" });
  expect(await first("b")).toBe(2);
  const line = mixer.play("a");
  await level(0.032);
  await loaded.setLocale("pt-BR");
  expect([loaded.locale, await level(0.128), await level(), await line.ended]).toEqual(["pt-BR", 1, 0, "finished"]);
  expect([await first("a"), await first("b"), warnings]).toEqual([3, 4, []]);
  await expect(loaded.setLocale("../en")).rejects.toThrow("locale must be a locale");
});

test("a memory budget drops a bank's sound, and finds it again in its pack", async () => {
  const [a, b] = [flat(1), flat(2)];
  const { bank, first } = await bankMixer({ pack: Buffer.concat([a, b]) }, { memoryBudget: 4000 });
  const part = (start, end) => ({ file: "pack", bytes: [start, end] });
  await bank({ sounds: { a: part(0, a.length), b: part(a.length, a.length + b.length) } });
  expect([await first("a"), await first("b"), await first("a"), await first("b")]).toEqual([1, 2, 1, 2]);
});
