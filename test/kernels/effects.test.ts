import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { FILTER_MODES } from "../../src/dsp/state-variable-filter.ts";
import { EffectRig } from "../../src/effects/rig.ts";
import { compressor, delay, distortion, eq, filter, limiter } from "../../src/effects.ts";
import { kernelSetup } from "../../src/kernels/effects.ts";
import { testMixer } from "../support/mixing.ts";
import { maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

afterEach(() => vi.unstubAllGlobals());

/** Noise that swells, stops and starts again, so that envelopes rise, hold, fall and rest. */
const bursts = (frames: number, seed: number) =>
  noise(frames, { seed }).map((x, i) => (i % 5000 < 3500 ? x * (0.05 + (i % 1700) / 1700) : 0));

/** The kernel's output and its twin's, for each channel. */
function runBoth({ definition }, setup, play) {
  const [simd, plain] = [true, false].map((simd) => play(new EffectRig(definition, { ...setup, simd })));
  return simd.map((samples, channel) => [samples, plain[channel]]);
}

const valuesOf = ({ definition }, ranges) =>
  fc.record(
    Object.fromEntries(
      Object.entries(definition.params).map(([name, spec]) => {
        const [min, max] = ranges[name] ?? [spec.min, spec.max];
        const spread = (share) => (min > 0 ? min * (max / min) ** share : min + (max - min) * share);
        return [
          name,
          fc.oneof(
            fc.constant(spec.default),
            fc.nat(100).map((share) => spread(share / 100)),
          ),
        ];
      }),
    ),
  );

const EQ = { lowDb: 6, lowMidDb: -6, highMidDb: 4, highDb: -9 };

describe("a kernel agrees with its twin through changes, uneven blocks and a reset", () => {
  const shapes = fc.constantFrom("soft", "hard", "fold");
  test.each([
    ["filter", filter, { mode: fc.constantFrom(...FILTER_MODES) }, {}],
    ["eq", eq, {}, {}],
    ["compressor", compressor, {}, {}],
    ["delay", delay, { maxTime: fc.constantFrom(0.001, 2) }, { time: [0.001, 0.2] }],
    // More drive would magnify the rounding of the input itself.
    [
      "distortion",
      distortion,
      { shape: shapes, oversample: fc.constantFrom("none", "2x", "4x", "8x") },
      { driveDb: [0, 24] },
    ],
    ["limiter", limiter, {}, {}],
  ])("%s", (_, factory, data, ranges) => {
    const values = valuesOf(factory, ranges);
    const scenes = fc.record({
      sampleRate: fc.constantFrom(8000, 44100, 96000),
      channels: fc.constantFrom(1, 2, 6),
      keys: fc.constantFrom(0, 1, 8),
      sizes: fc.constantFrom([128], [128, 128, 37, 128, 4, 1, 64]),
      data: fc.record(data),
      params: values,
      later: values,
    });
    let worst = 0;
    const agree = ({ sizes, keys, later, ...setup }) => {
      const input = Array.from({ length: setup.channels }, (_, channel) => bursts(6000, channel + 1));
      const sidechain = keys ? Array.from({ length: keys }, (_, channel) => bursts(6000, channel + 9)) : undefined;
      const pairs = runBoth(factory, setup, (rig) => {
        const first = rig.run(input, sizes, sidechain);
        rig.set(later);
        const changed = [...rig.run(input, sizes, sidechain), ...rig.run(input, sizes, sidechain)];
        rig.reset(later);
        return [...first, ...changed, ...rig.run(input, sizes, sidechain)];
      });
      for (const [simd, plain] of pairs) worst = Math.max(worst, maxDifference(simd, plain) / Math.max(1, peak(plain)));
      expect(worst).toBeLessThan(1e-5);
    };
    fc.assert(fc.property(scenes, agree), { seed: 23, numRuns: 16 });
    // They round differently, which shows that both have run.
    expect(worst).toBeGreaterThan(0);
  });
});

test.each([
  [192000, 20],
  [48000, 20],
  [48000, 20000],
  [8000, 20000],
])("at %i Hz, single precision keeps the sharpest resonance at %i Hz within −70 dB", (sampleRate, frequency) => {
  const params = { frequency, q: filter.definition.params.q.max };
  const input = [noise(sampleRate, { amplitude: 0.5 })];
  const [[simd, plain]] = runBoth(filter, { sampleRate, channels: 1, params }, (rig) => rig.run(input));
  expect(maxDifference(simd, plain) / peak(plain)).toBeLessThan(10 ** (-70 / 20));
});

test("a compressor recovers from a key that is not finite, as its twin does", () => {
  const key = noise(RATE, { amplitude: 0.01 });
  key.set([Number.POSITIVE_INFINITY, Number.NaN], 1000);
  const input = [sine(100, 1)];
  const setup = { sampleRate: RATE, channels: 1, params: { release: 0.02 } };
  const [[simd, plain]] = runBoth(compressor, setup, (rig) => rig.run(input, undefined, [key]));
  expect(maxDifference(simd, plain)).toBeLessThan(1e-5);
  expect(simd.subarray(-4800)).toEqual(input[0].subarray(-4800));
});

test.each([
  ["longer than a block", 512, 512],
  ["shorter than a block", 128, 64],
])("an effect of the user's can run a built-in one on arrays %s", (_, maxFrames, length) => {
  for (const { definition } of [eq, compressor, delay, distortion, limiter]) {
    const defaults = (specs = {}) =>
      Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, spec.default]));
    const params = { ...defaults(definition.params), ...EQ };
    const setup = { sampleRate: RATE, channels: 1, maxFrames, data: defaults(definition.data) };
    const processor = definition.create({ ...kernelSetup(true), ...setup });
    const samples = bursts(40 * 512, 1);
    const [expected] = new EffectRig(definition, { ...setup, params }).run([samples]);
    for (let start = 0; start < samples.length; start += length) {
      processor.process([samples.subarray(start, start + length)], length, params, { previous: params });
    }
    expect(maxDifference(samples, expected)).toBeLessThan(1e-5);
  }
});

