import { followMouth } from "tutti-audio";
import { expect, test } from "vitest";
import { joined, testMixer } from "../support/mixing.ts";
import { noise, RATE, sine } from "../support/signals.ts";
import { VOWELS, vowel } from "../support/vowels.ts";

const CLOSED = { open: 0, wide: 0, round: 0 };
const shapeOf = ({ open, wide, round }) => ({ open, wide, round });
const [AH, EE, OO] = [VOWELS.hod[0], VOWELS.heed[0], VOWELS.whod[0]];

async function shapeFor(channels, { sampleRate = RATE, ...options } = {}) {
  const { mixer, load } = await testMixer({ sampleRate });
  const mouth = followMouth(mixer.play(await load(channels), options));
  await mixer.render(0.25);
  const shape = shapeOf(mouth);
  await mixer.close();
  return shape;
}

test.for([
  ["man", 0],
  ["woman", 1],
  ["child", 2],
] as const)("a %s's vowels take the shapes of phonetics", async ([, talker]) => {
  const [ee, eh, ah, aw, oo] = await Promise.all(
    Object.values(VOWELS).map((each) => shapeFor(vowel(each[talker], 0.4))),
  );
  expect(ah.open).toBeGreaterThan(0.9);
  expect(eh.open).toBeGreaterThan(ee.open + 0.25);
  expect(aw.open).toBeGreaterThan(oo.open + 0.25);
  expect(ee.wide).toBeGreaterThan(0.9);
  expect(oo.round).toBeGreaterThan(0.5);
  expect(aw.round).toBeGreaterThan(ah.round + 0.3);
  for (const value of [ee.round, eh.round, ah.wide, aw.wide, oo.wide]) expect(value).toBeLessThan(0.05);
});

test.for([
  ["30 dB less", { volume: 0.03 }],
  ["distance", { position: { x: 20, y: 0, z: 0 } }],
  ["a mixer at 8 kHz", { sampleRate: 8000 }],
  ["a mixer at 44.1 kHz", { sampleRate: 44100 }],
] as const)("%s leaves the shapes as they are", async ([, options]) => {
  for (const sound of [AH, EE, OO].map((each) => vowel(each, 0.4))) {
    const [plain, changed] = [await shapeFor(sound), await shapeFor(sound, options)];
    for (const name of ["open", "wide", "round"]) expect(Math.abs(changed[name] - plain[name])).toBeLessThan(0.15);
  }
});

test("either channel of a stereo sound moves it", async () => {
  expect((await shapeFor([new Float32Array(RATE), vowel(AH, 1)])).open).toBeGreaterThan(0.9);
});

test("silence, a faint room and a hiss leave it shut, and nothing takes it out of range", async () => {
  const hiss = noise(RATE).map((x, i, all) => x - (all[i - 1] ?? 0));
  for (const sound of [new Float32Array(RATE), noise(RATE, { amplitude: 0.001 }), hiss])
    expect((await shapeFor(sound)).open).toBeLessThan(0.1);
  for (const sound of [sine(440, 1), new Float32Array(RATE).fill(1), noise(RATE, { amplitude: 1e6 })])
    for (const value of Object.values(await shapeFor(sound))) expect(value >= 0 && value <= 1).toBe(true);
});

test("it moves with a scheduled voice, within 50 ms of what has been rendered, and shuts at the end", async () => {
  const { mixer, load } = await testMixer();
  const mouth = followMouth(mixer.play(await load(joined(vowel(EE, 0.3), vowel(OO, 0.3))), { at: 0.2 }));
  const shapes = [];
  while (mixer.time < 1) {
    await mixer.render(0.005);
    shapes.push({ time: mixer.heardTime, ...shapeOf(mouth) });
  }
  for (const [name, time] of [
    ["wide", 0.2],
    ["round", 0.5],
  ] as const) {
    const lag = shapes.find((shape) => shape[name] > 0.5).time - time;
    expect(lag).toBeGreaterThanOrEqual(0);
    expect(lag).toBeLessThan(0.05);
  }
  expect(shapeOf(mouth)).toEqual(CLOSED);
});

test("it shuts through a pause and after stop, follows a cue's layer, and takes a voice that has ended", async () => {
  const { mixer, load, warnings } = await testMixer();
  const [silent, speech] = [await load(new Float32Array(3 * RATE)), await load(vowel(AH, 3))];
  const voice = mixer.play(mixer.createCue({ mode: "layers", sounds: [silent, speech] }));
  const mouth = followMouth(voice);
  const openAfter = async (act) => {
    act();
    await mixer.render(0.3);
    return Math.round(mouth.open);
  };
  const acts = [() => {}, () => voice.pause(), () => voice.resume(), mouth.stop];
  const opens = [];
  for (const act of acts) opens.push(await openAfter(act));
  expect(opens).toEqual([1, 0, 1, 0]);
  voice.stop();
  await mixer.render(0.3);
  expect([shapeOf(followMouth(voice)), warnings]).toEqual([CLOSED, []]);
  expect(() => followMouth(speech)).toThrow(/^voice must be/);
});
