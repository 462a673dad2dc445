import { expect, test } from "vitest";
import { pitchShifter } from "../../src/effects.ts";
import { decibels, fitTone, frequencyOf, noise, rms, sine } from "../support/signals.ts";
import { rig, skip, through } from "./support.ts";

test.each([0.25, 0.5, 0.94, 1.26, 2, 4])(
  "a pitch of %f is within 3 cents, and keeps a tone clean and level",
  (pitch) => {
    for (const hertz of [83, 440, 1730]) {
      const output = skip(through(pitchShifter, { pitch }, sine(hertz, 1)), 0.2);
      const measured = frequencyOf(output);
      expect(Math.abs(1200 * Math.log2(measured / (hertz * pitch)))).toBeLessThan(3);
      const { amplitude, residual } = fitTone(output.subarray(0, 9600), measured);
      expect(amplitude).toBeCloseTo(0.5, 2);
      expect(decibels(residual / amplitude)).toBeLessThan(-30);
    }
  },
);

test("every harmonic of a buzz moves, on both channels alike", () => {
  const harmonics = [1, 2, 3, 4, 5].map((n) => sine(160 * n, 0.5, { amplitude: 0.3 / n }));
  const buzz = harmonics[0].map((_, i) => harmonics.reduce((sum, harmonic) => sum + harmonic[i], 0));
  const [left, right] = rig(pitchShifter, { pitch: 1.5 }, { channels: 2 }).run([buzz, buzz.map((x) => x / 2)]);
  for (const n of [1, 2, 3, 4, 5]) expect(fitTone(skip(left, 0.1), 240 * n).amplitude).toBeCloseTo(0.3 / n, 2);
  expect(right).toEqual(left.map((x) => x / 2));
});

test.each([0.5, 2])("at a pitch of %f a sound keeps its length", (pitch) => {
  const output = through(pitchShifter, { pitch }, sine(440, 1).fill(0, 24000));
  expect(rms(skip(output, 0.45).subarray(0, 2400))).toBeCloseTo(0.5 / Math.SQRT2, 1);
  expect(rms(skip(output, 0.57))).toBe(0);
});

test("a pitch of 1 is an exact delay", () => {
  const input = noise(9600);
  const running = rig(pitchShifter);
  const lag = running.processor.latencyFrames;
  expect(running.run([input])[0].subarray(lag)).toEqual(input.subarray(0, -lag));
});
