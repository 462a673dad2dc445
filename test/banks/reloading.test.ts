import { renameSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { until } from "../support/deadline.ts";
import { joined, ownMemory, point } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, sine, worstSecondDifference } from "../support/signals.ts";
import { bankMixer, failureOf, flat, wavOf } from "./support.ts";

const sounds = { one: "one.wav", two: "two.wav" };
const withHum = (hum, more = {}) => ({ "bank.json": { sounds, cues: { hum: { sounds: ["one"], ...hum } }, ...more } });

/** Plays the cue `hum` in a loop. `change` saves the bank with other options for it, and reloads. */
async function humming(hum = {}, more = {}, playOptions = {}, mixerOptions = {}) {
  const rig = await bankMixer(withHum(hum, more), mixerOptions);
  const bank = await rig.open();
  const voice = rig.mixer.play("hum", { loop: true, ...playOptions });
  async function change(changed, others = more) {
    rig.write(withHum(changed, others));
    await bank.reload();
  }
  return { ...rig, bank, voice, change };
}

test("with nothing changed, no sample does, though the files have been saved again", async () => {
  const files = { "noise.wav": wavOf(noise(30000), 44100) };
  const contents = {
    sounds: { held: "noise.wav", streamed: { file: "other.wav", stream: true } },
    submixes: { sfx: { effects: [{ type: "reverb" }] } },
    cues: { both: { mode: "layers", sounds: ["held", "streamed"], pitch: [0.5, 2], defaults: { submix: "sfx" } } },
  };
  const heard = [];
  for (const reloads of [false, true]) {
    const { mixer, bank, render, write } = await bankMixer({ ...files, "other.wav": files["noise.wav"] });
    const loaded = await bank(contents);
    mixer.play("both", { loop: true });
    await render(0.1);
    if (reloads) write(files);
    if (reloads) await loaded.reload();
    heard.push((await render(0.2))[0]);
  }
  expect(heard[1]).toEqual(heard[0]);
});

test("handles stay valid, and what the game has set holds until the bank changes that option", async () => {
  const classes = (world) => ({ classes: { world }, parameters: { storm: { max: world.pitch ?? 1 } } });
  const { mixer, change, level } = await humming({ defaults: { class: "world" } }, classes({ volume: 0.5 }));
  const handles = () => [
    mixer.soundClass("world"),
    mixer.cue("hum"),
    mixer.sound("one"),
    mixer.parameters.get("storm"),
  ];
  const before = handles();
  before[0].volume.set(0.25);
  before[3].set(0.7);
  await change({ defaults: { class: "world" } }, classes({ volume: 0.5, pitch: 2 }));
  expect([await level(), before[3].value]).toEqual([expect.closeTo(0.25, 4), 0.7]);
  await change({ defaults: { class: "world" } }, classes({}));
  expect(await level()).toBeCloseTo(1, 4);
  expect(handles().every((handle, i) => handle === before[i])).toBe(true);
});

test("a bank with a mistake changes nothing, not even its audio", async () => {
  const { mixer, change, level, write } = await humming({}, { classes: { world: {} } });
  const memory = await ownMemory(mixer);
  write({ "one.wav": flat(5, 2000) });
  const error = await failureOf(
    change({ volume: 0.5, defaults: { class: "wold" } }, { groups: { few: { limit: 1 } } }),
  );
  expect([error.code, await level(), await ownMemory(mixer)]).toEqual(["bad-bank", 1, memory]);
  expect(mixer.soundClass("world").removed).toBe(false);
  expect(() => mixer.group("few")).toThrow(RangeError);
});

test("a name that the bank has dropped is a mistake in it", async () => {
  const { change } = await humming({ defaults: { class: "world" } }, { classes: { world: {} } });
  await expect(change({ defaults: { class: "world" } }, {})).rejects.toThrow("cues.hum.defaults.class must be");
});

