import { encodeWav } from "tutti-audio";
import { delay, filter } from "tutti-audio/effects";
import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { audioOf, clickOf, joined, point, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, decibels, fitTone, peak, RATE, sine } from "../support/signals.ts";

/** Its sounds are flat, so that the output tells which of them play. */
async function flatSounds(options = {}) {
  const rig = await steadyMixer(options);
  const flat = (value, frames = 1000) => rig.load(new Float32Array(frames).fill(value));
  const surface = rig.mixer.createParameter({ name: "surface", values: ["grass", "mud", "stone"] });
  return { ...rig, flat, surface };
}

/** Each stretch of one value, as the value and its length. */
function runsOf(samples: Float32Array) {
  const runs = [];
  for (const sample of samples) {
    if (runs.at(-1)?.[0] === sample) runs.at(-1)[1]++;
    else runs.push([sample, 1]);
  }
  return runs;
}

const onsetsOf = (samples: Float32Array) => [...samples.keys()].filter((i) => samples[i] !== 0 && !samples[i - 1]);

describe("a switch", () => {
  test("plays the one-shot for the value of its voice, its emitter or the mixer", async () => {
    const { mixer, flat, surface, render } = await flatSounds();
    const sounds = [
      { sound: await flat(1), value: "grass" },
      { sound: await flat(2), value: "stone" },
    ];
    const step = mixer.createCue({ mode: "switch", by: "surface", sounds });
    const hero = mixer.createEmitter();
    const first = async () => (await render(0.128))[0][0];
    hero.play(step);
    expect(await first()).toBe(1);
    hero.parameters.get("surface").set("stone");
    hero.play(step);
    hero.play(step, { parameters: { surface: "grass" } });
    // What has begun does not change.
    hero.parameters.get("surface").set("grass");
    expect(runsOf((await render(0.128))[0])[0]).toEqual([3, 1000]);
    surface.set("mud");
    expect(await mixer.play(step).ended).toBe("refused");
    step.configure({ sounds: [...sounds, await flat(4)] });
    mixer.play(step);
    expect(await first()).toBe(4);
  });

  test("crossfades a loop with constant power, on time with the game away, and renders only what is heard", async () => {
    const { mixer, flat, surface, level } = await flatSounds();
    const sounds = [
      { sound: await flat(1), value: "grass" },
      await flat(100),
      { sound: await flat(3), value: "stone" },
    ];
    mixer.play(mixer.createCue({ mode: "switch", by: surface, sounds, fade: 0.8 }), { loop: true });
    surface.set("stone", { at: 0.4 });
    surface.set("mud", { at: 2 });
    expect([await level(0.4), mixer.stats.voices]).toEqual([1, 1]);
    expect(await level(0.4)).toBeCloseTo(4 * Math.SQRT1_2, 4);
    expect([await level(0.8), mixer.stats.voices]).toEqual([3, 1]);
    expect(await level(1.6)).toBe(100);
  });

  test("by a number goes by ranges, and by a built-in one too", async () => {
    const { mixer, flat, level, render } = await flatSounds();
    const health = mixer.createParameter({ name: "health", max: 100 });
    const sounds = [
      { sound: await flat(1), value: 20 },
      { sound: await flat(2), value: 50 },
    ];
    const cue = mixer.createCue({ mode: "switch", by: "health", sounds, fade: 0 });
    const voice = mixer.play(cue, { loop: true });
    const heard = [];
    for (const value of [19, 20, 49.9, 100]) {
      health.set(value);
      heard.push(await level());
    }
    expect(heard).toEqual([0, 1, 1, 2]);
    voice.stop();
    await level();
    cue.configure({ by: "distance" });
    mixer.play(cue, { position: point(60), attenuation: { rolloff: 0 } });
    expect((await render(0.01))[0][0]).toBe(2);
  });

  test("gives a one-shot the sound for the value as it starts, though that is on its way or waits", async () => {
    const { mixer, flat, surface, render } = await flatSounds();
    const [short, long] = [await flat(1), await flat(2, RATE)];
    const switchBy = (by, a, b) =>
      mixer.createCue({
        mode: "switch",
        by,
        sounds: [
          { sound: short, value: a },
          { sound: long, value: b },
        ],
      });
    mixer.createParameter({ name: "storm" }).to(1, { seconds: 0.4 });
    await render(0.192);
    const early = mixer.play(switchBy("storm", 0, 0.5));
    expect([runsOf((await render(0.128))[0])[0], early.state]).toEqual([[1, 1000], "ended"]);
    surface.set("stone", { at: 0.35 });
    mixer.play(switchBy(surface, "grass", "stone"), { at: 0.4 });
    expect(runsOf((await render(1.2))[0])[1]).toEqual([2, RATE]);
  });

  test("by distance keeps a one-shot's sound as it moves, and is right for each place of a scatter", async () => {
    const { mixer, flat, render } = await flatSounds();
    const sounds = [
      { sound: await flat(1, 4000), value: 0 },
      { sound: await flat(2, 4000), value: 10 },
    ];
    const shot = mixer.createCue({ mode: "switch", by: "distance", sounds });
    const attenuation = { rolloff: 0 };
    const voice = mixer.play(shot, { position: point(1), attenuation });
    await render(0.008);
    voice.setPosition(point(20));
    expect(runsOf((await render(0.1))[0])[0]).toEqual([1, 4000 - 0.008 * RATE]);
    const battle = mixer.createCue({ mode: "scatter", sounds: [shot], interval: 0.2, distance: [1, 20] });
    mixer.play(battle, { attenuation });
    const runs = runsOf((await render(4))[0]).slice(0, -1);
    expect(new Set(runs.filter(([value]) => value !== 0).map(String))).toEqual(new Set(["1,4000", "2,4000"]));
  });

  test("of procedural sources follows too, and leaves no click", async () => {
    const click = await clickOf(({ mixer, tone }) => {
      const way = mixer.createParameter({ name: "way", values: ["a", "b"] });
      const sounds = [
        { sound: tone, value: "a" },
        { sound: oscillator({ frequency: 100 }), volume: 0.25, value: "b" },
      ];
      mixer.play(mixer.createCue({ mode: "switch", by: way, sounds, fade: 0 }));
      return [
        () => way.set("b"),
        () => expect(mixer.stats).toMatchObject({ voices: 1, virtualVoices: 1 }),
        () => way.set("a"),
      ];
    });
    expect(click).toBeLessThan(CLICK_LIMIT);
  });
});

