import { describe, expect, test } from "vitest";
import { limiter } from "../../src/effects.ts";
import { CLICK_LIMIT, decibels, fitTone, noise, peak, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import { join, rig, skip, through } from "./support.ts";

describe.each([false, true])("with truePeak %s", (truePeak) => {
  test.each([8000, 44100, 192000])("at %i Hz no input gets a sample over the ceiling", (sampleRate) => {
    const spikes = noise(8000, { seed: 2 }).map((x, i) => (i % 701 === 0 ? x * 10 ** (i / 230) : x));
    const broken = Float32Array.of(Number.NaN, 0, Number.POSITIVE_INFINITY, 1, Number.NEGATIVE_INFINITY, 3e38, -3e38);
    const input = join(noise(8000, { amplitude: 30 }), spikes, broken, noise(8000, { amplitude: 2 }));
    for (const ceilingDb of [0, -0.3, -1, -17]) {
      const output = through(limiter, { truePeak, ceilingDb, release: 0.005 }, input, { sampleRate });
      expect(peak(output)).toBeLessThanOrEqual(10 ** (ceilingDb / 20));
      expect(peak(output.subarray(-500))).toBeGreaterThan(0.3 * 10 ** (ceilingDb / 20));
    }
  });

  test("under the ceiling it is an exact delay of at most 2 ms, also after it has worked", () => {
    const running = rig(limiter, { truePeak, release: 0.01 }, { sampleRate: 44100 });
    const lag = running.processor.latencyFrames;
    const input = noise(20000, { amplitude: 0.35 });
    expect(lag / 44100).toBeLessThanOrEqual(0.002);
    expect(running.run([input])[0].subarray(lag)).toEqual(input.subarray(0, -lag));
    running.run([join(noise(1000, { amplitude: 5 }), input)]);
    expect(running.run([input])[0].subarray(lag)).toEqual(input.subarray(0, -lag));
  });

  test("a peak on one channel ducks the other in time, without a click", () => {
    const spike = new Float32Array(RATE / 2);
    spike[4920] = 10;
    const running = rig(limiter, { truePeak, ceilingDb: 0 }, { channels: 2 });
    const [left, right] = running.run([sine(100, 0.5), spike]);
    expect(left[4920 + 96]).toBeCloseTo(0.05, 3);
    expect(right[4920 + 96]).toBeCloseTo(1, 3);
    expect(worstSecondDifference(skip(left, 0.01))).toBeLessThan(CLICK_LIMIT);
  });

  test("a loud bass note is turned down, not clipped", () => {
    const output = through(limiter, { truePeak, ceilingDb: -6 }, sine(50, 0.5, { amplitude: 4 }));
    const { amplitude, residual } = fitTone(skip(output, 0.1), 50);
    expect(decibels(amplitude)).toBeCloseTo(-6, 1);
    expect(decibels(residual / amplitude)).toBeLessThan(-80);
  });
});

test("a crest between two samples counts only as a true peak", () => {
  const input = sine(RATE / 4, 0.5, { amplitude: 1.3, phase: Math.PI / 4 });
  const level = (truePeak) =>
    fitTone(skip(through(limiter, { truePeak, ceilingDb: 0, release: 0.01 }, input), 0.2), RATE / 4).amplitude;
  expect(level(false)).toBeCloseTo(1.3, 3);
  expect(level(true)).toBeCloseTo(1, 2);
});
