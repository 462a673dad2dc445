import { describe, expect, test } from "vitest";
import {
  DelayLine,
  EnvelopeFollower,
  FadingDelay,
  FirFilter,
  Oversampler,
  PeakHold,
  Ramp,
  SineOscillator,
  Slew,
} from "../../src/effects.ts";
import {
  CLICK_LIMIT,
  decibels,
  fitTone,
  maxDifference,
  noise,
  RATE,
  sine,
  worstSecondDifference,
} from "../support/signals.ts";

/** What a building block leaves in `samples`. */
function processed(part, samples: Float32Array) {
  part.process(samples, samples.length);
  return samples;
}

test("a ramp starts level, then reaches each target on the block's last frame", () => {
  const ramp = new Ramp();
  const blockTo = (target: number) => {
    ramp.target = target;
    ramp.begin(4);
    return [0, 1, 2, 3].map((frame) => ramp.at(frame));
  };
  expect(blockTo(2)).toEqual([2, 2, 2, 2]);
  expect(blockTo(0)).toEqual([1.5, 1, 0.5, 0]);
  ramp.reset();
  expect(blockTo(7)).toEqual([7, 7, 7, 7]);
});

describe("DelayLine", () => {
  test("counts back from the next write, and interpolates a parabola exactly", () => {
    const line = new DelayLine(5);
    for (let i = 0; i < 20; i++) line.write(i * i);
    expect([line.read(1), line.read(5), line.readCubic(2.5)]).toEqual([19 ** 2, 15 ** 2, 17.5 ** 2]);
  });

  test.each([3, 8, 21])("forgets %i samples on reset", (count) => {
    const line = new DelayLine(5);
    line.process(noise(count), count, 5);
    line.reset();
    expect([1, 2, 3, 4, 5, 6, 7, 8].map((delay) => line.read(delay))).toEqual(Array(8).fill(0));
  });
});

test("a fading delay moves half a cycle without a click", () => {
  const delay = new FadingDelay(RATE, 500);
  const input = sine(100, 0.2);
  const output = new Float32Array(input.length);
  delay.delayFrames = 10;
  delay.process(input, output, 2520);
  delay.delayFrames = 250;
  delay.process(input.subarray(2520), output.subarray(2520), input.length - 2520);
  expect(worstSecondDifference(output.subarray(20))).toBeLessThan(CLICK_LIMIT);
  expect(output.subarray(5000)).toEqual(input.subarray(4750, -250));
});

test("an FIR filter gives the direct sum, across blocks", () => {
  const [taps, input] = [noise(19, { seed: 2 }), noise(100)];
  const expected = input.map((_, i) => taps.reduce((sum, tap, lag) => sum + tap * (input[i - lag] ?? 0), 0));
  const filter = new FirFilter(taps, 93);
  for (const block of [input.subarray(0, 7), input.subarray(7)]) filter.process(block, block, block.length);
  expect(maxDifference(input, expected)).toBeLessThan(1e-6);
});

test("an LFO is still the right sine after a minute", () => {
  const lfo = Object.assign(new SineOscillator(RATE, 0.25), { frequency: 7 });
  const output = new Float32Array(RATE);
  for (let second = 0; second < 60; second++) processed(lfo, output);
  expect(maxDifference(output, sine(7, 1, { amplitude: 1, phase: Math.PI / 2 }))).toBeLessThan(1e-6);
});

test("an envelope follower and a slew cover 63% of a step in their time", () => {
  const follower = Object.assign(new EnvelopeFollower(1000), { attack: 0.01, release: 0.05 });
  const risen = processed(follower, new Float32Array(10).fill(-1)).at(-1);
  expect(risen).toBeCloseTo(1 - 1 / Math.E, 6);
  expect(processed(follower, new Float32Array(50)).at(-1)).toBeCloseTo(risen / Math.E, 6);

  const slew = Object.assign(new Slew(1000, 0.02), { target: 1 });
  expect([...processed(slew, new Float32Array(2))]).toEqual([1, 1]);
  slew.target = 0;
  expect(processed(slew, new Float32Array(20)).at(-1)).toBeCloseTo(1 / Math.E, 6);
});

test("a peak hold lies between the largest of one hold time and of two", () => {
  const levels = noise(2000, { amplitude: 1 }).map((x) => x ** 8);
  const largest = (end: number, count: number) => Math.max(...levels.subarray(Math.max(0, end + 1 - count), end + 1));
  const held = processed(new PeakHold(10), levels.slice());
  expect(held.findIndex((x, i) => x < largest(i, 10) || x > largest(i, 20))).toBe(-1);
});

describe.each([2, 4, 8])("oversampling by %i", (factor) => {
  test.each([100, 10000, 19000])("adds no image to %i Hz, and gives it back after its latency", (hertz) => {
    const input = sine(hertz, 0.05);
    const samples = input.slice();
    const oversampler = new Oversampler(factor, input.length);
    const { amplitude, residual } = fitTone(oversampler.up(samples, input.length).subarray(500), hertz, factor * RATE);
    expect(decibels(residual / amplitude)).toBeLessThan(-60);
    oversampler.down(samples, input.length);
    const lag = oversampler.latencyFrames;
    expect(maxDifference(samples.subarray(100 + lag), input.subarray(100, -lag))).toBeLessThan(0.001);
  });
});
