import { expect, test } from "vitest";
import { LoudnessMeter } from "../../src/dsp/loudness-meter.ts";
import { sine } from "../support/signals.ts";

/** Gives a meter stereo silence, then 1 kHz, then silence. Lengths are in seconds. */
function burst(meter, rate, before, seconds, levelDb, after) {
  const samples = new Float32Array(Math.round((before + seconds + after) * rate));
  samples.set(sine(1000, seconds, { amplitude: 10 ** (levelDb / 20), rate }), Math.round(before * rate));
  for (let start = 0; start < samples.length; start += 1000) {
    meter.push([samples, samples], start, Math.min(samples.length, start + 1000));
  }
  return meter;
}

const twenty = Array.from({ length: 20 }, (_, i) => i);

test("EBU Tech 3341 case 13: 400 ms at −23 dBFS reads −23 LUFS at most, wherever it begins", () => {
  for (const i of twenty) {
    const { maxMomentary } = burst(new LoudnessMeter(48000, 2), 48000, 0.02 * i, 0.4, -23, 0.1);
    expect(Math.abs(maxMomentary + 23)).toBeLessThan(0.1);
  }
});

test("EBU Tech 3341 case 14: bursts that rise by 1 dB each raise the maximum by as much", () => {
  const meter = new LoudnessMeter(48000, 2);
  for (const i of twenty) {
    const { maxMomentary } = burst(meter, 48000, 0.02 * i, 0.4, i - 38, 0.4 - 0.02 * i);
    expect(Math.abs(maxMomentary - (i - 38))).toBeLessThan(0.1);
  }
});

test.each([22050, 44100])("at %i Hz both maxima hold for a burst that begins midway through a slice", (rate) => {
  expect(Math.abs(burst(new LoudnessMeter(rate, 2), rate, 0.055, 0.4, -23, 0.1).maxMomentary + 23)).toBeLessThan(0.1);
  const meter = burst(new LoudnessMeter(rate, 2), rate, 0.155, 3, -23, 1);
  expect(Math.abs(meter.maxShortTerm + 23)).toBeLessThan(0.1);
  expect(meter.shortTerm).toBeLessThan(-24);
});
