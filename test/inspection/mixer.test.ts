import { delay, filter, reverb } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { bankMixer, flat } from "../banks/support.ts";
import { rowOfRooms } from "../rooms/support.ts";
import { clickOf, joined, point, steadyMixer } from "../support/mixing.ts";
import { scheduleRandomScene } from "../support/random-scene.ts";
import { CLICK_LIMIT, decibels, maxDifference, peak, RATE, sine } from "../support/signals.ts";
import { hissMixer, levelOf } from "./support.ts";

describe.each([
  ["class", "createSoundClass"],
  ["submix", "createSubmix"],
])("solo on a %s", (option, create) => {
  /** The level's bits tell who is heard: 1 for the master's own voice, 2 for `a`, 4 for `child` and 8 for `b`. */
  async function tree() {
    const rig = await steadyMixer();
    const [a, b] = [rig.mixer[create](), rig.mixer[create]()];
    const child = rig.mixer[create]({ parent: a });
    for (const [i, part] of [undefined, a, child, b].entries()) rig.play({ [option]: part, volume: 2 ** i });
    expect(await rig.level()).toBe(15);
    return { ...rig, a, b, child };
  }

  test("leaves only it and those below it, and adds to other solos", async () => {
    const { a, b, child, level } = await tree();
    const levels = [];
    for (const part of [child, a, b, a, child, b]) {
      part.solo = !part.solo;
      levels.push(await level());
    }
    expect(levels).toEqual([4, 6, 14, 12, 8, 15]);
  });

  test("holds for parts that are made or moved, and ends with its removal", async () => {
    const { mixer, a, b, child, play, level } = await tree();
    a.solo = true;
    play({ [option]: mixer[create](), volume: 16 });
    play({ [option]: mixer[create]({ parent: child }), volume: 32 });

    const levels = [await level()];
    for (const act of [() => child.configure({ parent: b }), () => b.configure({ parent: a }), () => a.remove()]) {
      act();
      levels.push(await level());
    }
    expect([levels, a.solo]).toEqual([[38, 2, 46, 63], false]);
  });

  test("does not unmute", async () => {
    const { a, level } = await tree();
    a.solo = a.muted = true;
    expect(await level()).toBe(0);
  });

  test("keeps its own sends and reverberation, and no other's", async () => {
    const heard = async (hasOther: boolean) => {
      const { mixer, play, render } = await hissMixer();
      const [part, echo] = [mixer[create](), mixer.createSubmix({ effects: [delay()] })];
      const options = { position: point(1), sends: [{ to: mixer.reverb }, { to: echo }] };
      rowOfRooms(mixer, 1);
      part.solo = hasOther;
      play({ ...options, [option]: part });
      if (hasOther) for (const other of [undefined, mixer[create]()]) play({ ...options, [option]: other });
      return joined(...(await render(0.3)));
    };
    expect(maxDifference(await heard(true), await heard(false))).toBeLessThan(1e-6);
  });

  test("does not click", async () => {
    const click = await clickOf(({ mixer, tone }) => {
      const other = mixer[create]();
      mixer.play(tone, { sends: [{ to: mixer.createSubmix(), volume: 0.2 }] });
      return [() => (other.solo = true), () => (other.solo = false)];
    });
    expect(click).toBeLessThan(CLICK_LIMIT);
  });

  test("takes only a boolean", async () => {
    const { mixer } = await hissMixer();
    expect(() => (mixer[create]().solo = "yes")).toThrow(/solo must be .* but got "yes"/);
  });
});

test("a submix on solo is heard with what voices send to it", async () => {
  const { mixer, play, level } = await steadyMixer();
  const echo = mixer.createSubmix();
  play({ sends: [{ to: echo, volume: 0.25 }] });
  play({ submix: mixer.createSubmix(), sends: [{ to: echo, volume: 0.5 }] });
  echo.solo = true;
  expect(await level()).toBe(0.75);
});

test("the limiter's reduction is what it takes off the peaks", async () => {
  const { mixer, load, render } = await hissMixer({ channels: 1 });
  const voice = mixer.play(await load(sine(1000, 1)), { loop: true });
  await render(0.1);
  expect(mixer.stats.limiterReductionDb).toBe(0);
  voice.volume.set(8);
  await render(0.3);
  const taken = decibels(4 / peak((await render(0.1))[0]));
  expect(taken).toBeGreaterThan(12);
  expect(mixer.stats.limiterReductionDb).toBeCloseTo(taken, 1);
  expect((await voice.explain()).causes[1]).toMatchObject({ code: "limiter", gainDb: expect.closeTo(-taken, 1) });
  voice.stop();
  await render(3);
  expect(mixer.stats.limiterReductionDb).toBeCloseTo(0, 2);
});

