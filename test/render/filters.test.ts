import { describe, expect, test } from "vitest";
import { testMixer } from "../support/mixing.ts";
import { decibels, fitTone, maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

/** The two-pole Butterworth response under the bilinear transform. */
function butterworth(kind, cutoff, hertz) {
  const ratio = Math.tan((Math.PI * hertz) / RATE) / Math.tan((Math.PI * cutoff) / RATE);
  return (kind === "lowpass" ? 1 : ratio ** 2) / Math.sqrt(1 + ratio ** 4);
}

async function gainAt(hertz, options, simd, change = (_voice) => {}) {
  const { mixer, load, render } = await testMixer({ channels: 1, simd });
  const voice = mixer.play(await load(sine(hertz, 1)), options);
  await render(0.05);
  change(voice);
  return fitTone((await render(0.6))[0].subarray(14400), hertz).amplitude / 0.5;
}

describe.each([true, false])("with simd: %s", (simd) => {
  test.each([
    ["lowpass", 100],
    ["lowpass", 4000],
    ["lowpass", 18000],
    ["highpass", 30],
    ["highpass", 800],
    ["highpass", 12000],
  ])("a %s at %i Hz has the Butterworth response", async (kind, cutoff) => {
    for (const hertz of [cutoff / 4, cutoff, Math.min(4 * cutoff, 22000)]) {
      const error = decibels((await gainAt(hertz, { [kind]: cutoff }, simd)) / butterworth(kind, cutoff, hertz));
      expect(Math.abs(error)).toBeLessThan(0.02);
    }
  });

  test("both filters act together, also when they are turned on while playing", async () => {
    const gain = await gainAt(1000, {}, simd, (voice) => {
      voice.lowpass.set(700);
      voice.highpass.set(1500);
    });
    expect(gain).toBeCloseTo(butterworth("lowpass", 700, 1000) * butterworth("highpass", 1500, 1000), 4);
  });
});

test("a filter that is opened all the way leaves the samples as they are", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const samples = noise(RATE);
  const voice = mixer.play(await load(samples), { lowpass: 500, highpass: 200 });
  await render(0.08);
  voice.lowpass.set(1e6);
  voice.highpass.set(0);
  expect((await render(0.12))[0].subarray(2400)).toEqual(samples.subarray(6240, 9600));
});

test("voices that share a filter kernel's lanes don't disturb one another", async () => {
  const settings = Array.from({ length: 23 }, (_, i) => ({
    lowpass: i % 5 ? 300 * (i + 1) : undefined,
    highpass: i % 3 ? 20 * i : 0,
  }));
  const play = async (chosen) => {
    const { mixer, load, render } = await testMixer();
    for (const i of chosen)
      mixer.play(
        await load(i % 4 ? noise(3000, { seed: i + 1 }) : [noise(3000), noise(3000, { seed: 99 })]),
        settings[i],
      );
    return (await render(0.05))[1];
  };
  const sum = new Float32Array(2400);
  for (const i of settings.keys()) for (const [frame, x] of (await play([i])).entries()) sum[frame] += x;
  expect(maxDifference(await play([...settings.keys()]), sum)).toBeLessThan(1e-5);
});

test("a filter rings on after its source, and then the voice is freed", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  mixer.play(await load(Float32Array.of(1)), { lowpass: 20 });
  const [out] = await render(1);
  expect(out.reduce((sum, x) => sum + x)).toBeCloseTo(1, 2);
  expect([peak(out.subarray(24000)), mixer.stats.ringingVoices]).toEqual([0, 0]);
});
