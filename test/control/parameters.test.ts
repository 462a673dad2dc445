import { delay, filter } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { clickOf, point, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, decibels, fitTone, frequencyOf, RATE, sine } from "../support/signals.ts";

const curve = (by, target, ...values) => ({ by, target, points: values.map((y, i) => [i / (values.length - 1), y]) });
const rising = (by = "storm", target = "volume") => curve(by, target, 0, 1);
const FLAT = { attenuation: { rolloff: 0, doppler: 0 } };

async function stormy(options = {}, mixerOptions = {}) {
  const rig = await steadyMixer(mixerOptions);
  return { ...rig, storm: rig.mixer.createParameter({ name: "storm", ...options }) };
}

describe("a parameter", () => {
  test("starts at its default, is clamped, and is found by its name", async () => {
    const { mixer, storm, play, level } = await stormy({ default: 0.25 });
    play({ curves: [rising()], volume: 0.5 });
    expect([await level(), [...mixer.parameters]]).toEqual([0.125, [storm]]);
    mixer.parameters.get("storm").set(7);
    expect([await level(), storm.value]).toEqual([0.5, 1]);
  });

  test("takes its glide, also when the game repeats the value on every frame", async () => {
    const { storm, play, level } = await stormy({ glide: 0.8 });
    play({ curves: [rising()] });
    const heard = [];
    for (let frame = 0; frame < 5; frame++) {
      storm.set(1);
      heard.push(await level(0.2));
    }
    for (const [i, wanted] of [0.25, 0.5, 0.75, 1, 1].entries()) expect(heard[i]).toBeCloseTo(wanted, 4);
  });

  test("is scheduled and called off as any other", async () => {
    const { storm, play, level } = await stormy();
    play({ curves: [rising()] });
    storm.to(1, { at: 0.2, seconds: 0.4 });
    storm.set(0.1, { at: 2 });
    expect(await level(0.4)).toBeCloseTo(0.5, 4);
    storm.set(0.75);
    expect([await level(2), storm.value]).toEqual([0.75, 0.75]);
  });

  test("that is set just before a play holds from the first frame, beside other sounds", async () => {
    const { mixer, one, storm, play, render } = await stormy();
    play({ volume: 0.25 });
    await render(0.128);
    storm.set(1);
    mixer.play(one, { curves: [rising()] });
    expect((await render(0.01))[0][0]).toBe(1.25);
  });

  test("can be modulated", async () => {
    const { mixer, storm, play, level } = await stormy({ default: 0.5 });
    play({ curves: [rising()] });
    storm.modulate(mixer.createLfo({ waveform: "square", frequency: 1 }), { depth: 0.25 });
    expect([await level(0.25), await level(0.5)]).toEqual([0.75, 0.25]);
  });

  test("with values goes straight from one to another, and keeps them when they are reordered", async () => {
    const { mixer, play, render, level } = await steadyMixer();
    const surface = mixer.createParameter({ name: "surface", values: ["grass", "metal", "stone"] });
    const points = Object.entries({ stone: 0.5, metal: 8, grass: 0.25 });
    play({ curves: [{ by: surface, target: "volume", points }] });
    expect(await level()).toBe(0.25);
    surface.set("stone");
    expect(Math.max(...(await render(0.16))[0])).toBe(0.5);
    surface.configure({ values: ["stone", "grass"] });
    expect([await level(), surface.value]).toEqual([0.5, "stone"]);
    surface.configure({ values: ["grass"] });
    expect([await level(), surface.value]).toEqual([0.25, "grass"]);
  });

  test("follows a new default until the game has set it, and a new range always", async () => {
    const { storm, play, level } = await stormy();
    play({ curves: [rising()] });
    storm.configure({ default: 0.5 });
    expect(await level()).toBe(0.5);
    storm.set(1);
    storm.configure({ default: 0.25, max: 0.75 });
    expect([await level(), storm.value]).toEqual([0.75, 0.75]);
  });

  test("that is removed leaves its curves where they are, whatever takes its place", async () => {
    const { mixer, storm, play, level } = await stormy({ default: 0.5 });
    play({ curves: [rising()] });
    await level();
    storm.remove();
    mixer.createParameter({ name: "other", default: 1 });
    expect(await level()).toBe(0.5);
  });

  test.each([
    [{ name: "distance" }, /built in/],
    [{ name: "a", min: 1, max: 1 }, /max must be a number above 1/],
    [{ name: "a", default: 2 }, /default must be a number from 0 to 1/],
    [{ name: "a", values: ["x", "x"] }, /different names/],
    [{ name: "a", values: ["x"], glide: 1 }, /glide must be left out/],
    [{ name: "a", values: ["x"], default: "y" }, /default must be one of "x"/],
  ])("%j is refused", async (options, message) => {
    const { mixer } = await testMixer();
    expect(() => mixer.createParameter(options)).toThrow(message);
  });

  test("refuses a value of the wrong kind, and ignores NaN with a warning", async () => {
    const { mixer, storm, warnings } = await stormy();
    const surface = mixer.createParameter({ name: "surface", values: ["grass"] });
    for (const of of [mixer, mixer.createEmitter()]) {
      expect(() => of.parameters.get("surface").set("gras")).toThrow(/"surface" must be one of "grass"/);
      expect(() => of.parameters.get("surface").to(1)).toThrow(/is a choice/);
      expect(() => of.parameters.get("storm").set("high")).toThrow(/must be a number/);
      expect(() => of.parameters.get("strom")).toThrow(/"storm", "surface"/);
      of.parameters.get("storm").set(Number.NaN);
    }
    expect([storm.value, surface.value, warnings.length]).toEqual([0, "grass", 1]);
  });
});

