import { encodeWav } from "tutti-audio";
import { delay, filter } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { Table } from "../../src/protocol/params.ts";
import { audioOf, clickOf, point, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, peak } from "../support/signals.ts";

/** Makes what is sent to the reverb come out as it went in. */
const dryReverb = (mixer) => mixer.reverb.effects.remove("reverb");

const KINDS = {
  submix: (mixer, options) => mixer.createSubmix(options),
  bus: (mixer, options) => mixer.createBus(options),
  soundClass: (mixer, options) => mixer.createSoundClass(options),
  mix: (mixer, options) => mixer.createMix(options),
  cue: (mixer, options) => mixer.createCue({ sounds: [{ type: "noise" }], ...options }),
  group: (mixer, options) => mixer.createGroup({ limit: 1, ...options }),
  clock: (mixer, options) => mixer.createClock(options),
  modulator: (mixer, options) => mixer.createLfo(options),
  attenuation: (mixer, options) => mixer.createAttenuation(options),
  zone: (mixer, options) => mixer.createZone({ position: point(), radius: 1, ...options }),
};

test.each(Object.keys(KINDS))("a %s is found by its name, renamed and removed", async (kind) => {
  const { mixer } = await steadyMixer();
  const part = KINDS[kind](mixer, { name: "a" });
  expect(mixer[kind]("a")).toBe(part);
  expect(() => KINDS[kind](mixer, { name: "a" })).toThrow(/name must be one that is not yet/);
  expect(() => part.configure({ nmae: "b" })).toThrow(/has no "nmae"; it takes name/);
  expect(() => Object.assign(part, { name: "b" })).toThrow("Call configure({ name })");
  part.configure({ name: "b" });
  expect(() => mixer[kind]("a")).toThrow(/one of the names .*"b"/);
  part.remove();
  part.configure({ name: "c" });
  expect([part.removed, part.name, KINDS[kind](mixer, { name: "b" }).name]).toEqual([true, "b", "b"]);
});

test("the mixer's own parts keep their names and stay", async () => {
  const { mixer } = await steadyMixer();
  for (const part of [mixer.master, mixer.reverb, mixer.eq, mixer.masterClass]) {
    expect(() => part.remove()).toThrow(/belongs to the mixer/);
    expect(() => part.configure({ name: "mine" })).toThrow(/belongs to the mixer/);
  }
});

