import { describe, expect, test } from "vitest";
import { compressor, gate } from "../../src/effects.ts";
import { decibels, fitTone, noise, peak, RATE, sine } from "../support/signals.ts";
import { join, rig, skip, through } from "./support.ts";

const volume = (levelDb: number) => 10 ** (levelDb / 20);
const steady = (levelDb: number, seconds: number) => new Float32Array(Math.round(seconds * RATE)).fill(volume(levelDb));

describe("compressor", () => {
  // With a threshold of −20 dB, a ratio of 4 and a knee of 8 dB, the knee's middle is 0.75 dB down.
  test.each([
    [-40, -40],
    [-24, -24],
    [-20, -20.75],
    [-16, -19],
    [0, -15],
    [12, -12],
  ])("turns a tone at %f dB into one at %f dB, undistorted", (inputDb, outputDb) => {
    for (const hertz of [50, 997]) {
      const input = sine(hertz, 0.5, { amplitude: volume(inputDb) });
      const output = through(compressor, { thresholdDb: -20, ratio: 4, kneeDb: 8, makeupDb: 3 }, input);
      const { amplitude, residual } = fitTone(skip(output, 0.3), hertz);
      expect(decibels(amplitude)).toBeCloseTo(outputDb + 3, 1);
      expect(decibels(residual / amplitude)).toBeLessThan(-70);
    }
  });

  test("is exact under the threshold", () => {
    const input = noise(4800, { amplitude: 0.05 });
    expect(through(compressor, {}, input)).toEqual(input);
  });

  test("ducks under a sidechain of another width, at the speeds set", () => {
    const key = join(steady(0, 0.5), new Float32Array(RATE / 2));
    const options = { thresholdDb: -20, ratio: 2, kneeDb: 0, attack: 0.02, release: 0.2 };
    const [output] = rig(compressor, options).run([steady(-30, 1)], undefined, [new Float32Array(RATE), key]);
    const cutAt = (seconds: number) => -30 - decibels(skip(output, seconds)[0]);
    expect(cutAt(0.02)).toBeCloseTo(10 * (1 - 1 / Math.E), 1);
    expect(cutAt(0.49)).toBeCloseTo(10, 2);
    expect(cutAt(0.5 + 0.0125 + 0.2)).toBeCloseTo(10 / Math.E, 1);
  });

  test("gives every channel the same gain", () => {
    const [loud, quiet] = rig(compressor, {}, { channels: 2 }).run([steady(0, 0.2), steady(-40, 0.2)]);
    expect(decibels(loud.at(-1))).toBeCloseTo(-13.5, 1);
    expect(decibels(quiet.at(-1))).toBeCloseTo(-53.5, 1);
  });
});

describe("gate", () => {
  const options = { thresholdDb: -30, hysteresisDb: 6, floorDb: -40, attack: 0.01, hold: 0.05, release: 0.1 };

  test("opens, holds and closes at the times set", () => {
    const key = join(steady(-20, 0.1), steady(-60, 0.2));
    const [gain] = rig(gate, options).run([steady(0, 0.3)], undefined, [key]);
    const expected = { 0.005: 0.505, 0.01: 1, 0.149: 1, 0.2: 0.505, 0.25: 0.01 };
    for (const [time, value] of Object.entries(expected)) expect(skip(gain, Number(time))[0]).toBeCloseTo(value, 2);
  });

  test("keeps its state between the two thresholds", () => {
    const between = steady(-33, 0.4);
    expect(decibels(peak(through(gate, options, between)))).toBeCloseTo(-73, 2);
    expect(through(gate, options, join(steady(-29, 0.02), between)).at(-1)).toBe(between[0]);
  });
});