test("a blend can follow a game parameter", async () => {
  const { mixer, flat, level } = await flatSounds();
  const rpm = mixer.createParameter({ name: "rpm", max: 9000 });
  const sounds = [
    { sound: await flat(1), value: 1000 },
    { sound: await flat(3), value: 3000 },
  ];
  const car = mixer.createEmitter();
  const voice = car.play(mixer.createCue({ mode: "blend", by: rpm, sounds }), { loop: true });
  expect([await level(), voice.parameter]).toEqual([1, undefined]);
  car.parameters.get("rpm").set(2000);
  expect(await level()).toBeCloseTo(4 * Math.SQRT1_2, 5);
});

test("a blend leaves no click when its parameter jumps", async () => {
  const click = await clickOf(
    ({ mixer, tone }) => {
      const sounds = [
        { sound: tone, value: 0 },
        { sound: tone, volume: 0, value: 10 },
      ];
      const car = mixer.createEmitter();
      car.play(mixer.createCue({ mode: "blend", by: "speed", sounds }));
      return [() => car.setVelocity(point(20)), () => car.setVelocity(point(0))];
    },
    { channels: 1 },
  );
  expect(click).toBeLessThan(CLICK_LIMIT);
});

describe("an item", () => {
  test("comes late by its delay to the frame, which a pitch shortens and a pause holds", async () => {
    const { mixer, flat, render } = await flatSounds();
    const sounds = [await flat(1, 100), { sound: await flat(2, 100), delay: 0.1 }];
    const cue = mixer.createCue({ mode: "layers", sounds, defaults: { resampler: "linear" } });
    mixer.play(cue, { at: 10 / RATE });
    expect(onsetsOf((await render(0.256))[0])).toEqual([10, 4810]);
    mixer.play(cue, { pitch: 2 });
    expect(onsetsOf((await render(0.256))[0])).toEqual([0, 2400]);
    const voice = mixer.play(cue);
    await render(0.016);
    voice.pause();
    expect(peak((await render(0.512))[0])).toBe(0);
    voice.resume();
    // It ran on through the four blocks of the pause's fade.
    expect(onsetsOf((await render(0.256))[0])).toEqual([4800 - 768 - 512]);
  });

  test("that is delayed goes with its voice when that is stopped or stolen", async () => {
    const { mixer, flat, render } = await flatSounds();
    const defaults = { group: mixer.createGroup({ limit: 2 }) };
    const cue = mixer.createCue({ sounds: [{ sound: await flat(1), delay: 0.2 }], defaults });
    const voices = [mixer.play(cue), mixer.play(cue)];
    await render(0.05);
    voices.push(mixer.play(cue));
    voices[1].stop({ at: 0.1 });
    expect(peak((await render(0.3))[0])).toBe(1);
    expect(await Promise.all(voices.map(({ ended }) => ended))).toEqual(["stolen", "stopped", "finished"]);
  });

  test("that is delayed keeps its place in the voice, from an offset and after a seek", async () => {
    const { mixer, flat, render } = await flatSounds();
    const cue = mixer.createCue({ sounds: [{ sound: await flat(1, 9600), delay: 0.1 }] });
    const voice = mixer.play(cue, { offset: 0.075, fade: 0 });
    expect(onsetsOf((await render(0.128))[0])).toEqual([1200]);
    expect(await voice.readOffset()).toBeCloseTo(0.075 + 0.128, 6);
    voice.seek(0);
    // The seek's dip takes four blocks.
    expect(onsetsOf((await render(0.128))[0])).toEqual([0, 512 + 4800]);
  });

  test("of cues that multiply each other is refused at once", async () => {
    const { mixer, one } = await flatSounds();
    const doubled = (sound) => mixer.createCue({ mode: "layers", sounds: [sound, sound] });
    const cue = Array.from({ length: 60 }).reduce(doubled, one);
    expect(() => mixer.play(cue)).toThrow(/at most 1024 sounds/);
  });

  test("sounds as often as its chance says", async () => {
    const { mixer, one } = await flatSounds();
    const cue = mixer.createCue({ sounds: [{ sound: one, chance: 0.25 }] });
    const count = Array.from({ length: 2000 }, () => mixer.play(cue)).filter(({ state }) => state !== "ended").length;
    // Four standard deviations.
    expect(Math.abs(count - 500)).toBeLessThan(78);
  });

  test.each([
    { lowpass: 1000 },
    { highpass: 1000 },
    { effects: [filter({ frequency: 1000 })] },
    { effects: [filter()], curves: [{ by: "age", target: "effects.filter.frequency", points: [[0, 1000]] }] },
  ])("has %j to itself", async (own) => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const sounds = [
      { sound: await load(sine(1000, 1, { amplitude: 1 })), ...own },
      await load(sine(3000, 1, { amplitude: 1 })),
    ];
    const voice = mixer.play(mixer.createCue({ mode: "layers", sounds }), { effects: [delay({ mix: 0 })] });
    const heard = (await render(0.3))[0].subarray(4800);
    expect(decibels(fitTone(heard, 1000).amplitude)).toBeCloseTo(-3.01, 1);
    expect([fitTone(heard, 3000).amplitude.toFixed(3), voice.effects.length]).toEqual(["1.000", 1]);
  });
});

