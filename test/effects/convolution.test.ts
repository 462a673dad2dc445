import { encodeWav } from "tutti-audio";
import { describe, expect, test, vi } from "vitest";
import { convolution } from "../../src/effects/builtin/convolution.ts";
import { SteppedFft } from "../../src/kernels/convolution.ts";
import { audioOf, joined, testMixer } from "../support/mixing.ts";
import { decibels, maxDifference, noise, peak, RATE, rms } from "../support/signals.ts";
import { errorOf, impulse, responseDb, rig } from "./support.ts";

const pcmOf = (channels, sampleRate = RATE) => ({ sampleRate, channels });
const noises = (count, frames, seed = 10) => Array.from({ length: count }, (_, i) => noise(frames, { seed: seed + i }));
const exact = (response, setup?) => rig(convolution, { response, normalize: false }, setup);

describe("against the direct sum", () => {
  test.each([1, 128, 129, 1920, 1921, 16256, 16257, 50000])("a response of %i frames", (frames) => {
    const taps = noise(frames, { seed: 2 });
    const input = noise(frames + 40000);
    const [output] = exact(pcmOf([taps])).run([input], [128, 5, 77]);
    expect(errorOf(output, [[input, taps]], 61)).toBeLessThan(2e-6);
  });

  // Each output's paths, as the digits of an input and of a channel of the response.
  test.each([
    [1, 2, ["00", "01"]],
    [1, 4, ["00 02", "01 03"]],
    [2, 1, ["00", "10"]],
    [2, 2, ["00", "11"]],
    [2, 4, ["00 12", "01 13"]],
    [2, 6, ["00", "11"]],
    [6, 2, ["00", "11", "20", "30", "40", "51"]],
    [6, 4, ["00 12", "01 13", "20", "30", "40 52", "41 53"]],
    [6, 6, ["00", "11", "22", "33", "44", "55"]],
  ])("%i channels through a response of %i", (channels, responseChannels, wiring) => {
    const [inputs, taps] = [noises(channels, 6000, 1), noises(responseChannels, 3000)];
    const outputs = exact(pcmOf(taps), { channels }).run(inputs);
    expect(outputs).toHaveLength(wiring.length);
    for (const [output, paths] of wiring.entries()) {
      const pairs = paths.split(" ").map(([input, channel]) => [inputs[input], taps[channel]]);
      expect(errorOf(outputs[output], pairs, 37)).toBeLessThan(2e-6);
    }
  });
});

test.each([16000, 44100, 96000])("a response at %i Hz keeps its gain at each frequency", (rate) => {
  const taps = joined(new Float32Array(40), noise(rate / 2, { amplitude: 0.01 }));
  const [output] = exact(pcmOf([taps], rate)).run([impulse(0.6)]);
  for (const hertz of [100, 1000, 5000])
    expect(responseDb(output, hertz)).toBeCloseTo(responseDb(taps, hertz, rate), 1);
});

test.each([1, 2, 4])("normalizing a response of %i channels keeps the level of noise", (count) => {
  const outputs = rig(convolution, { response: pcmOf(noises(count, 4000)) }, { channels: 2 }).run(noises(2, RATE, 1));
  for (const output of outputs)
    expect(Math.abs(decibels(rms(output.subarray(4000)) / rms(noise(RATE))))).toBeLessThan(0.3);
});

test("normalizing copes with a very long response, and with a silent one", () => {
  const [long] = rig(convolution, { response: pcmOf([noise(8 * RATE)]) }).run([impulse(8)]);
  expect(rms(long) ** 2 * long.length).toBeCloseTo(1, 1);
  expect(peak(rig(convolution, { response: pcmOf([new Float32Array(500)]) }).run([noise(1000)])[0])).toBe(0);
});

test("mix blends with the dry sound, and an AudioBuffer serves as the response", async () => {
  const { mixer, load, render } = await testMixer();
  const input = noise(4800);
  mixer.master.effects.add(convolution({ response: audioOf(Float32Array.of(0, 0, 3)), mix: 0.25 }));
  mixer.play(await load([input, input]));
  const expected = input.map((x, i) => 0.75 * x + 0.25 * (input[i - 2] ?? 0));
  expect(maxDifference((await render(0.1))[0], expected)).toBeLessThan(1e-6);
  expect(() => mixer.master.effects.add(convolution())).toThrow(/response must be an AudioBuffer/);
});

