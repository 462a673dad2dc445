import { expect, test } from "vitest";
import { RealFft } from "../../src/dsp/fft.ts";
import { maxDifference, noise } from "../support/signals.ts";

test.each([4, 32, 64, 512])("a transform of %i samples is the direct sum, and its inverse undoes it", (size) => {
  const samples = Float64Array.from(noise(size));
  const [re, im, back] = [size / 2 + 1, size / 2 + 1, size].map((length) => new Float64Array(length));
  const fft = new RealFft(size);
  fft.forward(samples, re, im);
  const direct = (wave) =>
    re.map((_, bin) => samples.reduce((sum, x, i) => sum + x * wave((-2 * Math.PI * bin * i) / size), 0));
  expect(maxDifference(re, direct(Math.cos))).toBeLessThan(1e-10);
  expect(maxDifference(im, direct(Math.sin))).toBeLessThan(1e-10);
  fft.inverse(re, im, back);
  expect(maxDifference(back, samples)).toBeLessThan(1e-14);
});
