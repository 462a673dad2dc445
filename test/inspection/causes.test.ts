import { Writable } from "node:stream";
import { createMixer, encodeWav } from "tutti-audio";
import { filter } from "tutti-audio/effects";
import { describe, expect, onTestFinished, test } from "vitest";
import { bankMixer, flat } from "../banks/support.ts";
import { DRY, flatly, rowOfRooms } from "../rooms/support.ts";
import { audioOf, point } from "../support/mixing.ts";
import { noise, RATE, sine } from "../support/signals.ts";
import { hissMixer, levelOf } from "./support.ts";

const FAR = point(0, 0, -20);
const FALLING = [
  [0, 1],
  [1, 0],
];

/** Each case is the cause that must come first, and what returns the voice. */
async function explainCase(cause, arrange, options) {
  const rig = await hissMixer(options);
  const voice = await arrange(rig);
  await rig.render(0.4);
  const heardDb = levelOf(await rig.render(0.085));
  const explanation = await voice.explain();
  expect(explanation.causes[0]).toMatchObject(cause);
  for (const name of [cause.name, cause.by]) if (name) expect(explanation.causes[0].message).toContain(`"${name}"`);
  for (const { message } of explanation.causes) expect(message).not.toMatch(/undefined|NaN|Infinity/);
  expect(JSON.parse(JSON.stringify(explanation)).causes[0]).toMatchObject(cause);
  return { ...explanation, heardDb };
}

const titled = (cases) => cases.map(([cause, ...rest]) => [Object.values(cause).join(" "), cause, ...rest]);
const andThen = (voice, act) => {
  act(voice);
  return voice;
};

test("a voice that nothing holds back is audible, and has no causes", async () => {
  const { play, render } = await hissMixer();
  const voice = play();
  await render(0.1);
  expect(await voice.explain()).toEqual({ audible: true, levelDb: expect.closeTo(-16.8, 0), causes: [] });
});

test("a voice of a closed mixer says so", async () => {
  const { mixer, play } = await hissMixer();
  const voice = play();
  await mixer.close();
  expect(await voice.explain()).toMatchObject({ audible: false, causes: [{ code: "closed" }] });
});

