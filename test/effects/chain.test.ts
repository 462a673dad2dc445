import { defineEffect, delay, limiter } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { point, steadyMixer, testMixer } from "../support/mixing.ts";
import { maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

const mapping = (name, map, extra = {}) =>
  defineEffect({
    name,
    params: { amount: { default: 1, min: -10, max: 10 } },
    create: () => ({
      process(block, frames, { amount }) {
        for (const samples of block) for (let i = 0; i < frames; i++) samples[i] = map(samples[i], amount);
      },
      reset() {},
      ...extra,
    }),
  });

const times = mapping("times", (x, amount) => x * amount);
const plus = mapping("plus", (x, amount) => x + amount);

async function rigWith(...definitions) {
  const rig = await steadyMixer();
  for (const definition of [times, plus, ...definitions]) await rig.mixer.addModule(definition);
  return { ...rig, play: (effects, options = {}) => rig.play({ effects, ...options }) };
}

describe("editing a chain while it plays", () => {
  test.each([
    ["virtual", { position: point(10), attenuation: { maxDistance: 5 } }],
    ["scheduled", { at: 60 }],
  ])("effects that are taken off a %s voice don't count towards the limit", async (_, options) => {
    const { play, level, warnings } = await rigWith();
    const { effects } = play([plus()], options);
    for (let round = 0; round < 10; round++) {
      for (let i = 0; i < 1000; i++) {
        const added = effects.add(times());
        effects.move(added, 0);
        added.remove();
      }
      await level(0.01);
    }
    expect([[...effects].map(({ type }) => type), warnings]).toEqual([["plus"], []]);
  });

  test("effects run in order, and can be added, moved, bypassed, blended and removed", async () => {
    const { play, level } = await rigWith();
    const { effects } = play([times({ amount: 3 }), { type: "plus", amount: 2 }]);
    expect(await level()).toBe(5);
    effects.move(effects.get(plus), 0);
    expect(await level()).toBe(9);
    const last = effects.add(times({ amount: 2 }));
    expect([await level(), [...effects].map(({ type }) => type)]).toEqual([18, ["plus", "times", "times"]]);
    last.mix.set(0.5);
    effects.get(times).amount.set(4);
    expect(await level()).toBe(18);
    effects.get("plus").bypassed = true;
    expect(await level()).toBe(6);
    last.remove();
    effects.remove(times);
    expect([await level(), effects.length]).toEqual([1, 1]);
    expect(() => effects.get(times)).toThrow(/in the chain, which has "plus"/);
  });

  test("edits made in one tick end in the order that the game sees", async () => {
    const { play, level } = await rigWith();
    const { effects } = play([times({ amount: 2 }), plus({ amount: 1 }), times({ amount: 3 })]);
    await level();
    const [a, b, c] = effects;
    effects.move(a, 2);
    effects.add(plus({ amount: 5 }), 2);
    effects.move(c, 0);
    b.remove();
    effects.add(plus({ amount: 7 }), 1);
    await level();
    expect(await level()).toBe(
      [...effects].reduce((x, { type, amount }) => (type === "plus" ? x + amount.value : x * amount.value), 1),
    );
  });

  test("the dry share of an effect with latency is delayed to match", async () => {
    const { mixer, load, render } = await rigWith();
    const samples = noise(2000);
    mixer.play(await load(samples), { effects: [limiter({ mix: 0.5, truePeak: false })] });
    expect(maxDifference((await render(0.1))[0].subarray(96, 2096), samples)).toBeLessThan(1e-7);
  });
});

describe("the contract", () => {
  test("`previous` is the last block's value, and the first block has no ramp", async () => {
    const seen = [];
    const spy = defineEffect({
      name: "spy",
      params: { x: { default: 0, min: 0, max: 6 } },
      create: () => ({
        process: (_block, _frames, { x }, { previous }) => void seen.push([previous.x, x]),
        reset() {},
      }),
    });
    const { play, render } = await rigWith(spy);
    const voice = play([spy({ x: 6 })]);
    await render(128 / RATE);
    voice.effects.get(spy).x.set(0);
    await render(256 / RATE);
    expect(seen).toEqual([
      [6, 6],
      [6, 5],
      [5, 4],
    ]);
  });

  test("processors are pooled, and reset before each use", async () => {
    const calls = [];
    const counted = defineEffect({
      name: "counted",
      data: { label: { default: "a" } },
      create({ data }) {
        calls.push(`create ${data.label}`);
        return { process() {}, reset: () => void calls.push("reset") };
      },
    });
    const { play, level } = await rigWith(counted);
    for (const label of ["a", "a", "b"]) {
      play([counted({ label })], { loop: false });
      await level();
    }
    expect(calls).toEqual(["create a", "reset", "reset", "create b", "reset"]);
  });

  test("an effect can make stereo of a mono voice, which stays as loud", async () => {
    const { mixer, load, render } = await testMixer();
    mixer.play(await load(Float32Array.of(1)), {
      effects: [delay({ pingPong: true, time: 0.1, feedback: 0.5, mix: 0.5 })],
    });
    const [left, right] = await render(0.3);
    expect([left[0], right[0]]).toEqual([expect.closeTo(0.5 * Math.SQRT1_2), expect.closeTo(0.5 * Math.SQRT1_2)]);
    expect([right[4800], left[9600]]).toEqual([0, 0]);
    expect(Math.min(left[4800], right[9600])).toBeGreaterThan(0.05);
  });

  test("a tail that never ends is faded out after a minute", async () => {
    const { mixer, play, render } = await rigWith();
    play([plus()], { loop: false });
    const [out] = await render(61);
    expect([out[59 * RATE], peak(out.subarray(60.5 * RATE)), mixer.stats.ringingVoices]).toEqual([1, 0, 0]);
  });

  test("an effect that was not added says what to do", async () => {
    const { play } = await rigWith();
    const missing = mapping("missing", (x) => x);
    expect(() => play([missing()])).toThrow(/no effect named "missing".*mixer\.addModule\(url\)/);
  });

  test("a built-in's name can't be taken", async () => {
    const { mixer } = await rigWith();
    await expect(mixer.addModule(mapping("delay", (x) => x))).rejects.toThrow(/name of a built-in effect/);
  });
});

describe("a failing effect is bypassed and named, and the rest plays on", () => {
  const boom = () => {
    throw new Error("boom");
  };
  const failures = {
    throws: mapping("throws", (x, amount) => (amount === 1 ? x : boom())),
    nan: mapping("nan", (x, amount) => (amount === 1 ? x : Number.NaN)),
    huge: mapping("huge", (x, amount) => (amount === 1 ? x : 1e30)),
    badReset: mapping("badReset", (x) => x, { reset: boom }),
    badCreate: defineEffect({ name: "badCreate", params: times.definition.params, create: boom }),
  };

  test.each(
    Object.keys(failures).flatMap((name) => [
      [name, "voice"],
      [name, "submix"],
    ]),
  )("%s on a %s", async (name, place) => {
    const { mixer, load, render, warnings } = await rigWith(failures[name]);
    const effects = [failures[name](), times({ amount: 0.5 })];
    const submix = mixer.createSubmix({ effects: place === "submix" ? effects : [] });
    const voice = mixer.play(await load(sine(100, 1)), { submix, effects: place === "voice" ? effects : [] });
    (place === "voice" ? voice : submix).effects.get(name).amount.to(2, { at: 0.05 });
    expect(maxDifference((await render(0.2))[0], sine(100, 0.2, { amplitude: 0.25 }))).toBeLessThan(1e-7);
    expect(warnings).toEqual([{ code: "effect-failed", message: expect.stringContaining(`"${name}"`) }]);
  });
});

test("a sidechain is refused by a built-in effect that would not listen to it", async () => {
  const { mixer } = await testMixer();
  expect(() => mixer.master.effects.add(limiter({ sidechain: mixer.eq }))).toThrow(/sidechain must be left out/);
  expect(mixer.master.effects.add({ type: "gate", sidechain: mixer.eq }).type).toBe("gate");
});
