import { describe, expect, test } from "vitest";
import { chorus, flanger, phaser, ringModulator } from "../../src/effects.ts";
import { decibels, fitTone, maxDifference, noise, RATE, sine } from "../support/signals.ts";
import { correlation, impulse, responseDb, rig, skip, through } from "./support.ts";

describe.each([chorus, flanger].map((factory) => [factory.definition.name, factory]))("%s", (_, factory) => {
  test("sweeps the delay along a sine from time to time plus depth", () => {
    const options = { time: 0.006, depth: 0.004, rate: 3, feedback: 0, copies: 1, mix: 1 };
    const expected = new Float32Array(RATE).map((_, i) => {
      const lag = 0.006 + 0.002 * (1 + Math.sin((2 * Math.PI * 3 * i) / RATE));
      return 0.5 * Math.sin(2 * Math.PI * 440 * (i / RATE - lag));
    });
    expect(maxDifference(skip(through(factory, options, sine(440, 1)), 0.02), skip(expected, 0.02))).toBeLessThan(1e-4);
  });
});

test("a stereo chorus makes unrelated sides of mono", () => {
  const [left, right] = rig(chorus, { stereo: true, mix: 1 }).run([noise(RATE)]);
  expect(Math.abs(correlation(left, right))).toBeLessThan(0.1);
});

test.each([0.6, -0.6])("a still flanger with feedback %f is a comb", (feedback) => {
  const response = through(flanger, { time: 0.001, depth: 0, feedback, mix: 1 }, impulse(0.1));
  expect(responseDb(response, 2000)).toBeCloseTo(-decibels(1 - feedback), 2);
  expect(responseDb(response, 2500)).toBeCloseTo(-decibels(1 + feedback), 2);
});

describe("phaser", () => {
  test.each([1, 2, 4])("has %i notches, where its stages turn the phase by odd half cycles", (notches) => {
    const response = through(phaser, { notches, frequency: 1000, depth: 0, feedback: 0 }, impulse(0.1));
    const hertzAt = (halfCycles: number) =>
      (RATE / Math.PI) *
      Math.atan(Math.tan((Math.PI * 1000) / RATE) * Math.tan((halfCycles * Math.PI) / (4 * notches)));
    for (let notch = 0; notch < notches; notch++) {
      expect(responseDb(response, hertzAt(2 * notch + 1))).toBeLessThan(-60);
      expect(responseDb(response, hertzAt(2 * notch))).toBeCloseTo(0, 2);
    }
  });

  test("sweeps its notch up by the depth in a quarter of a cycle", () => {
    const output = through(phaser, { notches: 1, frequency: 500, depth: 2, rate: 0.5, feedback: 0 }, sine(2000, 0.51));
    expect(fitTone(output.subarray(480, 960), 2000).amplitude).toBeGreaterThan(0.4);
    expect(fitTone(skip(output, 0.49), 2000).amplitude).toBeLessThan(0.005);
  });
});

test("ring modulation leaves only the sum and the difference", () => {
  const output = through(ringModulator, { frequency: 300 }, sine(1000, 1));
  const [lower, upper] = [700, 1300].map((hertz) => sine(hertz, 1, { amplitude: 0.25 }));
  expect(
    maxDifference(
      output,
      lower.map((x, i) => x + upper[i]),
    ),
  ).toBeLessThan(1e-6);
});