describe("the mixer's, an emitter's and a voice's value", () => {
  test("override each other in that order, also when they are set and reset under playing voices", async () => {
    const { mixer, one, storm, play, level } = await stormy({ max: 8, default: 1 });
    const hero = mixer.createEmitter();
    const options = {
      loop: true,
      curves: [
        {
          by: "storm",
          target: "volume",
          points: [
            [0, 0],
            [8, 8],
          ],
        },
      ],
    };
    play({ ...options, volume: 100 });
    hero.play(one, { ...options, volume: 10 });
    const voice = hero.play(one, options);
    const [ofHero, ofVoice] = [hero, voice].map(({ parameters }) => parameters.get("storm"));
    const heard = [];
    for (const act of [() => storm.set(2), () => ofVoice.set(4), () => ofHero.set(3), ofVoice.reset, ofHero.reset]) {
      act();
      heard.push(Math.round(await level()));
      expect(heard.at(-1)).toBe(100 * storm.value + 10 * ofHero.value + ofVoice.value);
    }
    expect(heard).toEqual([222, 224, 234, 233, 222]);
  });

  test("follow what is outside them until a scheduled call acts, and for good if it is called off", async () => {
    const { mixer, storm, one, level } = await stormy();
    const hero = mixer.createEmitter();
    const ofHero = hero.parameters.get(storm);
    const ofVoice = hero.play(one, { loop: true, curves: [rising()] }).parameters.get(storm);
    const change = new AbortController();
    ofVoice.set(1, { at: 0.45, signal: change.signal });
    storm.configure({ max: 2 });
    const heard = [];
    const acts = [
      () => storm.set(0.25),
      () => ofHero.set(0.5),
      ofHero.reset,
      () => change.abort(),
      () => storm.set(0.75),
    ];
    for (const act of acts) {
      act();
      heard.push([await level(0.1), ofVoice.value]);
    }
    expect(heard).toEqual([
      [0.25, 1],
      [0.5, 1],
      [0.25, 1],
      [0.25, 0.25],
      [0.75, 0.75],
    ]);
    ofVoice.to(0, { at: 0.7, seconds: 0.4 });
    storm.set(0.5);
    expect(await level(0.4)).toBeCloseTo(0.25, 2);
  });

  test("can be given from the start, with no glide, and glide back when reset", async () => {
    const { mixer, one, render, level } = await stormy({ glide: 0.8 });
    const hero = mixer.createEmitter({ parameters: { storm: 0.5 } });
    hero.play(one, { loop: true, curves: [rising()] });
    hero.play(one, { curves: [rising()], parameters: { storm: 1 } });
    expect((await render(0.128))[0][0]).toBe(1.5);
    hero.parameters.get("storm").reset();
    expect(await level(0.4)).toBeCloseTo(0.25, 4);
  });

  test("all follow a new range or list, and can then be set to what was clamped", async () => {
    const { mixer, storm, one, level } = await stormy({ max: 4, glide: 0.05 });
    const way = mixer.createParameter({ name: "way", values: ["a", "b"] });
    const car = mixer.createEmitter({ parameters: { storm: 3, way: "b" } });
    const [ownStorm, ownWay] = [car.parameters.get(storm), car.parameters.get(way)];
    car.play(one, {
      loop: true,
      curves: [
        {
          ...rising(),
          points: [
            [0, 0],
            [8, 8],
          ],
        },
      ],
    });
    storm.set(7);
    storm.configure({ max: 2 });
    way.configure({ values: ["c", "a"] });
    expect([await level(), ownStorm.value, ownWay.value]).toEqual([2, 2, "c"]);
    storm.configure({ max: 8 });
    storm.set(7);
    expect(storm.value).toBe(7);
  });

  test("go on following after a call that throws", async () => {
    const { mixer, storm } = await stormy();
    const own = mixer.createEmitter().parameters.get(storm);
    expect(() => own.to(1, { secs: 1 } as never)).toThrow("secs");
    expect(() => own.set(1, { when: 1 } as never)).toThrow("when");
    storm.set(0.5);
    expect(own.value).toBe(0.5);
  });

  test("are freed with their owners", async () => {
    const { mixer, one, render } = await stormy();
    const rows = () => Array.from({ length: 12 }, (_, table) => mixer.core.link.rowsTaken(table));
    const before = rows();
    const hero = mixer.createEmitter({ parameters: { storm: 1 } });
    const voices = [{}, { loop: true }, { parameters: { storm: 0 } }].map((own) =>
      hero.play(one, { ...own, curves: [rising()] }),
    );
    voices[0].parameters.get("storm").set(0.5);
    await render(0.01);
    hero.remove();
    await render(0.1);
    voices[1].parameters.get("storm").set(0.5);
    expect(rows()).toEqual(before);
  });
});