test("new audio is heard in loops, while one-shots play out, and the old is then freed", async () => {
  const { mixer, bank, write, level, voice } = await humming();
  write({ "two.wav": flat(2, 14400) });
  await bank.reload();
  const [memory, shot] = [await ownMemory(mixer), mixer.play("two")];
  await level(0.016);
  write({ "one.wav": flat(10), "two.wav": flat(20, 14400) });
  await bank.reload();
  expect([await level(), await level(), await shot.ended, voice.state]).toEqual([12, 10, "finished", "playing"]);
  expect(await ownMemory(mixer)).toBe(memory);
});

test("a cue or a sound that is taken out ends its loops", async () => {
  const { mixer, bank, write, level, voice } = await humming();
  const direct = mixer.play("two", { loop: true });
  write({ "bank.json": { sounds: { one: "one.wav" } } });
  await bank.reload();
  expect([await level(), await voice.ended, await direct.ended]).toEqual([0, "unloaded", "unloaded"]);
});

test("parents swap, and parts change their kind, with all that names them", async () => {
  const curves = (...points) => [{ by: "p", target: "volume", points }];
  const { mixer, change, level, warnings } = await humming(
    { defaults: { submix: "a", sends: [{ to: "side" }] }, curves: curves([0, 0.5]) },
    { submixes: { a: { parent: "b" }, b: { volume: 0.5 }, side: {} }, parameters: { p: {} } },
  );
  expect(await level()).toBe(0.75);
  await change(
    { defaults: { submix: "a", sends: [{ to: "side" }] }, curves: curves(["x", 0.25]) },
    {
      submixes: { a: {}, b: { parent: "a", volume: 0.5 } },
      buses: { side: { channels: 1 } },
      parameters: { p: { values: ["x"] } },
    },
  );
  expect([await level(), mixer.submix("b").parent.name]).toEqual([0.25, "a"]);
  mixer.play("side");
  expect([await level(), warnings]).toEqual([0.5, []]);
});