describe("a profile", () => {
  const sum = (costs) => costs.reduce((total, { load }) => total + load, 0);
  const names = (list) => list.map(({ name }) => name).sort();

  test("lists each stage, submix, effect and cue, the dearest first", async () => {
    const { mixer, hiss, play, render } = await hissMixer();
    const submix = mixer.createSubmix({ name: "cave", effects: [reverb()] });
    mixer.createCue({ name: "swarm", sounds: [hiss], defaults: { loop: true, submix, effects: [filter()] } });
    mixer.createCue({ name: "brief", sounds: [hiss] });
    for (let i = 0; i < 5; i++) mixer.play("swarm");
    play();
    await render(0.1);
    const asked = mixer.profile();
    mixer.play("brief");
    await render(1);
    const profile = await asked;
    const { seconds, load, stages, submixes, effects, cues } = profile;
    const loadOf = (list, name) => list.find((each) => each.name === name).load;
    expect(seconds).toBeCloseTo(0.5, 2);
    expect(names(stages)).toEqual(["control", "limiter", "rooms", "spatializer", "submixes", "voices"]);
    expect(names(submixes)).toEqual(expect.arrayContaining(["cave", "master"]));
    expect(effects).toContainEqual({ name: "filter", submix: undefined, load: expect.any(Number) });
    expect(Object.fromEntries(cues.map(({ name, voices }) => [name, voices]))).toEqual({
      swarm: expect.closeTo(5),
      hiss: expect.closeTo(1),
      brief: expect.closeTo(0.5, 1),
    });
    const inCave = effects.find((effect) => effect.submix === "cave");
    expect([inCave.name, inCave.load > 0, inCave.load <= loadOf(submixes, "cave")]).toEqual(["reverb", true, true]);
    expect(sum(stages)).toBeCloseTo(load, 6);
    expect(sum(submixes)).toBeCloseTo(loadOf(stages, "submixes"), 6);
    expect(sum(cues)).toBeCloseTo(loadOf(stages, "voices"), 6);
    for (const list of [stages, submixes, effects, cues])
      expect(list).toEqual(list.toSorted((a, b) => b.load - a.load));
    expect(JSON.parse(JSON.stringify(profile))).toEqual(profile);
  });

  test("has memory by bank and by sound", async () => {
    const { mixer, bank, load } = await bankMixer({ "long.wav": flat(1, RATE) });
    await bank({
      sounds: { long: "long.wav", twin: "long.wav", short: "two.wav", lazy: { file: "three.wav", lazy: true } },
    });
    await load(new Float32Array(10_000));
    await mixer.render(0.05);
    const { bytes, banks, sounds } = (await mixer.profile()).memory;
    const name = expect.stringContaining("bank.json");
    const about = (frames) => expect.closeTo(4 * frames, -3.4);
    expect(banks).toEqual([{ name, bytes: about(RATE + 1000) }]);
    expect(sounds.filter((sound) => sound.bytes > 0)).toMatchObject([
      { name: "long", bank: name, bytes: about(RATE) },
      { name: "twin", bank: name, bytes: about(RATE) },
      { bank: undefined, bytes: about(10_000) },
      { name: "short", bank: name, bytes: about(1000) },
    ]);
    expect(bytes).toBe(mixer.stats.memory);
  });

  test("ends with an offline mixer's renders, and is shared with a call during it", async () => {
    const { mixer, render } = await hissMixer();
    const [first, second] = await Promise.all([mixer.profile(), mixer.profile(), render(0.08)]);
    expect([first.seconds, second]).toEqual([expect.closeTo(0.08, 2), first]);
    expect(await mixer.profile()).toMatchObject({ seconds: 0, load: 0, cues: [] });
  });

  test("rejects wrong options, and a closed mixer", async () => {
    const { mixer } = await hissMixer();
    for (const seconds of [0, 61, Number.NaN, "1"])
      await expect(mixer.profile({ seconds })).rejects.toThrow(/seconds must be/);
    await expect(mixer.profile({ second: 1 })).rejects.toThrow(/second/);
    await mixer.close();
    await expect(mixer.profile()).rejects.toMatchObject({ code: "closed" });
  });
});

test.each(["panning", "binaural"])("explaining and profiling change no sample, with %s", async (spatializer) => {
  const heard = async (isInspected: boolean) => {
    const rig = await hissMixer({ maxVoices: 8, seed: 1 });
    const { mixer } = rig;
    await mixer.setSpatializer(spatializer);
    rowOfRooms(mixer, 2);
    mixer.listener.setPosition(point(4, 0, 2));
    mixer.createZone({ position: point(), radius: 2, muffle: true });
    await scheduleRandomScene(rig, 3);
    const parts = [];
    for (let i = 0; i < 12; i++) {
      const profile = isInspected && i % 2 === 0 && mixer.profile();
      parts.push(...(await rig.render(0.048)));
      await profile;
      for (const { voice } of isInspected ? (await mixer.inspect()).voices : []) {
        const { levelDb, causes } = await voice.explain();
        expect([levelDb, ...causes.map(({ gainDb }) => gainDb)].filter((db) => !(db < Infinity))).toEqual([]);
      }
    }
    return joined(...parts);
  };
  const plain = await heard(false);
  expect(levelOf([plain])).toBeGreaterThan(-60);
  expect(maxDifference(await heard(true), plain)).toBe(0);
});