describe("the built-in parameters", () => {
  const linear = (by) => ({
    by,
    target: "volume",
    points: [
      [0, 0],
      [10, 10],
    ],
  });

  test("distance is from the listener, and speed is that of the emitter", async () => {
    const { mixer, one, level } = await steadyMixer();
    const car = mixer.createEmitter({ position: point(0, 3, 4), velocity: point(0, 0.6, 0.8) });
    car.play(one, { ...FLAT, loop: true, curves: [linear("distance"), linear("speed")] });
    expect(await level()).toBeCloseTo(5, 5);
    mixer.listener.setPosition(point(0, 3, 0));
    car.setVelocity(point(2));
    expect(await level()).toBeCloseTo(8, 5);
  });

  test("age counts from the start, and not during a pause", async () => {
    const { play, level } = await steadyMixer();
    const voice = play({ at: 0.4, curves: [linear("age")] });
    expect(await level(0.8)).toBeCloseTo(0.4, 2);
    voice.pause();
    await level(1);
    voice.resume();
    expect(await level(0.4)).toBeCloseTo(0.8, 2);
  });
});

describe("a curve", () => {
  /** What becomes of a 1 kHz tone when the parameter goes to a half. */
  async function toneThrough(arrange) {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const storm = mixer.createParameter({ name: "storm" });
    mixer.play(await load(sine(1000, 1, { amplitude: 1 })), { loop: true, ...arrange(mixer) });
    await render(0.1);
    storm.set(0.5);
    return (await render(0.3))[0].subarray(4800);
  }
  const sweep = (target) => [curve("storm", target, 10000, 100)];

  test.each([
    ["a voice's low-pass", () => ({ curves: sweep("lowpass") })],
    ["a voice's high-pass", () => ({ curves: sweep("highpass") })],
    ["a voice's effect", () => ({ effects: [filter()], curves: sweep("effects.filter.frequency") })],
    ["a class's low-pass", (mixer) => ({ class: mixer.createSoundClass({ curves: sweep("lowpass") }) })],
    [
      "a submix's effect",
      (mixer) => ({ submix: mixer.createSubmix({ effects: [filter()], curves: sweep("effects.0.frequency") }) }),
    ],
  ])("on %s runs in octaves", async (_, arrange) => {
    expect(decibels(fitTone(await toneThrough(arrange), 1000).amplitude)).toBeCloseTo(-3.01, 1);
  });

  test("on a pitch multiplies the game's own", async () => {
    const heard = await toneThrough(() => ({ pitch: 1.5, curves: [curve("storm", "pitch", 1, 4)] }));
    expect(frequencyOf(heard)).toBeCloseTo(3000, 0);
  });

  test.each([
    [
      "a voice's send",
      (to) => ({ sendsOnly: true, sends: [{ to, volume: 0.5 }], curves: [rising("storm", "sends.wet")] }),
    ],
    ["a class", (_, mixer) => ({ class: mixer.createSoundClass({ volume: 0.5, curves: [rising()] }) })],
    ["a submix", (_, mixer) => ({ submix: mixer.createSubmix({ volume: 0.5, curves: [rising()] }) })],
  ])("on the volume of %s multiplies its own", async (_, arrange) => {
    const { mixer, storm, play, level } = await stormy();
    play(arrange(mixer.createSubmix({ name: "wet" }), mixer));
    expect(await level()).toBe(0);
    storm.set(0.5);
    expect(await level()).toBe(0.25);
  });

  test("that is configured never lets go in between", async () => {
    const { mixer, play, render } = await stormy();
    const quiet = mixer.createSoundClass({ curves: [curve("storm", "volume", 0, 1)] });
    play({ class: quiet });
    await render(0.1);
    quiet.configure({ curves: [curve("storm", "volume", 0.125, 1)] });
    const [heard] = await render(0.1);
    expect([Math.max(...heard), heard.at(-1)]).toEqual([0.125, 0.125]);
    quiet.configure({ curves: undefined });
    expect((await render(0.1))[0].at(-1)).toBe(1);
  });

  test("leaves no click, though it has a step in it, or its value changes hands", async () => {
    const step = {
      by: "storm",
      target: "volume",
      points: [
        [0.5, 1],
        [0.5, 0],
      ],
    };
    const click = await clickOf(({ mixer, tone }) => {
      const storm = mixer.createParameter({ name: "storm" });
      const own = mixer.play(tone, { curves: [step] }).parameters.get(storm);
      return [
        () => storm.set(1),
        () => own.set(0),
        own.reset,
        () => storm.to(0, { seconds: 0.05 }),
        () => storm.remove(),
      ];
    });
    expect(click).toBeLessThan(CLICK_LIMIT);
  });

  test.each([
    [{ by: "strom" }, /curves\[0\].by must be a parameter or a modulator, or one of the names "storm"/],
    [{ target: "volum" }, /target must be one of "volume"/],
    [{ target: "sends.reverb" }, /a send that is in sends/],
    [{ target: "effects.filter.q" }, /which has "delay"/],
    [{ target: "effects.delay.tiem" }, /parameter of delay: one of "time"/],
    [
      {
        points: [
          [1, 0],
          [0, 1],
        ],
      },
      /points\[1\]\[0\] must be 1 or more/,
    ],
    [{ points: [[0, -1]] }, /points\[0\]\[1\] must be a number from 0/],
    [{ points: [] }, /1 to 256 points/],
    [{ by: "surface", points: [["grass", 1]] }, /has none for "stone"/],
  ])("%j is refused", async (change, message) => {
    const { mixer, one, play } = await stormy();
    mixer.createParameter({ name: "surface", values: ["grass", "stone"] });
    const options = { effects: [delay()], curves: [{ ...rising(), ...change }] };
    expect(() => play(options)).toThrow(message);
    expect(() => mixer.createSubmix(options)).toThrow(message);
    expect(() => mixer.createCue({ sounds: [{ sound: one, ...options }] })).toThrow(message);
  });

  test("of a class can't follow a fact of a voice", async () => {
    const { mixer } = await stormy();
    expect(() => mixer.createSoundClass({ curves: [rising("distance")] })).toThrow(/only a voice/);
  });
});

