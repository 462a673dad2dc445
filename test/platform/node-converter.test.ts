import { describe, expect, it } from "vitest";
import { createConverter } from "../../src/platform/node/output/converter.ts";
import { joined } from "../support/mixing.ts";
import { decibels, fitTone, RATE, rms, sine } from "../support/signals.ts";

const BLOCKS = 150;

function resampled(hertz, sampleRate) {
  const convert = createConverter({ sampleRate: RATE, channels: 1 }, { sampleRate, channels: 1 });
  const tone = sine(hertz, 1);
  return joined(...Array.from({ length: BLOCKS }, (_, i) => convert(tone.subarray(128 * i, 128 * (i + 1))).slice()));
}

/** What one frame becomes. */
function remixed(frame, to) {
  const convert = createConverter({ sampleRate: RATE, channels: frame.length }, { sampleRate: RATE, ...to });
  const block = Float32Array.from({ length: 128 * frame.length }, (_, i) => frame[i % frame.length]);
  return [...convert(block).subarray(-to.channels)];
}

describe("conversion for a device", () => {
  it.each([44100, 96000])("keeps length, pitch and level at %d Hz, with all else 80 dB down", (rate) => {
    for (const hertz of [100, 1000, 15000]) {
      const samples = resampled(hertz, rate);
      const { amplitude, residual } = fitTone(samples.subarray(500), hertz, rate);
      expect(Math.abs(samples.length - (BLOCKS * 128 * rate) / RATE)).toBeLessThanOrEqual(1);
      expect(Math.abs(decibels(amplitude / 0.5))).toBeLessThan(0.1);
      expect(decibels(residual / 0.5)).toBeLessThan(-80);
    }
  });

  it("removes what a slower device can't carry", () => {
    expect(decibels(rms(resampled(12000, 16000).subarray(500)))).toBeLessThan(-80);
  });

  it("reorders speakers", () => {
    const speakers = ["L", "R", "BL", "BR", "C", "LFE"];
    expect(remixed([1, 2, 3, 4, 5, 6], { channels: 6, speakers })).toEqual([1, 2, 5, 6, 3, 4]);
  });

  it("mixes up and down", () => {
    expect(remixed([1, 2], { channels: 1 })).toEqual([1.5]);
    expect(remixed([1, 2], { channels: 6 })).toEqual([1, 2, 0, 0, 0, 0]);
  });
});