describe("a voice that is not heard names first", () => {
  test.each(
    titled([
      [{ code: "paused" }, ({ play }) => andThen(play(), (voice) => voice.pause({ at: 0.1 }))],
      [
        { code: "class-paused", name: "world" },
        ({ mixer, play }) => {
          const world = mixer.createSoundClass({ name: "world" });
          return andThen(play({ class: mixer.createSoundClass({ name: "steps", parent: world }) }), () =>
            world.pause({ at: 0.1 }),
          );
        },
      ],
      [
        { code: "class-paused", name: "missed" },
        ({ mixer, play }) => {
          mixer.createSoundClass({ name: "missed" }).pause();
          return play({ class: "missed", at: 0.1 });
        },
      ],
      [
        { code: "class-paused", name: "held" },
        ({ mixer, play }) => {
          mixer.createSoundClass({ name: "held" }).pause();
          return play({ class: "held" });
        },
      ],
      [{ code: "scheduled" }, ({ play }) => play({ at: 5 })],
      [{ code: "delayed" }, ({ mixer, hiss }) => mixer.play(mixer.createCue({ sounds: [{ sound: hiss, delay: 5 }] }))],
      [{ code: "starved" }, ({ mixer }) => mixer.play(mixer.createQueue({ sampleRate: RATE, channels: 1 }))],
      [
        { code: "silent-sound", name: "blank" },
        async ({ mixer, named }) => mixer.play(await named("blank", new Float32Array(RATE))),
      ],
      [
        { code: "silent-sound", name: "late" },
        async ({ mixer, named }) => mixer.play(await named("late", noise(2 * RATE).fill(0, 0, RATE))),
      ],
      [
        { code: "virtual" },
        async ({ play, named, mixer }) => {
          mixer.play(await named("blank", new Float32Array(RATE)), { priority: 1 });
          return play({ volume: 0.5 });
        },
        { maxVoices: 1 },
      ],
      [{ code: "sends-only" }, ({ mixer, play }) => play({ sendsOnly: true, sends: [{ to: mixer.createBus() }] })],
      [{ code: "finished" }, ({ play }) => play({ loop: false })],
      [{ code: "stopped" }, ({ play }) => andThen(play(), (voice) => voice.stop({ at: 0.1 }))],
      [{ code: "unloaded" }, ({ play, hiss }) => andThen(play(), () => hiss.unload())],
      [
        { code: "stolen", name: "few", by: "thief" },
        async ({ mixer, play, named }) => {
          const group = mixer.createGroup({ name: "few", limit: 1, rule: "oldest" });
          const thief = mixer.createCue({ name: "thief", sounds: [await named("blank", new Float32Array(RATE))] });
          return andThen(play({ group }), () => mixer.play(thief, { group, at: 0.1 }));
        },
      ],
      [{ code: "volume" }, ({ play }) => play({ volume: 0 })],
      [
        { code: "cue", name: "step" },
        ({ mixer, hiss }) => mixer.play(mixer.createCue({ name: "step", sounds: [hiss], volume: 0 }), { loop: true }),
      ],
      [
        { code: "class-volume", name: "world" },
        ({ mixer, play }) => {
          const parent = mixer.createSoundClass({ name: "world", volume: 0 });
          return play({ class: mixer.createSoundClass({ parent, volume: 0.5 }) });
        },
      ],
      [
        { code: "class-muted", name: "world" },
        ({ mixer, play }) => {
          const parent = mixer.createSoundClass({ name: "world", muted: true });
          return play({ class: mixer.createSoundClass({ parent }) });
        },
      ],
      [
        { code: "submix-volume", name: "sfx" },
        ({ mixer, play }) => {
          const parent = mixer.createSubmix({ name: "sfx", volume: 0 });
          return play({ submix: mixer.createSubmix({ parent, volume: 0.5 }) });
        },
      ],
      [
        { code: "submix-muted", name: "sfx" },
        ({ mixer, play }) =>
          play({ submix: mixer.createSubmix({ name: "sfx", muted: true }), sends: [{ to: mixer.reverb }] }),
      ],
      [
        { code: "submix-muted", name: "master" },
        ({ mixer, play }) => andThen(play(), () => (mixer.master.muted = true)),
      ],
      [
        { code: "solo", name: "world" },
        ({ mixer, play }) => {
          mixer.createSoundClass().solo = true;
          return play({ class: mixer.createSoundClass({ name: "world" }) });
        },
      ],
      [
        { code: "solo", name: "sfx" },
        ({ mixer, play }) => {
          mixer.createSubmix().solo = true;
          return play({ submix: mixer.createSubmix({ name: "sfx" }), sends: [{ to: mixer.reverb }] });
        },
      ],
      [
        { code: "mix", name: "menu" },
        ({ mixer, play }) => {
          mixer.createSoundClass({ name: "world" });
          mixer.createMix({ name: "menu", classes: { world: { volume: 0 } }, fadeIn: 0.1 }).push();
          return play({ class: "world" });
        },
      ],
      [
        { code: "mix", name: "death" },
        ({ mixer, play }) => {
          mixer.createSubmix({ name: "sfx" });
          mixer.createMix({ name: "death", submixes: { sfx: { volume: 0 } }, fadeIn: 0.1 }).push();
          return play({ submix: "sfx" });
        },
      ],
      [
        { code: "curve", name: "calm" },
        ({ mixer, play }) => {
          mixer.createParameter({ name: "calm" }).set(1);
          return play({ curves: [{ by: "calm", target: "volume", points: FALLING }] });
        },
      ],
      [
        { code: "curve", name: "distance" },
        ({ play }) => play({ position: FAR, curves: [{ by: "distance", target: "volume", points: FALLING }] }),
      ],
      [
        { code: "attenuation", name: "near" },
        ({ mixer, play }) =>
          play({ position: FAR, attenuation: mixer.createAttenuation({ name: "near", maxDistance: 10 }) }),
      ],
      [
        { code: "cone", name: "horn" },
        ({ mixer, play }) => {
          const shape = { type: "cone", innerDegrees: 30, outerDegrees: 60, outerVolume: 0 };
          return play({
            position: FAR,
            orientation: point(0, 0, -1),
            attenuation: mixer.createAttenuation({ name: "horn", shape }),
          });
        },
      ],
      [
        { code: "occlusion" },
        ({ mixer, play }) => {
          mixer.setOcclusion(() => true);
          return play({ position: FAR, attenuation: { occlusion: { volume: 0 } } });
        },
      ],
      [
        { code: "zone", name: "vault" },
        ({ mixer, play }) => {
          mixer.createZone({ name: "vault", position: FAR, radius: 3, muffle: { volume: 0 } });
          return play({ position: FAR });
        },
      ],
      [
        { code: "wall", name: "vault" },
        ({ mixer, play }) => {
          mixer.createRoom({ name: "vault", position: FAR, size: point(4, 4, 4), material: flatly(0.2, 0) });
          return play({ position: FAR });
        },
      ],
      [
        { code: "portal", name: "hatch" },
        ({ mixer, play }) => {
          rowOfRooms(mixer, 2, { material: flatly(0.2, 0) }, { name: "hatch", open: 0, transmission: 0 });
          return play({ position: point(6) });
        },
      ],
    ]),
  )("%s", async (_, cause, arrange, options) => {
    const { audible, levelDb, heardDb } = await explainCase(cause, arrange, options);
    expect([audible, levelDb, heardDb]).toEqual([false, -Infinity, -Infinity]);
  });

  test("switch, for a loop that has no item for its parameter's value", async () => {
    const { mixer, hiss, render } = await hissMixer();
    const surface = mixer.createParameter({ name: "surface", values: ["grass", "stone"] });
    const cue = mixer.createCue({ mode: "switch", by: surface, sounds: [{ sound: hiss, value: "grass" }] });
    const voice = mixer.play(cue, { loop: true });
    await render(0.1);
    surface.set("stone");
    await render(1);
    const { audible, causes } = await voice.explain();
    expect([audible, causes[0]]).toMatchObject([false, { code: "switch", name: "surface" }]);
  });

  test("loading, for a lazy sound", async () => {
    const { mixer, bank } = await bankMixer();
    await bank({ sounds: { line: { file: "one.wav", lazy: true } } });
    const { audible, causes } = await mixer.play("line").explain();
    expect([audible, causes[0]]).toMatchObject([false, { code: "loading", name: "line" }]);
  });

  test("failed, for a stream whose file is written to", async () => {
    const { mixer, path, write, render } = await bankMixer({ "long.wav": flat(1, 10 * RATE) });
    const voice = mixer.play(await mixer.load(path("long.wav"), { stream: true }));
    await render(1);
    expect(await voice.explain()).toMatchObject({ audible: true, causes: [] });
    write({ "long.wav": flat(2, 11 * RATE) });
    await render(4);
    expect((await voice.explain()).causes).toMatchObject([{ code: "failed" }]);
  });

  test("loading, for a sound that the budget has dropped", async () => {
    const { mixer, named } = await hissMixer({ memoryBudget: 0 });
    const sound = await mixer.load(encodeWav(audioOf(noise(RATE))), { name: "dropped" });
    await named("next", noise(100));
    expect((await mixer.play(sound).explain()).causes[0]).toMatchObject({ code: "loading", name: "dropped" });
  });
});