describe("a cue with a start and an end", () => {
  async function machineGun(options = {}) {
    const rig = await flatSounds(options);
    const [start, round, end] = [await rig.flat(1, 333), await rig.flat(2, 1000), await rig.flat(4, 777)];
    return { ...rig, gun: rig.mixer.createCue({ start, sounds: [round], end }) };
  }

  test("loops after its start, and after endLoop finishes its round and ends, with no gap", async () => {
    const { mixer, gun, render } = await machineGun();
    const voice = mixer.play(gun, { at: 5 / RATE });
    voice.endLoop({ at: 2500 / RATE });
    expect(runsOf((await render(0.1))[0])).toEqual([
      [0, 5],
      [1, 333],
      [2, 3000],
      [4, 777],
      [0, 685],
    ]);
    expect(await voice.ended).toBe("finished");
  });

  test("plays each part once when it is not to loop", async () => {
    const { mixer, gun, render } = await machineGun();
    mixer.play(gun, { loop: false });
    expect(runsOf((await render(0.1))[0]).slice(0, 3)).toEqual([
      [1, 333],
      [2, 1000],
      [4, 777],
    ]);
  });

  test.each(["voice", "cue", "class", "emitter"])(
    "plays its end on the frame at which its %s is stopped",
    async (what) => {
      const { mixer, gun, render } = await machineGun();
      const emitter = mixer.createEmitter();
      const voice = emitter.play(gun);
      ({ voice, cue: gun, class: mixer.masterClass, emitter })[what].stop({ at: 2500 / RATE, fade: 0 });
      expect(runsOf((await render(0.1))[0]).slice(1, 3)).toEqual([
        [2, 2500 - 333],
        [4, 777],
      ]);
      expect(await voice.ended).toBe("stopped");
    },
  );

  test.each([
    ["stolen", ({ play, group }) => play({ group, volume: 0 })],
    ["crossfaded", ({ voice, one }) => voice.crossfadeTo(one, { volume: 0, fade: 0.01 })],
    ["stopped while paused", ({ voice }) => [voice.pause(), voice.stop()]],
  ])("has no end when it is %s", async (_, act) => {
    const rig = await machineGun();
    const group = rig.mixer.createGroup({ limit: 1 });
    const voice = rig.mixer.play(rig.gun, { group });
    await rig.render(0.048);
    act({ ...rig, voice, group });
    expect([peak((await rig.render(0.1))[0]) <= 2, voice.state]).toEqual([true, "ended"]);
  });

  test("has no gap within another cue, at that one's pitch and beside a longer layer", async () => {
    const { mixer, flat, render } = await flatSounds();
    const gun = mixer.createCue({ start: await flat(1), sounds: [await flat(2)], end: await flat(4) });
    const sounds = [{ sound: gun, loop: false, pitch: 2 }, await flat(8, 4000)];
    mixer.play(mixer.createCue({ mode: "layers", sounds }), { resampler: "linear" });
    expect(runsOf((await render(0.1))[0]).slice(0, 4)).toEqual([
      [9, 500],
      [10, 500],
      [12, 500],
      [8, 2500],
    ]);
  });

  test("scatters after its start, and keeps its end for the stop", async () => {
    const { mixer, flat, render } = await flatSounds();
    const [start, end] = [await flat(2, RATE / 2), await flat(4)];
    const cue = mixer.createCue({ mode: "scatter", interval: 0.1, start, sounds: [await flat(1, 10)], end });
    mixer.play(cue).stop({ at: 1, fade: 0 });
    const [heard] = await render(1.1);
    const sounded = runsOf(heard).filter(([value]) => value > 0);
    expect(sounded).toEqual([[2, RATE / 2], ...Array(5).fill([1, 10]), [4, 1000]]);
    expect(heard.indexOf(4)).toBe(RATE);
  });

  test("has no gap after a stream, and keeps the attack of a streamed end", async () => {
    const { mixer, flat, render } = await flatSounds();
    const stream = (value, frames) =>
      mixer.load(encodeWav(audioOf(new Float32Array(frames).fill(value))), { stream: true });
    mixer.play(mixer.createCue({ sounds: [await stream(0.25, 20001)], end: await flat(1) })).endLoop({ at: 0.5 });
    expect(runsOf((await render(1))[0]).slice(0, 2)).toEqual([
      [0.25, 40002],
      [1, 1000],
    ]);
    mixer.play(mixer.createCue({ sounds: [await flat(1)], end: await stream(0.5, 1000) }), { loop: false });
    expect(runsOf((await render(0.2))[0]).filter(([value]) => value !== 0)).toEqual([
      [1, 1000],
      [0.5, 1000],
    ]);
  });

  test("leaves its group when it is stopped, though its end rings on", async () => {
    const { mixer, gun, render } = await machineGun();
    const group = mixer.createGroup({ limit: 1, rule: "refuse" });
    const first = mixer.play(gun, { group });
    await render(0.048);
    first.stop({ fade: 0 });
    mixer.play(gun, { group });
    expect(runsOf((await render(0.1))[0])[0]).toEqual([4 + 1, 333]);
  });

  test("is silent when it is stopped before it starts, and ends while it is virtual", async () => {
    const { mixer, gun, render } = await machineGun();
    mixer.play(gun, { at: 0.02 }).stop();
    const far = mixer.play(gun, { position: point(99), attenuation: { maxDistance: 9 } });
    far.endLoop({ at: 0.03 });
    expect([peak((await render(0.1))[0]), await far.ended]).toEqual([0, "finished"]);
  });
});