describe("an emitter", () => {
  test("moves all of its voices with one command, and they sound as placed ones do", async () => {
    const [placed, carried] = await Promise.all([steadyMixer({ channels: 2 }), steadyMixer({ channels: 2 })]);
    const attenuation = { shape: { type: "cone", innerDegrees: 10, outerDegrees: 350 } };
    const pose = { position: point(3, 0, -4), velocity: point(9), orientation: point(-1, 0, 1) };
    const hero = carried.mixer.createEmitter(pose);
    const voices = [1, 2, 3].map((pitch) => placed.play({ ...pose, attenuation, pitch }));
    for (const pitch of [1, 2, 3]) hero.play(carried.one, { loop: true, attenuation, pitch });
    expect(await carried.render(0.05)).toEqual(await placed.render(0.05));

    hero.setPosition(point(-2, 1, 0));
    const { commands } = carried.mixer.core.link;
    expect(commands.words[1]).toBe(commands.length);
    hero.setOrientation(point(1));
    for (const voice of voices) {
      voice.setPosition(point(-2, 1, 0));
      voice.setOrientation(point(1));
    }
    expect(await carried.render(0.05)).toEqual(await placed.render(0.05));
  });

  test("takes a crossfade along, and lets no voice have a place of its own", async () => {
    const { mixer, one, level, warnings } = await steadyMixer();
    const hero = mixer.createEmitter({ position: point(2) });
    const next = hero.play(one, { loop: true }).crossfadeTo(one, { loop: true, fade: 0.05 });
    next.setPosition(point(1));
    hero.setPosition(point(4));
    expect([await level(), warnings]).toMatchObject([0.25, [{ message: expect.stringContaining("Move the emitter") }]]);
    expect(() => hero.play(one, { position: point() })).toThrow(/position must be left out/);
    hero.stop({ fade: 0.05 });
    expect([await level(), await next.ended]).toEqual([0, "stopped"]);
  });

  test("that is removed stops its loops, and leaves its one-shots where they were, with its values", async () => {
    const { mixer, load, one, level } = await stormy();
    const hero = mixer.createEmitter({ position: point(2), parameters: { storm: 0.5 } });
    const loop = hero.play(one, { loop: true });
    const cry = hero.play(await load(new Float32Array(RATE).fill(1)), { curves: [rising()] });
    hero.remove();
    mixer.createEmitter({ position: point(8), parameters: { storm: 1 } }).setPosition(point(9));
    hero.setPosition(point(1));
    expect([await level(), await loop.ended, cry.state]).toEqual([0.25, "stopped", "playing"]);
    expect([hero.removed, await hero.play(one).ended]).toEqual([true, "refused"]);
    const own = cry.parameters.get("storm");
    expect(own.value).toBe(0.5);
    own.to(0, { seconds: 0.32 });
    expect(await level()).toBeCloseTo(0.125, 4);
  });

  test("that is stopped and then removed keeps its fades, and its cues' ends", async () => {
    const { mixer, one, load, level } = await stormy();
    const hero = mixer.createEmitter();
    hero.play(mixer.createCue({ sounds: [one], end: await load(new Float32Array(RATE).fill(2)) }));
    await level();
    hero.stop({ fade: 0.32 });
    hero.remove();
    expect(await level(0.16)).toBeCloseTo(0.5 + 2, 3);
  });

  test("places a cue that has a pan by default", async () => {
    const { mixer, one, levels } = await stormy({}, { channels: 2 });
    const cue = mixer.createCue({ sounds: [one], defaults: { pan: -1, loop: true, ...FLAT } });
    const placed = mixer.play(cue, { position: point(5) });
    const wanted = await levels();
    placed.stop();
    mixer.createEmitter({ position: point(5) }).play(cue);
    expect(await levels()).toEqual(wanted);
  });

  test("out of earshot takes no cooldown", async () => {
    const { mixer, one } = await steadyMixer();
    const cue = mixer.createCue({ sounds: [one], cooldown: 1, defaults: { attenuation: { maxDistance: 10 } } });
    const states = [100, 1, 1].map((x) => mixer.createEmitter({ position: point(x) }).play(cue).state);
    expect(states).toEqual(["playing", "playing", "ended"]);
  });
});