describe("a voice that is quiet names first", () => {
  const treble = async ({ mixer, named }, options) => mixer.play(await named("treble", sine(8000, 1)), options);
  test.each(
    titled([
      [{ code: "fade" }, ({ play }) => play({ fade: 20, volume: 0.5 })],
      [{ code: "lowpass", cutoff: 500 }, (rig) => treble(rig, { lowpass: 500, volume: 0.5 })],
      [
        { code: "highpass", cutoff: 4000 },
        async ({ mixer, named }) =>
          mixer.play(await named("bass", sine(400, 1)), { highpass: 4000, lowpass: 6000, volume: 0.5 }),
      ],
      [
        { code: "class-lowpass", name: "world", cutoff: 500 },
        (rig) => treble(rig, { lowpass: 2000, class: rig.mixer.createSoundClass({ name: "world", lowpass: 500 }) }),
      ],
      [
        { code: "mix", name: "underwater" },
        (rig) => {
          rig.mixer.createSoundClass({ name: "world" });
          rig.mixer.createMix({ name: "underwater", classes: { world: { lowpass: 500 } }, fadeIn: 0.1 }).push();
          return treble(rig, { class: "world" });
        },
      ],
      [
        { code: "modulator", name: "swell" },
        ({ mixer, play }) => {
          mixer.createLfo({ name: "swell", frequency: 0.1, waveform: "square" });
          return play({
            volume: 0.5,
            curves: [
              {
                by: "swell",
                target: "volume",
                points: [
                  [-1, 1],
                  [1, 0.05],
                ],
              },
            ],
          });
        },
      ],
      [{ code: "effect", name: "filter" }, (rig) => treble(rig, { effects: [filter({ frequency: 500 })] })],
      [
        { code: "effect", name: "filter" },
        (rig) => treble(rig, { submix: rig.mixer.createSubmix({ effects: [filter({ frequency: 500 })] }) }),
      ],
      [{ code: "occlusion" }, (rig) => treble(rig, { position: point(2), occlusion: 1 })],
      [
        { code: "air" },
        (rig) => {
          rig.mixer.createRoom({ position: FAR, size: point(1, 1, 1) });
          rig.mixer.outside.configure({ reverb: false });
          return treble(rig, { position: point(300), attenuation: { minDistance: 300 } });
        },
      ],
      [
        { code: "path", name: "arch" },
        (rig) => {
          rowOfRooms(rig.mixer, 2, { ...DRY, material: flatly(0.2, 0) }, { name: "arch" });
          rig.mixer.listener.setPosition(point(2, 0, 2.8));
          return treble(rig, { position: point(4, 0, 2.8), attenuation: { minDistance: 10 } });
        },
      ],
      [
        { code: "portal", name: "door" },
        ({ mixer, play }) => {
          rowOfRooms(mixer, 2, DRY, { name: "door", open: 0 });
          return play({ position: point(6), attenuation: { minDistance: 10 } });
        },
      ],
      [
        { code: "panning" },
        async ({ mixer, named }) =>
          mixer.play(await named("opposed", [noise(RATE), noise(RATE).map((x) => -0.9 * x)]), {
            position: point(0, 0, -1),
          }),
      ],
      [
        { code: "send" },
        ({ mixer, play }) =>
          play({ submix: mixer.createSubmix({ volume: 0.9 }), sends: [{ to: mixer.createSubmix() }] }),
      ],
      [
        { code: "limiter" },
        ({ play }) => {
          for (let i = 0; i < 2; i++) play({ volume: 15 });
          return play();
        },
        {},
        "among others",
      ],
    ]),
  )("%s", async (_, cause, arrange, options, isAmongOthers) => {
    const { audible, levelDb, heardDb } = await explainCase(cause, arrange, options);
    expect(audible).toBe(true);
    // The others are the same sound, 30 times as loud.
    expect(Math.abs(levelDb - heardDb + (isAmongOthers ? 20 * Math.log10(31) : 0))).toBeLessThan(1);
  });
});