// Each starts a sound, and returns changes with the level that each leaves, as a share of the sound's.
const CHANGES = {
  "a submix": (mixer, play) => {
    const submix = mixer.createSubmix({ volume: 0.5 });
    const parent = mixer.createSubmix({ volume: 0.25 });
    play({ submix });
    submix.volume.set(0.8);
    return [
      [() => submix.configure({ parent }), 0.2],
      [() => submix.configure({ volume: undefined, effects: [delay({ mix: 0 })] }), 0.25],
      [() => submix.configure({ muted: true }), 0],
    ];
  },
  "a class's place in the tree": (mixer, play) => {
    const child = mixer.createSoundClass({ volume: 0.5 });
    const parent = mixer.createSoundClass({ volume: 0.25, lowpass: 2000 });
    play({ class: child });
    return [
      [() => child.configure({ parent }), 0.125],
      [() => child.remove(), 0.25],
      [() => parent.pause(), 0],
      [() => parent.remove(), 1],
    ];
  },
  "a class's routing": (mixer, play) => {
    dryReverb(mixer);
    const parent = mixer.createSoundClass();
    const [half, none] = [0.5, 0].map((volume) => mixer.createSubmix({ volume }));
    play({ class: mixer.createSoundClass({ parent }) });
    return [
      [() => parent.configure({ submix: half }), 0.5],
      [() => parent.configure({ reverb: 0.25 }), 0.75],
      [() => [none, half, none].map((submix) => parent.configure({ submix })), 0.25],
      [() => parent.remove(), 1],
      [() => Object.assign(mixer.masterClass, { muted: true }), 0],
    ];
  },
  "an attenuation's reverb": (mixer, play) => {
    dryReverb(mixer);
    const attenuation = mixer.createAttenuation({ rolloff: 2 });
    play({ attenuation, position: point(0, 0, -1.5) });
    return [
      [() => attenuation.configure({ reverb: [[0, 0.5]] }), 0.75],
      [() => attenuation.configure({ curve: "linear", maxDistance: 3 }), 1.125],
      [() => attenuation.configure({ reverb: undefined }), 0.75],
      [() => attenuation.remove(), 0.75],
    ];
  },
  "a mix": (mixer, play) => {
    const mix = mixer.createMix({ classes: { master: { volume: 0.5 } }, fadeIn: 0 });
    play();
    return [
      [() => mix.configure({ whilePlaying: "master" }), 0.5],
      [() => mix.configure({ classes: { master: { volume: 0.25 } } }), 0.25],
      [() => mix.remove(), 1],
    ];
  },
  "a group": (mixer, play) => {
    const group = mixer.createGroup({ limit: 3, rule: "quietest" });
    for (const volume of [0.25, 0.5, 0.125]) play({ group, volume });
    return [
      [() => group.configure({ limit: 1 }), 0.5],
      [() => group.remove(), 0.5],
    ];
  },
  "an LFO": (mixer, play) => {
    const lfo = mixer.createLfo({ frequency: 0, phase: 0.75 });
    play({ volume: 0.5 }).volume.modulate(lfo, { depth: 0.25 });
    return [
      [() => lfo.configure({ waveform: "sawtooth" }), 0.375],
      [() => lfo.configure({ waveform: "sine", phase: 0.25 }), 0.75],
      [() => lfo.remove(), 0.5],
    ];
  },
  "a zone": (mixer, play) => {
    const zone = mixer.createZone({ position: point(50), radius: 0.5, blend: 0, muffle: { lowpass: 24000 } });
    play({ position: point(0, 0, -1) });
    return [
      [() => zone.configure({ position: point() }), 0.5],
      [() => zone.configure({ muffle: { lowpass: 24000, volume: 0.25 } }), 0.25],
      [() => zone.remove(), 1],
    ];
  },
  "a muted submix's sends": (mixer, play) => {
    dryReverb(mixer);
    const parent = mixer.createSubmix();
    const bus = mixer.createBus({ channels: 1 });
    const submix = mixer.createSubmix({ parent });
    const sends = [{ to: "reverb" }, { to: bus }, { to: bus, pre: true }].map((send) => ({ ...send, volume: 0.125 }));
    const soundClass = mixer.createSoundClass({ submix });
    play({ class: soundClass, sends, position: point(0, 0, -1), attenuation: { reverb: [[0, 0.125]] } });
    mixer.play(bus);
    const mute = (part, muted) => () => Object.assign(part, { muted });
    return [submix, parent, soundClass].flatMap((part) => [
      [mute(part, true), 0],
      [mute(part, false), 1.5],
    ]);
  },
};

describe.each(Object.keys(CHANGES))("changing %s", (name) => {
  test("reaches the voices that play", async () => {
    const { mixer, play, level, warnings } = await steadyMixer();
    const changes = CHANGES[name](mixer, play);
    await level();
    for (const [change, expected] of changes) {
      change();
      expect(await level(0.064), String(change)).toBeCloseTo(expected, 4);
    }
    expect(warnings).toEqual([]);
  });

  test("leaves no click", async () => {
    const arrange = ({ mixer, tone }) =>
      CHANGES[name](mixer, (options) => mixer.play(tone, options)).map(([change]) => change);
    expect(await clickOf(arrange, { channels: 1 })).toBeLessThan(CLICK_LIMIT);
  });
});

test("a submix's effects that stay keep their handles, and a refused change changes nothing", async () => {
  const { mixer } = await steadyMixer();
  const submix = mixer.createSubmix({ effects: [filter(), delay({ time: 0.1 })] });
  const echo = submix.effects.get(delay);
  submix.configure({ effects: [delay({ time: 0.3 }), filter({ mode: "highpass" })] });
  expect(() => submix.configure({ volume: 0, effects: [], parent: submix })).toThrow(/parent must be a submix outside/);
  expect([submix.effects.get(0), echo.time.value, submix.effects.length, submix.volume.value]).toEqual([
    echo,
    0.3,
    2,
    1,
  ]);
});