describe("a mix", () => {
  const halving = { classes: { master: { volume: 0.5 } }, fadeIn: 0, fadeOut: 0 };

  test("goes as far as its weight", async () => {
    const { mixer, play, level } = await steadyMixer();
    const mix = mixer.createMix({ ...halving, weight: 0.5 });
    play();
    const heard = [await level()];
    for (const act of [
      () => mix.push(),
      () => mix.weight.set(1),
      () => mix.configure({ weight: 0.25 }),
      () => mix.pop(),
    ]) {
      act();
      heard.push(await level());
    }
    expect(heard).toEqual([1, 0.75, 0.5, 0.875, 1]);
  });

  test("with a curve needs no push, and is right from the first frame", async () => {
    const { mixer, storm, play, render, level } = await stormy({ default: 0.5 });
    mixer.createMix({ classes: halving.classes, curves: [rising("storm", "weight")] });
    play();
    expect(new Set((await render(0.128))[0])).toEqual(new Set([0.75]));
    storm.set(0);
    expect(await level()).toBe(1);
  });

  test("reaches a submix's volume, sends and effects, also after those have been replaced", async () => {
    const { mixer, play, level } = await steadyMixer();
    const blocker = (frequency) => filter({ mode: "highpass", frequency, mix: 0 });
    const sfx = mixer.createSubmix({ name: "sfx", effects: [blocker(1000)] });
    mixer.createSubmix({ name: "wet", volume: 8 });
    const submixes = { sfx: { volume: 0.5, sends: { wet: 0.25 }, effects: { filter: { mix: 0.5 } } } };
    const mix = mixer.createMix({ submixes, fadeIn: 0, fadeOut: 0 });
    play({ submix: sfx });
    expect(await level()).toBe(1);
    mix.push();
    expect(await level()).toBeCloseTo(0.75, 5);
    sfx.configure({ effects: [], sends: [] });
    expect(await level()).toBeCloseTo(1.5, 5);
    sfx.configure({ effects: [blocker(2000)] });
    expect(await level()).toBeCloseTo(0.75, 5);
    mix.remove();
    expect(await level()).toBe(1);
    expect(() => mixer.createMix({ submixes: { sfx: { effects: { delay: { time: 1 } } } } })).toThrow(
      /which has "filter"/,
    );
  });

  test("that is configured while it holds never lets go in between", async () => {
    const { mixer, play, render } = await steadyMixer();
    const mix = mixer.createMix({ classes: { master: { volume: 0 } }, fadeIn: 0 });
    play();
    mix.push();
    await render(0.1);
    mix.configure({ classes: { master: { volume: 0.125 } } });
    expect(Math.max(...(await render(0.1))[0])).toBe(0.125);
  });
});