test("causes come weightiest first, and add up to the level", async () => {
  const { mixer, play, render } = await hissMixer();
  const plain = play();
  const soundClass = mixer.createSoundClass({ name: "world", volume: 0.1 });
  const voice = play({ volume: 2, class: soundClass, submix: mixer.createSubmix({ name: "sfx", volume: 0.25 }) });
  await render(0.1);
  const { levelDb, causes } = await voice.explain();
  expect(causes.map(({ code, gainDb }) => [code, gainDb.toFixed(1)])).toEqual([
    ["class-volume", "-20.0"],
    ["submix-volume", "-12.0"],
    ["volume", "6.0"],
  ]);
  expect(levelDb).toBeCloseTo((await plain.explain()).levelDb - 26.02, 1);
});

describe("a refusal is an event, and the voice's only cause", () => {
  test.each(
    titled([
      [
        { rule: "group", name: "few" },
        ({ mixer, play }) => {
          const group = mixer.createGroup({ name: "few", limit: 1, rule: "refuse" });
          play({ group });
          return play({ group });
        },
      ],
      [
        { rule: "group", name: "layered" },
        ({ mixer, play, hiss }) => {
          const group = mixer.createGroup({ name: "layered", limit: 1, rule: "refuse" });
          play({ group });
          return mixer.play(mixer.createCue({ name: "step", mode: "layers", sounds: [hiss, hiss] }), { group });
        },
        "step",
      ],
      [
        { rule: "cooldown", name: "step" },
        ({ mixer, hiss }) => {
          mixer.play(mixer.createCue({ name: "step", sounds: [hiss], cooldown: 1 }));
          return mixer.play("step");
        },
        "step",
      ],
      [
        { rule: "chance", name: "step" },
        ({ mixer, hiss }) => mixer.play(mixer.createCue({ name: "step", sounds: [{ sound: hiss, chance: 0 }] })),
        "step",
      ],
      [
        { rule: "emitter-removed" },
        ({ mixer, hiss }) => andThen(mixer.createEmitter(), (emitter) => emitter.remove()).play(hiss),
      ],
      [
        { rule: "class-paused", name: "world" },
        ({ mixer, play }) => {
          mixer.createSoundClass({ name: "world" }).pause();
          return [0, 1].map(() => play({ class: "world", loop: false }))[0];
        },
      ],
      [
        { rule: "class-paused", name: "grouped" },
        ({ mixer, play }) => {
          mixer.createSoundClass({ name: "grouped" }).pause();
          const group = mixer.createGroup({ limit: 8 });
          return [0, 1].map(() => play({ class: "grouped", group, loop: false }))[0];
        },
      ],
      [{ rule: "limit" }, ({ play }) => Array.from({ length: 16385 }, () => play({ at: 60 })).at(-1)],
    ]),
  )("%s", async (_, cause, arrange, name = "hiss") => {
    const rig = await hissMixer();
    const events = [];
    rig.mixer.on("refused", (event) => events.push(event));
    const voice = arrange(rig);
    await rig.render(0.05);
    const { audible, causes } = await voice.explain();
    expect([await voice.ended, audible, causes]).toMatchObject(["refused", false, [{ code: "refused", ...cause }]]);
    expect(events).toEqual([{ name, cause: causes[0] }]);
  });
});

