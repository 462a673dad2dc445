import { filter } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { clickOf, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

const only = (to, send = {}) => ({ sendsOnly: true, sends: [{ to, ...send }] });

test("a chain of buses adds no delay, in whatever order it was made", async () => {
  const { mixer, load, render } = await testMixer();
  const [c, a] = [mixer.createBus(), mixer.createBus()];
  mixer.createBus({ name: "b" });
  const stereo = [noise(4800), noise(4800, { seed: 2 })];
  mixer.play(c);
  mixer.play("b", only(c));
  mixer.play(a, only("b"));
  mixer.play(await load(stereo), only(a));
  expect(await render(0.1)).toEqual(stereo);
});

test("a bus plays any number of times, like the sound itself", async () => {
  const ways = [
    { position: { x: 3, y: 0, z: -1 }, lowpass: 900 },
    { highpass: 2000, effects: [filter()], sends: [{ to: "reverb" }] },
  ];
  const run = async (throughBus) => {
    const { mixer, load, render } = await testMixer();
    const sound = await load(noise(4800));
    const bus = mixer.createBus({ channels: 1 });
    if (throughBus) mixer.play(sound, only(bus));
    for (const options of ways) mixer.play(throughBus ? bus : sound, options);
    return (await render(0.1))[1];
  };
  expect(maxDifference(await run(true), await run(false))).toBeLessThan(1e-6);
});

test.each([
  [true, 0.5],
  [false, 0],
])("with pre: %s a send takes %f of a steady level that the voice's high-pass removes", async (pre, expected) => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const bus = mixer.createBus({ channels: 1 });
  mixer.play(bus);
  const options = {
    loop: true,
    effects: [filter({ mode: "highpass" })],
    volume: 0.1,
    ...only(bus, { pre, volume: 0.5 }),
  };
  mixer.play(await load(new Float32Array(100).fill(1)), options);
  expect((await render(0.1))[0].at(-1)).toBeCloseTo(expected, 5);
});

test("a send after the effects has the voice's volume and attenuation, but not its pan", async () => {
  const { mixer, load, render } = await testMixer();
  const bus = mixer.createBus();
  mixer.play(bus);
  mixer.play(await load(new Float32Array(1000).fill(1)), { volume: 0.5, position: { x: 4, y: 0, z: 0 }, ...only(bus) });
  expect((await render(0.01)).map((samples) => samples[0])).toEqual(
    Array(2).fill(expect.closeTo(0.125 * Math.SQRT1_2, 6)),
  );
});

test("a loop adds one block", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const [a, b] = [mixer.createBus({ channels: 1 }), mixer.createBus({ channels: 1 })];
  mixer.play(a, { sends: [{ to: b }] });
  mixer.play(b, only(a, { volume: 0.5 }));
  mixer.play(await load(Float32Array.of(1)), { ...only(a), at: 5 / RATE });
  const [out] = await render(0.01);
  expect([...out.entries()].filter(([, x]) => x !== 0)).toEqual([
    [5, 1],
    [133, 0.5],
    [261, 0.25],
    [389, 0.125],
  ]);
});

test("a loop with far too much gain stays bounded, and one with little dies to true silence", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const bus = mixer.createBus({ channels: 1 });
  const loop = mixer.play(bus, { sends: [{ to: bus, volume: 100 }] });
  mixer.play(await load(noise(500)), only(bus));
  const [out] = await render(2);
  expect(peak(out)).toBeLessThan(2.5);
  expect(peak(out.subarray(RATE))).toBeGreaterThan(1);
  loop.send(bus).volume.set(0.5);
  expect(peak((await render(1))[0].subarray(RATE / 2))).toBe(0);
});

test("joining, leaving and unloading leave no click", async () => {
  const arrange = ({ mixer, tone }) => {
    const bus = mixer.createBus();
    const talker = mixer.play(tone, only(bus));
    const listeners = [];
    return [
      () => listeners.push(mixer.play(bus)),
      () => talker.send(bus).volume.set(0),
      () => talker.send(bus, { pre: true }).volume.set(1),
      () => bus.unload(),
      async () => expect(await listeners[0].ended).toBe("unloaded"),
    ];
  };
  expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
});

test("a bus has no position in time", async () => {
  const { mixer, load } = await testMixer();
  const bus = mixer.createBus({ name: "radio" });
  expect(() => mixer.play(bus, { offset: 1 })).toThrow(/for loaded and streamed sounds/);
  expect(() => mixer.play(bus).seek(1)).toThrow(/can seek/);
  expect(() => mixer.createSubmix({ name: "radio" })).toThrow(/not yet that of a bus/);
  const sound = await load(sine(100, 0.1));
  expect(() => mixer.play(sound, { submix: "radio" })).toThrow(/submix must be a submix/);
});