test("convolvers that share a response don't disturb each other", () => {
  const taps = noise(30000, { seed: 3 });
  const response = pcmOf([taps]);
  const inputs = noises(2, 45000, 1);
  const early = exact(response);
  const head = early.run([inputs[0].subarray(0, 5000)])[0];
  const [late] = exact(response).run([inputs[1]]);
  expect(errorOf(late, [[inputs[1], taps]], 97)).toBeLessThan(2e-6);
  expect(errorOf(joined(head, early.run([inputs[0].subarray(5000)])[0]), [[inputs[0], taps]], 97)).toBeLessThan(2e-6);
});

test("transforms are spread over blocks, and a second convolver prepares nothing", () => {
  const forward = vi.spyOn(SteppedFft.prototype, "forward");
  const response = pcmOf(noises(2, 3 * RATE));
  const transformedByBlock = () => {
    const convolver = exact(response, { channels: 2 });
    expect(forward).not.toHaveBeenCalled();
    return Array.from({ length: 400 }, () => {
      convolver.run([noise(128)]);
      const points = forward.mock.calls.reduce((sum, [, size]) => sum + size, 0);
      forward.mockClear();
      return points;
    });
  };
  const [first, second] = [transformedByBlock(), transformedByBlock()];
  forward.mockRestore();
  // One of the largest transforms is 13 passes over 8,192 points.
  expect(Math.max(...first)).toBeLessThan((13 * 8192) / 2);
  const total = (counts) => counts.reduce((sum, count) => sum + count);
  expect(total(second)).toBeLessThan(0.75 * total(first));
});

test("the plain kernels serve where WebAssembly is missing, and agree with the SIMD ones", () => {
  const [taps, inputs] = [noises(2, 20000), noises(2, 40000, 1)];
  expect(String(new SteppedFft().kernels.addProduct)).toContain("native code");
  const simd = rig(convolution, { response: pcmOf(taps) }, { channels: 2 }).run(inputs);
  vi.stubGlobal("WebAssembly", undefined);
  const plain = rig(convolution, { response: pcmOf(taps) }, { channels: 2 });
  vi.unstubAllGlobals();
  for (const [i, output] of plain.run(inputs).entries()) expect(maxDifference(output, simd[i])).toBeLessThan(1e-5);
});

test("a response with an impossible format is refused before the voice is made", async () => {
  const { mixer } = await testMixer();
  const response = { ...audioOf(noise(100)), numberOfChannels: 2 ** 32 };
  expect(() => mixer.play({ type: "noise" }, { effects: [convolution({ response })] })).toThrow(/the limit is 32/);
  await expect(mixer.close()).resolves.toBeUndefined();
});

test("a memory budget does not drop a response in the very play that uses it", async () => {
  const { mixer, warnings, load, render } = await testMixer({ channels: 1, memoryBudget: 0 });
  const click = await load(Float32Array.of(1));
  const response = await mixer.load(encodeWav(audioOf(Float32Array.of(0, 0.5))));
  mixer.play(click, { effects: [convolution({ response, normalize: false })] });
  expect([(await render(0.01))[0][1], warnings]).toEqual([0.5, []]);
});

test.each(["voice", "submix", "submix, and then unloaded"])(
  "a response that the budget has dropped is reloaded for a %s",
  async (where) => {
    const { mixer, warnings, load, render } = await testMixer({ channels: 1, memoryBudget: 0 });
    const response = await mixer.load(encodeWav(audioOf(Float32Array.of(0, 0.5))));
    // This load drops the response.
    const click = await load(Float32Array.of(1));
    const effects = [convolution({ response, normalize: false })];
    mixer.play(click, where === "voice" ? { effects } : { submix: mixer.createSubmix({ effects }) });
    if (where.endsWith("unloaded")) response.unload();
    expect([[...(await render(0.01))[0].subarray(0, 3)], warnings]).toEqual([[0, 0.5, 0], []]);
  },
);