describe("a live mixer", () => {
  async function liveMixer(output) {
    const mixer = await createMixer({ output });
    onTestFinished(() => mixer.close());
    mixer.on("warning", () => {});
    const hiss = await mixer.load(audioOf(noise(RATE)), { name: "hiss" });
    return { mixer, hiss, voice: mixer.play(hiss, { loop: true }) };
  }

  test("that is suspended says so, refuses one-shots, and has a profile at once", async () => {
    const { mixer, hiss, voice } = await liveMixer("silent");
    expect((await mixer.profile({ seconds: 0.05 })).cues).toMatchObject([{ name: "hiss" }]);
    expect((await voice.explain()).audible).toBe(true);
    await mixer.suspend();
    expect(await voice.explain()).toMatchObject({ audible: false, causes: [{ code: "suspended" }] });
    const refused = new Promise((resolve) => mixer.on("refused", resolve));
    const [cause] = (await mixer.play(hiss).explain()).causes;
    expect([cause, await refused]).toMatchObject([
      { code: "refused", rule: "suspended" },
      { name: "hiss", cause },
    ]);
    expect((await mixer.profile({ seconds: 60 })).seconds).toBeLessThan(1);
  });

  test("that has lost its device says so", async () => {
    const stream = new Writable({ write: (_bytes, _encoding, done) => done(new Error("EPIPE")) });
    const { mixer, voice } = await liveMixer({ type: "pcm", stream });
    while (mixer.state !== "reopening") await new Promise((resolve) => mixer.on("state", resolve));
    expect(await voice.explain()).toMatchObject({ audible: false, causes: [{ code: "no-device" }] });
  });
});