test("a muted submix leaves sends within itself, and a muted master all sends, as they are", async () => {
  const { mixer, play, render } = await steadyMixer();
  const parent = mixer.createSubmix({ muted: true });
  const target = mixer.createSubmix({ parent });
  mixer.master.muted = true;
  play({ submix: parent, sends: [{ to: target }] });
  const take = target.record();
  await render(0.05);
  expect(peak((await take.stop()).getChannelData(0))).toBe(1);
});

test("a cue's changes hold for its loops and its next plays, and it can't come to hold itself", async () => {
  const { mixer, one, level } = await steadyMixer();
  const cue = mixer.createCue({ sounds: [one] });
  const outer = mixer.createCue({ sounds: [cue] });
  mixer.play(cue, { loop: true });
  cue.configure({ volume: 2 });
  mixer.play(outer, { loop: true });
  expect(await level()).toBe(4);
  expect(() => cue.configure({ sounds: [outer] })).toThrow(/within itself/);
  expect(() => cue.configure({ cooldown: 1 })).toThrow(/neither a cooldown nor defaults/);
});

test.each([
  ["rolloff", ({ mixer }) => mixer.createAttenuation({ curve: "linear", maxDistance: 9, rolloff: 2 })],
  ["minDistance", ({ play }) => play({ attenuation: { curve: [[0, 1]], minDistance: 2 } })],
  ["pan", ({ play }) => play({ pan: 1, position: point() })],
  ["submix", ({ play }) => play({ submix: "eq", sendsOnly: true })],
  ["parameter", ({ play }) => play({ parameter: 1 })],
  ["pitch", ({ mixer }) => mixer.play(mixer.createBus(), { pitch: 2 })],
  ["sounds[0].weight", ({ mixer, one }) => mixer.createCue({ sounds: [{ sound: one, weight: 2 }] })],
  ["sounds[0].value", ({ mixer, one }) => mixer.createCue({ sounds: [{ sound: one, value: 2 }] })],
  ["pitchFollows", ({ mixer, one }) => mixer.createCue({ sounds: [one], pitchFollows: true })],
  ["eq", ({ mixer }) => mixer.createSoundClass({ submix: "master", eq: true })],
])("%s is refused where it would do nothing", async (name, call) => {
  const rig = await steadyMixer();
  expect(() => call(rig)).toThrow(`${name} must be left out`);
});

