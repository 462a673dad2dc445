import { filter } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { steadyMixer } from "../support/mixing.ts";
import { frequencyOf, RATE, sine } from "../support/signals.ts";

/** Sound `i` is a constant 2^i, so that a level tells which are playing. */
async function cueRig(options = {}) {
  const rig = await steadyMixer(options);
  const sounds = await Promise.all([1, 2, 4, 8].map((level) => rig.load(new Float32Array(200).fill(level))));
  const draw = async (cue, count) => {
    const start = rig.mixer.time;
    for (let i = 0; i < count; i++) rig.mixer.play(cue, { at: start + (i * 256) / RATE });
    const [out] = await rig.render((count * 256) / RATE);
    return Array.from({ length: count }, (_, i) => out[i * 256 + 50]);
  };
  return { ...rig, sounds, draw };
}

test("random plays each once a round, never one twice running, and follows the seed", async () => {
  const run = async (seed) => {
    const { mixer, sounds, draw } = await cueRig({ seed });
    return draw(mixer.createCue({ sounds }), 200);
  };
  const picks = await run(5);
  for (let i = 0; i < 200; i += 4) expect(picks.slice(i, i + 4).sort()).toEqual([1, 2, 4, 8]);
  expect(picks.filter((pick, i) => pick === picks[i - 1])).toEqual([]);
  expect(await run(5)).toEqual(picks);
  expect(await run(6)).not.toEqual(picks);
});

test("sequence goes round, by name, and weighted follows its weights", async () => {
  const { mixer, sounds, draw } = await cueRig();
  mixer.createCue({ name: "steps", sounds, mode: "sequence" });
  expect(await draw("steps", 6)).toEqual([1, 2, 4, 8, 1, 2]);
  const picks = await draw(
    mixer.createCue({ mode: "weighted", sounds: [{ sound: sounds[0], weight: 9 }, sounds[1]] }),
    2000,
  );
  expect(Math.abs(picks.filter((pick) => pick === 2).length - 200)).toBeLessThan(45);
});

test("volume and pitch are drawn from their ranges, and multiply the voice's own", async () => {
  const { mixer, sounds, draw, load, render } = await cueRig();
  const volumes = await draw(mixer.createCue({ sounds: [sounds[0]], volume: [0.5, 0.7] }), 300);
  expect([Math.min(...volumes), Math.max(...volumes)]).toEqual([expect.closeTo(0.5, 2), expect.closeTo(0.7, 2)]);
  const voice = mixer.play(mixer.createCue({ sounds: [await load(sine(1000, 1))], pitch: [1.1, 1.2] }));
  voice.pitch.set(2);
  expect(Math.abs(frequencyOf((await render(0.2))[0].subarray(100)) - 2300)).toBeLessThan(100);
});

test("a cooldown refuses plays that come too soon, which draw nothing", async () => {
  const { mixer, sounds, draw } = await cueRig();
  const cue = mixer.createCue({ sounds, mode: "sequence", cooldown: 512 / RATE });
  expect(await draw(cue, 5)).toEqual([1, 0, 2, 0, 4]);
  expect(await mixer.play(cue).ended).toBe("refused");
});

test("layers play together under one handle, and can be cues themselves", async () => {
  const { mixer, sounds, level } = await cueRig();
  const inner = mixer.createCue({ sounds: sounds.slice(2), mode: "sequence" });
  const cue = mixer.createCue({
    mode: "layers",
    sounds: [sounds[0], { sound: sounds[1], volume: 0.5 }, inner],
    defaults: { loop: true },
  });
  const voice = mixer.play(cue);
  expect(await level()).toBe(6);
  voice.volume.set(0.5);
  voice.send("eq").volume.set(1);
  expect([await level(), voice.volume.value, voice.state]).toEqual([6, 0.5, "playing"]);
  const highpass = voice.effects.add(filter({ mode: "highpass" }));
  expect(await level()).toBeCloseTo(0, 5);
  voice.effects.remove(highpass);
  const next = voice.crossfadeTo(cue, { fade: 0.05 });
  // The new voice keeps the send, which doubles it.
  expect([await level(), await voice.ended]).toEqual([20, "stopped"]);
  next.stop();
  expect(await level()).toBe(0);
});