describe("a playing loop takes its cue's change", () => {
  const more = { classes: { quiet: { volume: 0.5 } }, submixes: { side: {} }, parameters: { p: { default: 1 } } };
  const curve = (target, value) => ({ by: "p", target, points: [[0, value]] });

  test.each([
    { volume: 0.5 },
    { pitch: 1.5 },
    { mode: "layers", sounds: ["one", "two"] },
    { curves: [curve("volume", 0.25)] },
    { defaults: { class: "quiet", lowpass: 500, pan: 0.5 } },
    { defaults: { sends: [{ to: "side" }], effects: [{ type: "distortion", mix: 0.1 }] } },
    { start: "two" },
  ])("with no click: %j", async (changed) => {
    for (const stream of [false, true]) {
      const files = { "one.wav": wavOf(sine(100, 2)), "two.wav": wavOf(sine(100, 0.1)) };
      const all = { ...more, sounds: { one: { file: "one.wav", stream }, two: "two.wav" } };
      const { mixer, open, write, render } = await bankMixer({ ...files, ...withHum({}, all) }, { channels: 2 });
      const bank = await open();
      mixer.play("hum", { loop: true });
      const [before] = await render(1.203);
      write(withHum(changed, all));
      await bank.reload();
      const [after] = await render(0.2);
      expect(worstSecondDifference(joined(before, after).subarray(4800))).toBeLessThan(CLICK_LIMIT);
      if (!changed.start)
        expect(maxDifference(after, before.subarray(9744, 9744 + after.length))).toBeGreaterThan(0.01);
    }
  });

  test("and keeps its tween, its modulation, its meter and the calls that wait", async () => {
    const heard = [];
    for (const reloads of [false, true]) {
      const { mixer, voice, change, render } = await humming({}, more, { effects: [{ type: "distortion", mix: 0 }] });
      const levels = [];
      const calledOff = new AbortController();
      voice.onEnvelope(([level], time) => time > 0.3 && time < 0.4 && levels.push(level));
      voice.volume.to(0.5, { seconds: 0.5 });
      voice.volume.set(2, { at: 0.55 });
      voice.send("side").volume.to(1, { seconds: 0.4 });
      const { depth } = voice.volume.modulate(mixer.createLfo({ frequency: 3 }), { depth: 0.1 });
      const effect = voice.effects.get("distortion");
      voice.pause({ at: 0.7 });
      voice.resume({ at: 0.8 });
      voice.stop({ at: 0.45, signal: calledOff.signal });
      await render(0.128);
      if (reloads) await change({ mode: "layers", sounds: [0, 1].map(() => ({ sound: "one", volume: 0.5 })) });
      calledOff.abort();
      await render(0.128);
      depth.set(0.2);
      effect.bypassed = true;
      voice.stop({ at: 1 });
      heard.push((await render(0.9))[0]);
      expect([await voice.ended, levels.length > 3, Math.min(...levels) > 0.1]).toEqual(["stopped", true, true]);
    }
    expect(maxDifference(heard[0], heard[1])).toBeLessThan(1e-5);
  });

  test("and keeps its place, its parameters, its pause and its group", async () => {
    const curves = [{ by: "p", target: "volume", points: [0, 1].map((x) => [x, x]) }];
    const groups = { ...more, groups: { solo: { limit: 1, rule: "refuse" } } };
    const { voice, change, level } = await humming({ curves }, groups, { group: "solo" });
    const p = voice.parameters.get("p");
    voice.setPosition(point(0, 0, -2));
    p.set(0.5);
    expect(await level()).toBeCloseTo(0.25, 4);
    voice.pause();
    await change({ curves, sounds: ["two"] });
    expect([await level(), voice.state]).toEqual([0, "paused"]);
    voice.resume();
    expect(await level()).toBeCloseTo(0.5, 4);
    p.set(1);
    expect(await level()).toBeCloseTo(1, 4);
  });

  test("before it has started, and with a crossfade to come", async () => {
    const { mixer, voice, change, level } = await humming({}, {}, { at: 0.2 });
    const next = voice.crossfadeTo("hum", {
      at: mixer.createClock({ tempo: 120 }).beat(1),
      fade: 0.05,
      loop: true,
      volume: 3,
    });
    await level(0.064);
    await change({ sounds: ["two"] });
    expect([await level(0.064), voice.state, await level(), await level(0.4)]).toEqual([0, "scheduled", 2, 6]);
    expect([await voice.ended, next.state]).toEqual(["stopped", "playing"]);
  });

  test("from configure too, within another cue, and for a procedural source", async () => {
    const { mixer, level } = await bankMixer();
    const square = { type: "oscillator", waveform: "square", frequency: 0.1 };
    const inner = mixer.createCue({ sounds: [square] });
    const voice = mixer.play(mixer.createCue({ sounds: [inner] }));
    const { frequency } = voice.source;
    const before = await level();
    inner.configure({ volume: 0.5 });
    expect(await level()).toBeCloseTo(before / 2, 2);
    frequency.set(4);
    expect(await level(0.192)).toBeCloseTo(-before / 2, 2);
  });
});

test("a loop that is given another sound stays on whole frames, however long it has played", async () => {
  const { mixer, open, write, level } = await bankMixer(withHum({}));
  const bank = await open();
  mixer.play("hum", { loop: true });
  write({ "seven.wav": flat(7) });
  for (let round = 0; round < 30; round++) {
    write(withHum({ sounds: [["new", "one"][round % 2]] }, { sounds: { ...sounds, new: "seven.wav" } }));
    await bank.reload();
    expect(await level(0.064)).toBe([7, 1][round % 2]);
  }
});

test("watch hears of the bank, its sounds and a file that comes later, and warns of a mistake", async () => {
  const { mixer, open, write, path, level, warnings } = await bankMixer(withHum({}));
  const bank = await open("bank.json", { watch: true });
  const hears = (value) => until(async () => (await level(0.064)) === value);
  mixer.play("hum", { loop: true });
  write(withHum({ volume: 0.5 }));
  await hears(0.5);
  write({ draft: flat(8) });
  renameSync(path("draft"), path("one.wav"));
  await hears(4);
  write(withHum({ sounds: ["new"] }, { sounds: { new: "more/new.wav" } }));
  await until(() => warnings.length > 0);
  expect([warnings[0].code, await level()]).toEqual(["bad-bank", 4]);
  write({ "more/new.wav": flat(7) });
  await hears(7);
  bank.unload();
});
