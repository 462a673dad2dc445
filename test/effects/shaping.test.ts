import { describe, expect, test } from "vitest";
import { bitCrusher, distortion, stereoWidth } from "../../src/effects.ts";
import { decibels, fitTone, maxDifference, noise, rms, sine } from "../support/signals.ts";
import { rig, skip, through } from "./support.ts";

describe("bitCrusher", () => {
  test.each([6, 12])("%i bits leave the noise that theory gives", (bits) => {
    const output = through(bitCrusher, { bits, sampleRate: 48000 }, sine(997, 1, { amplitude: 1 }));
    expect(-decibels(fitTone(output, 997).residual)).toBeCloseTo(6.02 * bits + 1.76, 0);
  });

  test("holds each sample for a period of its rate", () => {
    const input = noise(1000);
    const expected = input.map((_, i) => input[i - (i % 6)]);
    expect(maxDifference(through(bitCrusher, { bits: 24, sampleRate: 8000 }, input), expected)).toBeLessThan(1e-7);
  });
});

describe("distortion", () => {
  const CURVES = { soft: (x) => x / Math.hypot(1, x), hard: (x) => Math.max(-1, Math.min(1, x)), fold: Math.sin };

  test.each(Object.entries(CURVES))("%s follows its curve, in step with the dry sound", (shape, curve) => {
    const input = sine(50, 0.1);
    const running = rig(distortion, { shape, driveDb: 20, outputDb: -20, mix: 0.5 });
    const lag = running.processor.latencyFrames;
    const expected = input.map((x) => 0.5 * x + 0.05 * curve(10 * x));
    expect(maxDifference(running.run([input])[0].subarray(100 + lag), expected.subarray(100, -lag))).toBeLessThan(3e-4);
  });

  test("each step of oversampling lowers the aliasing of a 5 kHz tone", () => {
    const [none, twice, fourTimes, eightTimes] = ["none", "2x", "4x", "8x"].map((oversample) => {
      const output = skip(through(distortion, { oversample }, sine(5000, 0.2)), 0.1);
      const powerAt = (hertz: number) => fitTone(output, hertz).amplitude ** 2;
      // Odd harmonics fold onto the odd thousands. Those up to 19 kHz count.
      const aliases = [1, 3, 7, 9, 11, 13, 17, 19].reduce((sum, thousands) => sum + powerAt(1000 * thousands), 0);
      return 10 * Math.log10(aliases / powerAt(5000));
    });
    expect(none).toBeGreaterThan(-35);
    expect(twice).toBeLessThan(none - 15);
    expect(fourTimes).toBeLessThan(-65);
    expect(eightTimes).toBeLessThan(fourTimes);
  });
});

describe("stereoWidth", () => {
  const input = Array.from({ length: 6 }, (_, channel) => noise(1000, { seed: channel + 1 }));

  test.each([0, 0.5, 1, 2])("%f scales the side of each pair and keeps the rest", (width) => {
    const output = rig(stereoWidth, { width }, { channels: 6 }).run(input);
    for (const left of [0, 4]) {
      const combine = (block, sign: number) => block[left].map((x, i) => x + sign * block[left + 1][i]);
      expect(maxDifference(combine(output, 1), combine(input, 1))).toBeLessThan(1e-6);
      expect(rms(combine(output, -1)) / rms(combine(input, -1))).toBeCloseTo(width, 5);
    }
    expect(output.slice(2, 4)).toEqual(input.slice(2, 4));
  });

  test("leaves mono alone", () => {
    expect(through(stereoWidth, { width: 3 }, input[0])).toEqual(input[0]);
  });
});