test.each([
  ["is missing", () => undefined],
  [
    "has no address space for a memory",
    () => {
      class Memory {
        constructor() {
          throw new RangeError("Out of memory");
        }
      }
      return Object.create(WebAssembly, { Memory: { value: Memory } });
    },
  ],
])("the twins take over where WebAssembly %s", async (_, standIn) => {
  const setup = { sampleRate: RATE, channels: 1, params: EQ };
  const plain = new EffectRig(eq.definition, { ...setup, simd: false }).run([noise(1000)]);
  vi.stubGlobal("WebAssembly", standIn());
  vi.resetModules();
  const fresh = await import("../../src/effects/rig.ts");
  expect(new fresh.EffectRig(eq.definition, setup).run([noise(1000)])).toEqual(plain);
});

describe("effects that have long been left alone", () => {
  const CHAIN = [eq(EQ), compressor({ thresholdDb: -30, sidechain: "key" }), delay({ time: 0.01, damping: 0.5 })];

  /** A tween too faint to change a number makes the renderer hand over the parameters in every block. */
  async function play(change, isStirred) {
    const { mixer, load, render, warnings } = await testMixer();
    const key = mixer.createSubmix({ name: "key" });
    mixer.play(await load(bursts(20000, 5)), { submix: key, loop: true });
    const voice = mixer.play(await load(bursts(20000, 1)), { effects: CHAIN, loop: true });
    const [first, second, third] = voice.effects;
    for (const param of isStirred ? [first.midQ, second.kneeDb, third.feedback] : []) {
      param.to(param.value * (1 + Number.EPSILON), { seconds: 100 });
    }
    const [before] = await render(0.1);
    const undo = change?.({ mixer, voice, key, first, second, third });
    const [during, right] = await render(0.3);
    if (typeof undo === "function") undo();
    const [after] = await render(0.3);
    expect(warnings).toEqual([]);
    return Float32Array.from([...before, ...during, ...right, ...after]);
  }

  test.each([
    ["a leap of gain", ({ first }) => first.midDb.set(24)],
    ["a timed tween", ({ mixer, second }) => second.thresholdDb.to(-50, { seconds: 0.01, at: mixer.time + 0.0501 })],
    ["a new delay time", ({ third }) => third.time.set(0.03)],
    ["a blend", ({ first }) => first.mix.set(0.5)],
    ["a removal", ({ second }) => second.remove()],
    ["a move", ({ voice, third }) => voice.effects.move(third, 0)],
    ["an effect that makes stereo before them", ({ voice }) => voice.effects.add(delay({ pingPong: true }), 0)],
    ["the end of a sidechain", ({ key }) => key.remove()],
    ["a stop, with their tail", ({ voice }) => voice.stop()],
    [
      "a bypass and its end",
      ({ third }) => {
        third.bypassed = true;
        return () => Object.assign(third, { bypassed: false });
      },
    ],
    [
      "a modulation and its end",
      ({ mixer, first }) => {
        const modulation = first.lowDb.modulate(mixer.createLfo({ frequency: 5, waveform: "square" }), { depth: 6 });
        return () => modulation.remove();
      },
    ],
  ])("take %s as busy ones do", async (_, change) => {
    const rested = await play(change, false);
    expect(maxDifference(rested, await play(change, true))).toBeLessThan(1e-6);
    expect(maxDifference(rested, await play(undefined, false))).toBeGreaterThan(1e-3);
  });
});
