import fc from "fast-check";
import { convolution, reverb } from "tutti-audio/effects";
import { afterEach, expect, test, vi } from "vitest";
import { joined, point, testMixer } from "../support/mixing.ts";
import { scheduleRandomScene } from "../support/random-scene.ts";
import { maxDifference, noise, RATE, rms } from "../support/signals.ts";

afterEach(() => vi.unstubAllGlobals());

async function renderScene(scene, options, splits = []) {
  const rig = await testMixer({ limiter: true, ...options });
  await scheduleRandomScene(rig, scene);
  const edges = [0, ...splits.toSorted((a, b) => a - b), 24000];
  const parts = [];
  for (let i = 1; i < edges.length; i++) parts.push(await rig.render((edges[i] - edges[i - 1]) / RATE));
  return {
    simd: rig.mixer.stats.simd,
    samples: joined(...[...parts[0].keys()].flatMap((channel) => parts.map((part) => part[channel]))),
  };
}

test("the output is the same however the render calls are split", async () => {
  const splits = fc.array(fc.integer({ min: 0, max: 24000 }), { minLength: 1, maxLength: 30 });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 1000 }), splits, async (scene, at) => {
    expect(maxDifference((await renderScene(scene, {}, at)).samples, (await renderScene(scene, {})).samples)).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
});

test("the seed decides the randomness", async () => {
  const [a, b, c] = [
    await renderScene(3, { seed: 7 }),
    await renderScene(3, { seed: 7 }),
    await renderScene(3, { seed: 8 }),
  ];
  expect(maxDifference(a.samples, b.samples)).toBe(0);
  expect(maxDifference(a.samples, c.samples)).toBeGreaterThan(1e-3);
});

test.each([1, 2, 4, 6, 8])("the SIMD kernels agree with their twins on %i channels", async (channels) => {
  for (const scene of [channels, channels + 10, channels + 20]) {
    const [simd, plain] = [await renderScene(scene, { channels }), await renderScene(scene, { channels, simd: false })];
    expect([simd.simd, plain.simd]).toEqual([true, false]);
    expect(rms(simd.samples)).toBeGreaterThan(0.005);
    expect(maxDifference(simd.samples, plain.samples)).toBeLessThan(1e-5);
  }
});

test("simd: false holds for the reverb, convolution and binaural rendering too", async () => {
  let instances = 0;
  class Counted extends WebAssembly.Instance {
    constructor(module, imports) {
      super(module, imports);
      instances++;
    }
  }
  vi.stubGlobal("WebAssembly", Object.create(WebAssembly, { Instance: { value: Counted } }));
  const run = async (simd) => {
    const { mixer, load, render, warnings } = await testMixer({ simd });
    await mixer.setSpatializer("binaural");
    const effects = [convolution({ response: await load(noise(3000)) }), reverb()];
    mixer.play(await load(noise(4800, { seed: 2 })), { effects, position: point(1, 1) });
    const samples = joined(...(await render(0.2)));
    expect(warnings).toEqual([]);
    return samples;
  };
  const plain = await run(false);
  expect(instances).toBe(0);
  expect(rms(plain)).toBeGreaterThan(0.01);
  expect(maxDifference(await run(true), plain)).toBeLessThan(1e-5);
  // The mixer's own kernels and its reverb, and the three that were asked for.
  expect(instances).toBe(5);
});

test("a game that reacts to `ended` gets its turn at the same frames however the calls are split", async () => {
  const chain = async (seconds) => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const sound = await load(noise(1000));
    const again = () => mixer.play(sound).ended.then((reason) => reason === "finished" && again());
    again();
    const parts = [];
    for (const length of seconds) parts.push((await render(length))[0]);
    await mixer.close();
    return joined(...parts);
  };
  const whole = await chain([0.3]);
  expect(rms(whole.subarray(12000))).toBeGreaterThan(0.2);
  expect(await chain([0.021, 0.0005, 0.1785, 0.1])).toEqual(whole);
});

test("loading a large sound in mid-render, which moves the kernels' memory, changes nothing", async () => {
  const run = async (loadsMore) => {
    const rig = await testMixer();
    await scheduleRandomScene(rig, 4);
    await rig.render(0.2005);
    if (loadsMore) await rig.load(new Float32Array(5e6));
    return (await rig.render(0.2))[0];
  };
  expect(await run(true)).toEqual(await run(false));
});
