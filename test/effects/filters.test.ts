import { expect, test } from "vitest";
import { eq, filter } from "../../src/effects.ts";
import { decibels, noise, peak, RATE } from "../support/signals.ts";
import { impulse, responseDb, rig, through } from "./support.ts";

const PROBES = [30, 200, 700, 1100, 2500, 9000, 18000];

/** The analogue prototypes, as coefficients of s², s and 1 above and below. `a` is the square root of the gain. */
const PROTOTYPES = {
  lowpass: (q, a) => [0, 0, a * a, 1, 1 / q, 1],
  highpass: (q, a) => [a * a, 0, 0, 1, 1 / q, 1],
  bandpass: (q, a) => [0, (a * a) / q, 0, 1, 1 / q, 1],
  notch: (q, a) => [a * a, 0, a * a, 1, 1 / q, 1],
  allpass: (q, a) => [a * a, (-a * a) / q, a * a, 1, 1 / q, 1],
  bell: (q, a) => [1, a / q, 1, 1, 1 / (a * q), 1],
  lowShelf: (q, a) => [a, a ** 1.5 / q, a * a, a, a ** 0.5 / q, 1],
  highShelf: (q, a) => [a * a, a ** 1.5 / q, a, 1, a ** 0.5 / q, a],
};

function theoryDb({ mode, frequency, q = Math.SQRT1_2, gainDb }, hertz: number, rate = RATE) {
  const w = Math.tan((Math.PI * hertz) / rate) / Math.tan((Math.PI * frequency) / rate);
  const [b2, b1, b0, a2, a1, a0] = PROTOTYPES[mode](q, 10 ** (gainDb / 40));
  return decibels(Math.hypot(b0 - b2 * w * w, b1 * w) / Math.hypot(a0 - a2 * w * w, a1 * w));
}

test.each(Object.keys(PROTOTYPES))("a %s has its analogue prototype's response", (mode) => {
  for (const sampleRate of [44100, 96000]) {
    const options = { mode, frequency: 1000, q: 2, gainDb: -9 };
    const response = through(filter, options, impulse(0.1), { sampleRate });
    for (const hertz of PROBES)
      expect(responseDb(response, hertz, sampleRate)).toBeCloseTo(theoryDb(options, hertz, sampleRate), 2);
  }
});

test("a resonant filter stays bounded when swept end to end over and over", () => {
  const running = rig(filter, { q: 30 });
  for (let sweep = 0; sweep < 100; sweep++) {
    running.set({ frequency: sweep % 2 ? 20 : 20000 });
    expect(peak(running.run([noise(768, { seed: sweep + 1 })])[0])).toBeLessThan(15);
  }
});

test("the EQ's response is the sum of its bands'", () => {
  const options = { lowDb: 6, lowMidDb: -4, lowMidQ: 3, midDb: 9, midFrequency: 1200, highMidDb: -12, highDb: 5 };
  const bands = [
    { mode: "lowShelf", frequency: 120, gainDb: 6 },
    { mode: "bell", frequency: 400, q: 3, gainDb: -4 },
    { mode: "bell", frequency: 1200, q: 1, gainDb: 9 },
    { mode: "bell", frequency: 3000, q: 1, gainDb: -12 },
    { mode: "highShelf", frequency: 8000, gainDb: 5 },
  ];
  const response = through(eq, options, impulse(0.2));
  for (const hertz of PROBES) {
    expect(responseDb(response, hertz)).toBeCloseTo(
      bands.reduce((sum, band) => sum + theoryDb(band, hertz), 0),
      2,
    );
  }
});

test("a flat EQ is exact and has no tail, at first and after a band has come and gone", () => {
  const input = noise(2048);
  const running = rig(eq);
  expect(running.run([input])[0]).toEqual(input);
  running.set({ midDb: 6 });
  expect(running.run([input])[0]).not.toEqual(input);
  running.set({ midDb: 0 });
  running.run([input]);
  expect(running.run([input])[0]).toEqual(input);
  expect(running.processor.tailFrames).toBe(0);
});
