import { describe, expect, test } from "vitest";
import { testMixer } from "../support/mixing.ts";
import { decibels, fitTone, frequencyOf, maxDifference, noise, peak, sine } from "../support/signals.ts";

async function convert(samples, rate, options, mixerOptions = {}) {
  const { mixer, load, render } = await testMixer({ channels: 1, ...mixerOptions });
  mixer.play(await load(samples, rate), options);
  return (await render(0.2))[0];
}

const middle = (samples) => samples.subarray(1000, 9000);
const tone = (hertz, rate) => sine(hertz, 2, { rate });

describe.each([true, false])("with simd: %s", (simd) => {
  test.each(["linear", "cubic", "sinc"])(
    "%s plays 1 kHz stored at 32 kHz as 1,200 Hz at pitch 1.2",
    async (resampler) => {
      const out = await convert(tone(1000, 32000), 32000, { pitch: 1.2, resampler }, { simd });
      expect(frequencyOf(middle(out))).toBeCloseTo(1200, 1);
      expect(fitTone(middle(out), 1200).amplitude).toBeCloseTo(0.5, 2);
    },
  );

  test.each(["linear", "cubic", "sinc"])("%s copies exactly at equal rates", async (resampler) => {
    const samples = noise(9600);
    expect(await convert(samples, 48000, { resampler }, { simd })).toEqual(samples);
  });

  test.each([100, 1000, 5000, 10000, 13000, 15000, 16000])(
    "sinc keeps %i Hz from 44.1 kHz, clean to 80 dB",
    async (hertz) => {
      const { amplitude, residual } = fitTone(middle(await convert(tone(hertz, 44100), 44100, {}, { simd })), hertz);
      expect(Math.abs(decibels(amplitude / 0.5))).toBeLessThan(0.1);
      expect(decibels(residual / 0.5)).toBeLessThan(-80);
    },
  );
});

describe.each([44100, 48000])("sinc at pitch 2 from %i Hz", (rate) => {
  test.each([1000, 4000, 8000])("keeps %i Hz", async (hertz) => {
    const { amplitude } = fitTone(middle(await convert(tone(hertz, rate), rate, { pitch: 2 })), 2 * hertz);
    expect(Math.abs(decibels(amplitude / 0.5))).toBeLessThan(0.1);
  });

  test.each([14000, 15000, 17000, 19000, 21000])("takes %i Hz down 60 dB", async (hertz) => {
    expect(decibels(peak(middle(await convert(tone(hertz, rate), rate, { pitch: 2 }))) / 0.5)).toBeLessThan(-60);
  });
});

describe("a placed voice on default settings", () => {
  const position = { x: 0, y: 0, z: -1 };
  const heard = async (hertz, rate, pitch) =>
    middle(await convert(sine(hertz, 0.25 * Math.max(1, pitch), { rate }), rate, { position, pitch }));

  test.each([
    [10000, 44100, 1],
    [8000, 22050, 1],
    [10000, 22050, 1],
    [10900, 22050, 1],
    [7500, 16000, 1],
    [3900, 8000, 1],
    [15000, 32000, 1],
    [21000, 44100, 0.5],
    [18000, 44100, 0.8],
    [15000, 48000, 1.07],
    [17000, 96000, 1],
  ])("plays %i Hz from %i Hz at pitch %f with junk 70 dB down", async (hertz, rate, pitch) => {
    const { amplitude, residual } = fitTone(await heard(hertz, rate, pitch), hertz * pitch);
    expect(decibels(residual / 0.5)).toBeLessThan(-70);
    if (hertz < 0.38 * rate) expect(Math.abs(decibels(amplitude / 0.5))).toBeLessThan(0.2);
  });

  test.each([
    [30000, 96000, 1],
    [28400, 96000, 1],
    [47000, 96000, 1],
    [60000, 192000, 1],
    [19000, 48000, 2],
    [19000, 44100, 2],
    [22000, 48000, 1.29],
    [6000, 44100, 5],
    [1800, 48000, 16],
  ])("does not fold back %i Hz from %i Hz at pitch %f", async (hertz, rate, pitch) => {
    expect(decibels(peak(await heard(hertz, rate, pitch)) / 0.5)).toBeLessThan(-70);
  });
});

test("linear and cubic have the droop that theory gives them", async () => {
  const x = (Math.PI * 8000) / 44100;
  const sinc = Math.sin(x) / x;
  const expected = { linear: sinc ** 2, cubic: sinc ** 3 * (3 * sinc - 2 * Math.cos(x)) };
  for (const [resampler, gain] of Object.entries(expected)) {
    const { amplitude } = fitTone(middle(await convert(tone(8000, 44100), 44100, { resampler })), 8000);
    expect(amplitude / 0.5).toBeCloseTo(gain, 3);
  }
});

test("a voice uses sinc, with a position or without", async () => {
  const samples = noise(20000);
  const position = { x: 0, y: 0, z: -1 };
  const [cubic, sinc] = [
    await convert(samples, 44100, { resampler: "cubic" }),
    await convert(samples, 44100, { resampler: "sinc" }),
  ];
  expect(await convert(samples, 44100, { position })).toEqual(sinc);
  expect(await convert(samples, 44100, { position, resampler: "cubic" })).toEqual(cubic);
  expect(await convert(samples, 44100, {})).toEqual(sinc);
  expect(maxDifference(cubic, sinc)).toBeGreaterThan(0.01);
});

test.each([1 / 256, 0.25, 3.3, 16, 64])("pitch %f is exact", async (pitch) => {
  const hertz = pitch < 1 ? 10000 : 100;
  const out = await convert(sine(hertz, 0.5), 48000, { pitch, loop: true, offset: 0.1 });
  expect(fitTone(middle(out), hertz * pitch).residual).toBeLessThan(2e-4);
});

test("a long loop does not drift", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  mixer.play(await load(sine(441, 1, { rate: 44100 }), 44100), { loop: true, pitch: 1.1, resampler: "cubic" });
  const [out] = await render(300);
  const first = out.length - 1000;
  const expected = out.subarray(first).map((_, i) => 0.5 * Math.sin((2 * Math.PI * 441 * 1.1 * (first + i)) / 48000));
  expect(maxDifference(out.subarray(first), expected)).toBeLessThan(1e-4);
});