test.each([
  ["oldest", ["stolen", undefined], 6],
  ["refuse", [undefined, "refused"], 3],
])("under the rule %s, a layered cue counts once and goes as one", async (rule, reasons, expected) => {
  const { mixer, sounds, level } = await cueRig();
  const defaults = { loop: true, group: mixer.createGroup({ limit: 1, rule }) };
  const cue = mixer.createCue({ mode: "layers", sounds: sounds.slice(0, 2), defaults });
  const voices = [mixer.play(cue), mixer.play(cue, { volume: 2, at: 0.05 })];
  expect(await level()).toBe(expected);
  expect(await Promise.all(voices.map((voice) => (voice.state === "ended" ? voice.ended : undefined)))).toEqual(
    reasons,
  );
});

test("a blend crossfades with equal power as its parameter moves", async () => {
  const { mixer, sounds, level } = await cueRig();
  const cue = mixer.createCue({
    mode: "blend",
    sounds: sounds.slice(0, 3).map((sound, i) => ({ sound, value: 1000 * 2 ** i })),
  });
  const voice = mixer.play(cue, { loop: true, parameter: 2000 });
  expect(await level(128 / RATE)).toBe(2);
  for (const [revs, expected] of [
    [0, 1],
    [1500, 3 * Math.SQRT1_2],
    [2500, 2 * Math.cos(Math.PI / 8) + 4 * Math.sin(Math.PI / 8)],
    [9000, 4],
  ]) {
    voice.parameter.set(revs);
    expect(await level()).toBeCloseTo(expected, 5);
  }
});

test("and can make the pitch follow", async () => {
  const { mixer, load, render } = await cueRig();
  const sounds = [
    { sound: await load(sine(100, 1)), value: 1000 },
    { sound: await load(sine(400, 1)), value: 4000 },
  ];
  mixer.play(mixer.createCue({ mode: "blend", sounds, pitchFollows: true }), { loop: true, parameter: 2500 });
  expect(frequencyOf((await render(0.3))[0].subarray(100))).toBeCloseTo(250, 1);
});

test("wrong cues are refused", async () => {
  const { mixer, sounds } = await cueRig();
  expect(() => mixer.createCue({ sounds: [] })).toThrow(/at least one sound/);
  expect(() => mixer.createCue({ sounds: ["step.ogg"] })).toThrow(/sounds\[0\] must be/);
  expect(() => mixer.createCue({ sounds, defaults: { volume: -3 } })).toThrow(/volume must be/);
  expect(() => mixer.createCue({ sounds: [mixer.createCue({ sounds, cooldown: 1 })] })).toThrow(/within another/);
  expect(() => mixer.createCue({ sounds, pitch: [2, 1] })).toThrow(/pitch must be .* the least and the most/);
  expect(() => mixer.createCue({ sounds, mode: "blend" })).toThrow(/sounds\[0\]\.value/);
});

test("a cooldown goes by when plays on a clock will sound, and a refused crossfade leaves the old voice", async () => {
  const { mixer, sounds, level } = await cueRig();
  const clock = mixer.createClock();
  const cue = mixer.createCue({ sounds: [sounds[0]], cooldown: 0.1, defaults: { volume: 0.25 } });
  const times = [clock.beat(1), clock.bar(1), clock.beat(4.1)];
  expect(times.map((at) => mixer.play(cue, { at }).state)).toEqual(["scheduled", "scheduled", "ended"]);
  const next = mixer.play(cue, { loop: true, volume: undefined }).crossfadeTo(cue, { fade: 0.02 });
  expect([await level(), await next.ended]).toEqual([0.25, "refused"]);
});

test("a layered cue is metered and ranked by its loudest layer, and holds its place while any plays", async () => {
  const { mixer, sounds, load, play, level } = await cueRig();
  const group = mixer.createGroup({ limit: 1, rule: "quietest" });
  const long = await load(new Float32Array(RATE).fill(0.5));
  const cue = mixer.createCue({ mode: "layers", sounds: [{ sound: sounds[0], volume: 0 }, long] });
  const quiet = play({ group, volume: 0.01 });
  await level();
  const readings = [];
  mixer.play(cue, { group }).onEnvelope(([reading]) => readings.push(reading));
  expect([await level(), await quiet.ended, readings.at(-1)]).toEqual([0.5, "stolen", expect.closeTo(0.5, 3)]);
  const late = play({ group, volume: 0.01 });
  expect([await level(), await late.ended]).toEqual([0.5, "refused"]);
});
