import { describe, expect, test } from "vitest";
import { integerSincFilters, LARGEST_STEP } from "../../src/dsp/sinc.ts";
import { testMixer } from "../support/mixing.ts";
import { decibels, fitTone, maxDifference, noise, RATE, sine } from "../support/signals.ts";

test("no input can overflow a lane's sum, which has two of every eight products", () => {
  for (const { taps, table } of integerSincFilters()) {
    const sums = new Float64Array((4 * table.length) / taps);
    for (const [i, tap] of table.entries()) sums[4 * Math.floor(i / taps) + ((i >> 1) & 3)] += 32768 * Math.abs(tap);
    expect(Math.max(...sums)).toBeLessThan(2 ** 31);
  }
});

test("every phase of every filter has a gain of exactly 1, so no tap has wrapped", () => {
  for (const { taps, table, unit } of integerSincFilters()) {
    const sums = new Set<number>();
    for (let row = 0; row < table.length; row += taps)
      sums.add(table.subarray(row, row + taps).reduce((a, b) => a + b));
    expect([...sums]).toEqual([Math.round(1 / unit)]);
  }
});

async function played(samples: Float32Array, pitch: number, simd = true) {
  const { mixer, load, render } = await testMixer({ channels: 1, simd });
  mixer.play(await load(samples), { pitch });
  const [out] = await render(0.05);
  await mixer.close();
  return out;
}

describe("at every width of the filter", () => {
  const pitches = Array.from({ length: 45 }, (_, i) => 0.3 * (LARGEST_STEP / 0.3) ** (i / 44) - 1e-3);

  test("a tone has its junk 80 dB down, however quiet or loud it is", async () => {
    for (const [i, pitch] of pitches.entries()) {
      const amplitude = [1e-6, 0.5, 0.999, 40][i % 4];
      const hertz = [90, 2100, 11000][i % 3] / Math.max(1, pitch);
      const out = await played(sine(hertz, 0.06 * pitch, { amplitude }), pitch);
      const fit = fitTone(out.subarray(400), hertz * pitch);
      expect(decibels(fit.residual / amplitude), `pitch ${pitch}`).toBeLessThan(-80);
      expect(Math.abs(decibels(fit.amplitude / amplitude)), `pitch ${pitch}`).toBeLessThan(0.02);
    }
  });

  test("the kernel and its twin agree on noise that is clipped at full scale", async () => {
    for (const [seed, pitch] of pitches.entries()) {
      const samples = noise(Math.ceil(0.06 * RATE * pitch), { seed: seed + 1 }).map((x) =>
        x < 0 ? -1 : 32767 / 32768,
      );
      expect(maxDifference(await played(samples, pitch), await played(samples, pitch, false))).toBeLessThan(1e-6);
    }
  });
});