test("a time or a span that says one thing twice is refused", async () => {
  const { mixer, play } = await steadyMixer();
  expect(() => play({ at: { clock: mixer.createClock(), beat: 1, bar: 1 } })).toThrow(/at has no "bar"/);
  expect(() => play({ region: { start: 0, startFrame: 5 } })).toThrow(/region must be a span that gives each end once/);
  expect(() => play().volume.set(0, { seconds: 1 })).toThrow(/set's options has no "seconds"/);
});

test("an assignment is obeyed or refused, and a parameter that does nothing says so", async () => {
  const { mixer, play, level, warnings } = await steadyMixer();
  const voice = play({ position: point(0, 0, -1) });
  expect(() => Object.assign(voice, { position: point() })).toThrow("Call setPosition");
  expect(() => Object.assign(voice, { submix: "eq" })).toThrow("Give it to play");
  expect(() => Object.assign(mixer.createClock(), { tempo: 90 })).toThrow("Call configure({ tempo })");
  expect(() => Object.assign(mixer.listener, { position: point() })).toThrow("Call setPosition");
  expect(() => Object.assign(mixer, { volume: 0 })).toThrow("Use mixer.master.volume");
  voice.pan.set(1);
  expect([voice.pan.value, warnings[0].message]).toEqual([0, expect.stringContaining("has no pan")]);
  voice.endLoop({ at: 0.1 });
  voice.loop = true;
  expect(await level()).toBe(1);
  voice.loop = false;
  expect(() => Object.assign(voice, { loop: true })).toThrow(/can't begin to loop/);
  expect([await level(), await voice.ended]).toEqual([0, "finished"]);
});

describe("a cue's cooldown", () => {
  async function cooldownRig() {
    const rig = await steadyMixer();
    const cue = rig.mixer.createCue({
      sounds: [rig.one],
      cooldown: 0.5,
      defaults: { attenuation: { maxDistance: 10 } },
    });
    return { ...rig, stateOf: (options) => rig.mixer.play(cue, options).state, cue };
  }

  test("holds round every play, in whatever order they are given", async () => {
    const { stateOf } = await cooldownRig();
    expect([{}, { at: 5 }, {}, { at: 4.6 }, { at: 2 }].map(stateOf)).toEqual([
      "playing",
      "scheduled",
      "ended",
      "ended",
      "scheduled",
    ]);
  });

  test("is not taken by a play that is out of earshot, called off or refused by its group", async () => {
    const { mixer, cue, play, stateOf, level } = await cooldownRig();
    mixer.listener.setPosition(point(100));
    mixer.play(cue, { position: point() });
    mixer.play(cue, { at: 0.2 }).stop();
    const group = mixer.createGroup({ limit: 1, rule: "refuse" });
    play({ group });
    const refused = mixer.play(cue, { group });
    await level(0.01);
    expect([await refused.ended, stateOf({ position: point(105) }), stateOf({})]).toEqual([
      "refused",
      "playing",
      "ended",
    ]);
  });
});

test.each(["refuse", "oldest", "quietest", "farthest", "lowestPriority"])(
  "under the rule %j, what is out of earshot takes nothing from what is heard",
  async (rule) => {
    const { mixer, play, level } = await steadyMixer();
    const options = { group: mixer.createGroup({ limit: 1, rule }), attenuation: { maxDistance: 10 } };
    const far = play({ ...options, position: point(20), priority: 5 });
    await level();
    const near = play({ ...options, position: point(1) });
    await level();
    const late = play({ ...options, position: point(20), priority: 5 });
    expect([await level(), await far.ended, await late.ended, near.state]).toEqual([1, "stolen", "refused", "playing"]);
  },
);

test("the occlusion test and inspect get the handle that playing a layered cue returned", async () => {
  const { mixer, one, level } = await steadyMixer();
  const asked = new Set();
  mixer.setOcclusion((_from, _to, voice) => asked.add(voice).size > 0);
  const cue = mixer.createCue({ mode: "layers", sounds: [one, one] });
  const voice = mixer.play(cue, { loop: true, position: point(0, 0, -1) });
  expect(await level(0.5)).toBeCloseTo(2 * 0.5, 4);
  expect([asked.size, asked.has(voice), voice.occlusion.value]).toEqual([1, true, 1]);
  expect((await mixer.inspect()).voices.map((info) => info.voice === voice)).toEqual([true, true]);
});

test.each(["createSubmix", "createBus"])("sends are freed with what %s made", async (create) => {
  const { mixer, play, level } = await steadyMixer();
  const voices = Array.from({ length: 64 }, () => play({ volume: 1 / 64 }));
  for (let round = 0; round < 520; round++) {
    const target = mixer[create]();
    for (const voice of voices) voice.send(target).volume.set(1);
    target.remove();
    if (round % 40 === 0) await level(0.03);
  }
  expect([await level(), mixer.core.link.rowsTaken(Table.Send)]).toEqual([1, 0]);
});

describe("one file that is loaded twice", () => {
  const wavOf = (level) => encodeWav(audioOf(new Float32Array(50_000).fill(level)));

  test("is held once, until the last is unloaded, and each keeps its own name, sprites and voices", async () => {
    const { mixer, level } = await steadyMixer();
    await level();
    const empty = mixer.stats.memory;
    const [first, second] = await Promise.all([
      mixer.load(wavOf(0.25), { name: "first" }),
      mixer.load(wavOf(0.25), { sprites: { a: { end: 0.1 } } }),
    ]);
    const voices = [mixer.play(first, { loop: true }), mixer.play(second, { loop: true, region: "a", volume: 2 })];
    expect([await level(), mixer.stats.memory - empty, first.name === second.name]).toEqual([0.75, 200_000, false]);
    first.unload();
    expect([await level(), mixer.stats.memory - empty, await voices[0].ended]).toEqual([0.5, 200_000, "unloaded"]);
    second.unload();
    expect([await level(), mixer.stats.memory - empty, await voices[1].ended]).toEqual([0, 0, "unloaded"]);
  });

  test("is not taken for another of the same length, and comes back whole after a budget has dropped it", async () => {
    const { mixer, level } = await steadyMixer({ memoryBudget: 250_000 });
    const sounds = [];
    for (const value of [0.25, 0.5, 0.25]) sounds.push(await mixer.load(wavOf(value)));
    for (const sound of sounds) mixer.play(sound);
    expect(await level()).toBe(1);
  });
});
