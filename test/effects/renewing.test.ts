import { defineEffect, Ramp } from "tutti-audio/effects";
import { defineSource } from "tutti-audio/sources";
import { expect, test } from "vitest";
import { clickOf, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT } from "../support/signals.ts";

const AMOUNT = { default: 1, min: 0, max: 4 };

/** One version of an effect that multiplies by `factor`, by all of its parameters and by its settings. */
const scale = (factor, params = { amount: AMOUNT }, data = {}) =>
  defineEffect({
    name: "scale",
    params,
    data,
    create(setup) {
      const gain = new Ramp();
      return {
        process(block, frames, values) {
          const all = [...Object.keys(params).map((name) => values[name]), ...Object.values(setup.data)];
          gain.target = all.reduce((product, value) => product * value, factor);
          gain.begin(frames);
          for (const samples of block) for (let i = 0; i < frames; i++) samples[i] *= gain.at(i);
        },
        reset: () => gain.reset(),
      };
    },
  });

/** `amount` lies in another column here. */
const MOVED = { trim: { default: 0.5, min: 0, max: 1 }, amount: AMOUNT };

/** Each puts a chain on a sound, and returns the voice or the submix that has it. */
const OWNERS = {
  submix({ mixer }, sound, options) {
    const submix = mixer.createSubmix({ name: "sfx", ...options });
    mixer.play(sound, { loop: true, submix });
    return submix;
  },
  loop: ({ mixer }, sound, options) => mixer.play(sound, { loop: true, ...options }),
  "one-shot": ({ mixer }, sound, options) => mixer.play(sound, options),
  layers: ({ mixer }, sound, options) =>
    mixer.play(mixer.createCue({ mode: "layers", volume: 0.5, sounds: [sound, sound] }), options),
  item: ({ mixer }, sound, options) => mixer.play(mixer.createCue({ sounds: [{ sound, ...options }] })),
};
const WITH_HANDLES = ["submix", "loop", "one-shot", "layers"];

async function running(owner, options, first = scale(1)) {
  const rig = await steadyMixer();
  await rig.mixer.addModule(first);
  const storm = rig.mixer.createParameter({ name: "storm", default: 0.5 });
  const part = OWNERS[owner](rig, await rig.load(new Float32Array(96000).fill(1)), options);
  await rig.level();
  const levelWith = (next) => rig.mixer.addModule(next).then(() => rig.level());
  return { ...rig, storm, part, levelWith };
}

test.each(Object.keys(OWNERS))("new code takes over with no click: %s", async (owner) => {
  const click = await clickOf(async (rig) => {
    await rig.mixer.addModule(scale(1));
    OWNERS[owner](rig, rig.tone, { effects: [{ type: "scale", amount: 0.5 }] });
    return () => rig.mixer.addModule(scale(-2, MOVED));
  });
  expect(click).toBeLessThan(CLICK_LIMIT);
});

test.each(WITH_HANDLES)("a handle keeps its values, and gets the new parameters: %s", async (owner) => {
  const { part, level, levelWith, warnings } = await running(owner, { effects: [{ type: "scale" }] });
  const effect = part.effects.get("scale");
  effect.amount.set(2);
  expect(await levelWith(scale(3, MOVED))).toBeCloseTo(3 * 0.5 * 2);
  effect.amount.set(4);
  effect.trim.set(1);
  expect(await level()).toBeCloseTo(3 * 4);
  effect.bypassed = true;
  expect(await levelWith(scale(5))).toBeCloseTo(1);
  effect.bypassed = false;
  effect.mix.set(0.5);
  expect(await levelWith(scale(7))).toBeCloseTo((7 * 4 + 1) / 2);
  expect([[...part.effects], warnings]).toEqual([[effect], []]);
});

test.each(Object.keys(OWNERS))(
  "a curve follows its parameter to another column, and outlasts it: %s",
  async (owner) => {
    const points = [
      [0, 0],
      [1, 4],
    ];
    const curves = [{ by: "storm", target: "effects.scale.amount", points }];
    const { mixer, storm, level, levelWith } = await running(owner, { effects: [{ type: "scale" }], curves });
    expect(await levelWith(scale(3, MOVED))).toBeCloseTo(3 * 0.5 * 2);
    storm.set(1);
    expect(await level()).toBeCloseTo(3 * 0.5 * 4);
    expect(await levelWith(scale(3, { trim: MOVED.trim }))).toBeCloseTo(3 * 0.5);
    await mixer.addModule(scale(9));
    expect(await levelWith(scale(5))).toBeCloseTo(5 * 4);
  },
);

test("a mix, and a change that waits, hold on", async () => {
  const { mixer, part, level, levelWith } = await running("submix", { effects: [{ type: "scale" }] });
  const mix = mixer.createMix({ submixes: { sfx: { effects: { scale: { amount: 2 } } } }, fadeIn: 0, fadeOut: 0 });
  mix.push();
  part.effects.get("scale").amount.set(4, { at: mixer.time + 0.4 });
  expect(await levelWith(scale(3, MOVED))).toBeCloseTo(3 * 0.5 * 2);
  mix.pop();
  expect(await level()).toBeCloseTo(3 * 0.5);
  expect(await level()).toBeCloseTo(3 * 0.5 * 4);
});

test("new defaults are heard where nothing was given, and what was given is made to fit", async () => {
  const first = scale(1, MOVED, { fixed: { default: 1 }, other: { default: 1 } });
  const { part, levelWith } = await running("loop", { effects: [{ type: "scale", amount: 4, fixed: 2 }] }, first);
  const effect = part.effects.get("scale");
  const params = { amount: { ...AMOUNT, max: 3 }, trim: { ...MOVED.trim, default: 0.25 } };
  expect(await levelWith(scale(1, params, { fixed: { default: 1 }, other: { default: 5 } }))).toBeCloseTo(0.75 * 10);
  expect([effect.amount.value, effect.trim.value]).toEqual([3, 0.25]);
  expect(await levelWith(scale(1, {}, { fixed: { default: 0.5, min: 0, max: 1 } }))).toBeCloseTo(0.5);
});

test("the same code again leaves an effect running", async () => {
  const same = scale(0);
  const { mixer, render } = await running("submix", { effects: [{ type: "scale" }] }, same);
  await mixer.addModule(same);
  expect(Math.max(...(await render(0.1))[0])).toBe(0);
});

test("a procedural source goes over to its new code, with its voice's parameters", async () => {
  const flat = (factor) =>
    defineSource({
      name: "flat",
      params: { amount: AMOUNT },
      create: () => ({
        process: ([samples], frames, { amount }) => void samples.fill(factor * amount, 0, frames),
        reset() {},
      }),
    });
  const { mixer, level, render } = await steadyMixer();
  await mixer.addModule(flat(0.1));
  const voice = mixer.play({ type: "flat" });
  voice.source.amount.set(2);
  expect(await level()).toBeCloseTo(0.2);
  await mixer.addModule(flat(0.2));
  const [heard] = await render(0.16);
  expect(Math.max(...heard.map((x, i) => Math.abs(x - (heard[i - 1] ?? 0.2))))).toBeLessThan(CLICK_LIMIT);
  expect(heard.at(-1)).toBeCloseTo(0.4);
  voice.source.amount.set(3);
  expect([await level(), voice.state]).toEqual([expect.closeTo(0.6), "playing"]);
});