describe("a submix's send", () => {
  test("comes after its volume, with no delay whatever the order in which they were made", async () => {
    const { mixer, play, render, level } = await steadyMixer();
    const wet = mixer.createSubmix({ volume: 4 });
    const group = mixer.createSubmix();
    const sfx = mixer.createSubmix({ parent: group, volume: 0.5, sends: [{ to: wet, volume: 0.5 }] });
    play({ submix: sfx });
    expect((await render(0.128))[0][0]).toBe(1.5);
    sfx.send(wet).volume.set(1);
    expect(await level()).toBe(2.5);
    group.muted = true;
    expect(await level()).toBe(0);
  });

  test("can't close a loop, but can be turned round at once", async () => {
    const { mixer, play, level } = await steadyMixer();
    const a = mixer.createSubmix({ name: "a" });
    const b = mixer.createSubmix({ name: "b", sends: [{ to: a }] });
    expect(() => a.send(b)).toThrow(/does not come back to "a"/);
    expect(() => a.setParent(b)).toThrow(/does not send to it/);
    expect(() => mixer.master.send(a)).toThrow(/does not come back/);
    play({ submix: a });
    play({ submix: b, volume: 4 });
    expect(await level()).toBe(9);
    b.configure({ sends: [] });
    a.configure({ sends: [{ to: b }] });
    expect(await level()).toBe(6);
  });

  test.each(["configure", "the source", "the target"])("is freed by %s with no click", async (way) => {
    const rows = [];
    const click = await clickOf(({ mixer, tone }) => {
      const [dry, wet] = [mixer.createSubmix(), mixer.createSubmix()];
      mixer.play(tone, { submix: dry, volume: 0.5 });
      const free = () =>
        way === "configure" ? dry.configure({ sends: [] }) : (way === "the source" ? dry : wet).remove();
      return [() => dry.send(wet).volume.set(1), free, () => rows.push(mixer.core.link.rowsTaken(1))];
    });
    expect([click < CLICK_LIMIT, rows]).toEqual([true, [0, 0, 0, 0]]);
  });
});