describe("a scatter", () => {
  test("sounds at random times within its interval, never the same twice running, with no word from the game", async () => {
    const { mixer, flat, render } = await flatSounds();
    const sounds = [await flat(1, 50), mixer.createCue({ sounds: [await flat(2, 50), await flat(4, 50)] })];
    mixer.play(mixer.createCue({ mode: "scatter", sounds, interval: [0.1, 0.3] }));
    await render(128 / RATE);
    // From here on nothing that the game says arrives.
    mixer.core.link.host.send = () => {};
    const [heard] = await render(40);
    const onsets = onsetsOf(heard);
    const gaps = onsets.slice(1).map((onset, i) => (onset - onsets[i]) / RATE);
    expect([Math.min(...gaps), Math.max(...gaps)].map((gap) => gap.toFixed(1))).toEqual(["0.1", "0.3"]);
    expect(Math.min(...gaps)).toBeGreaterThan(0.0999);
    const runs = runsOf(heard)
      .filter(([value]) => value !== 0)
      .slice(0, -1);
    expect(new Set(runs.map(String))).toEqual(new Set(["1,50", "2,50", "4,50"]));
    expect(runs.some(([value], i) => value === runs[i + 1]?.[0])).toBe(false);
    expect(mixer.stats.voices).toBeLessThan(2);
  });

  test("lets long sounds overlap, and draws volumes, chances and weights each time", async () => {
    const { mixer, flat, render, level } = await flatSounds();
    const long = mixer.play(mixer.createCue({ mode: "scatter", sounds: [await flat(1, RATE)], interval: 0.25 }));
    expect(await level(3)).toBe(4);
    long.stop();
    await level();
    const sounds = [
      { sound: await flat(1, 9), weight: 3 },
      { sound: await flat(-1, 9), chance: 0.5 },
    ];
    mixer.play(mixer.createCue({ mode: "scatter", sounds, interval: 0.05, volume: [0.5, 1] }));
    const [heard] = await render(40);
    const levels = onsetsOf(heard).map((onset) => heard[onset]);
    const [common, rare] = [levels.filter((x) => x > 0), levels.filter((x) => x < 0)];
    expect([Math.abs(common.length - 600) < 50, Math.abs(rare.length - 100) < 40]).toEqual([true, true]);
    expect([Math.min(...common), Math.max(...common)].map((x) => x.toFixed(1))).toEqual(["0.5", "1.0"]);
  });

  test.each(["listener", "emitter", "voice"])("lies all round its %s, within its distance", async (centre) => {
    const { mixer, flat, render } = await flatSounds();
    const cue = mixer.createCue({ mode: "scatter", sounds: [await flat(1, 4000)], interval: 0.1, distance: [5, 20] });
    const emitter = mixer.createEmitter({ position: point() });
    const voice =
      centre === "emitter" ? emitter.play(cue) : mixer.play(cue, centre === "voice" ? { position: point() } : {});
    await render(0.5);
    ({ listener: mixer.listener, emitter, voice })[centre].setPosition(point(100, 2, 0));
    await render(0.5);
    const places = [];
    for (let i = 0; i < 100; i++) {
      await render(0.1);
      places.push(...(await mixer.inspect()).voices.map(({ position }) => position));
    }
    const distances = places.map(({ x, y, z }) => Math.hypot(x - 100, 1000 * (y - 2), z));
    expect([
      Math.min(...distances) >= 5,
      Math.min(...distances) < 7,
      Math.max(...distances) > 18,
      Math.max(...distances) <= 20,
    ]).toEqual([true, true, true, true]);
    expect(new Set(places.map(({ x, z }) => `${x > 100} ${z > 0}`)).size).toBe(4);
  });

  test("drops no sound at a low pitch, and refuses a pan that it would not obey", async () => {
    const { mixer, flat, level } = await flatSounds();
    const cue = mixer.createCue({ mode: "scatter", interval: 0.125, sounds: [await flat(1, RATE / 4)] });
    mixer.play(cue, { pitch: 0.25, resampler: "linear" });
    // Each lasts a second.
    expect(await level(3)).toBeCloseTo(8, 3);
    cue.configure({ distance: 3 });
    expect(() => mixer.play(cue, { pan: 0.5 })).toThrow("pan must be left out");
  });

  test("repeats no sound while the other's effect still rings", async () => {
    const { mixer, flat, render } = await flatSounds();
    const echo = delay({ time: 0.9, feedback: 0, mix: 0.001 });
    const sounds = [await flat(1, 10), { sound: await flat(2, 10), effects: [echo] }];
    mixer.play(mixer.createCue({ mode: "scatter", interval: 0.25, sounds }));
    const loud = (await render(5))[0].map((sample) => Math.round(sample));
    const order = onsetsOf(loud).map((i) => loud[i]);
    expect(order).toEqual(Array.from({ length: 20 }, (_, i) => (i % 2 ? 3 - order[0] : order[0])));
  });

  test("is a layer beside a loop, holds in a pause, and is freed by a stop", async () => {
    const { mixer, flat, render } = await flatSounds();
    const birds = mixer.createCue({ mode: "scatter", sounds: [await flat(2, 100)], interval: 0.1 });
    const voice = mixer.play(mixer.createCue({ mode: "layers", sounds: [await flat(1), birds] }), { loop: true });
    const count = async () => runsOf((await render(1))[0]).filter(([value]) => value > 2).length;
    expect(await count()).toBe(10);
    mixer.masterClass.pause();
    await render(0.1);
    expect(peak((await render(1))[0])).toBe(0);
    mixer.masterClass.resume();
    await render(0.1);
    expect(await count()).toBe(10);
    voice.stop();
    await render(0.1);
    expect([await voice.ended, mixer.core.link.rowsTaken(0)]).toEqual(["stopped", 0]);
  });

  test("is the same for one seed however it is rendered, and from a stream as from memory", async () => {
    const wav = encodeWav(audioOf(sine(440, 1.5)));
    async function heardWith({ seed = 1, stream = false, pieces = 1 }) {
      const { mixer, render } = await testMixer({ seed, channels: 1 });
      mixer.play(mixer.createCue({ mode: "scatter", sounds: [await mixer.load(wav, { stream })], interval: [0.5, 3] }));
      const parts = [];
      for (let i = 0; i < pieces; i++) parts.push((await render(12 / pieces))[0]);
      await mixer.close();
      return Buffer.from(joined(...parts).buffer);
    }
    const first = await heardWith({});
    const others = await Promise.all([{ pieces: 125 }, { stream: true }, { seed: 2 }].map(heardWith));
    expect(others.map((other) => other.equals(first))).toEqual([true, true, false]);
  });
});

test.each([
  [(sound) => ({ sounds: [sound], interval: 1 }), /interval must be left out unless the mode is "scatter"/],
  [(sound) => ({ mode: "switch", sounds: [sound] }), /by must be the parameter/],
  [
    (sound) => ({ mode: "switch", by: "surface", sounds: [{ sound, value: "gras" }] }),
    /sounds\[0\].value must be one of "grass"/,
  ],
  [(sound) => ({ mode: "switch", by: "surface", sounds: [sound, sound] }), /one that no other item has/],
  [(sound) => ({ mode: "blend", by: "surface", sounds: [{ sound, value: 1 }] }), /a number, for a blend/],
  [() => ({ mode: "scatter", sounds: [oscillator()] }), /a loaded or streamed sound/],
  [
    (sound, mixer) => ({ mode: "scatter", sounds: [mixer.createCue({ mode: "scatter", sounds: [sound] })] }),
    /can't hold another/,
  ],
  [(sound) => ({ sounds: [sound], end: { sound, loop: true } }), /end.loop must be left out/],
])("a wrong cue is refused (%#)", async (optionsFor, message) => {
  const { mixer, one } = await flatSounds();
  expect(() => mixer.createCue(optionsFor(one, mixer))).toThrow(message);
});
