import { expect, test } from "vitest";
import { pitchShifter } from "../../src/effects.ts";
import { decibels, fitTone, frequencyOf, maxDifference, noise, rms, sine } from "../support/signals.ts";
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
  for (const n of [1, 2, 3, 4, 5]) expect(fitTone(skip(left, 0.2), 240 * n).amplitude).toBeCloseTo(0.3 / n, 2);
  expect(right).toEqual(left.map((x) => x / 2));
});

test.each([0.5, 2])("at a pitch of %f a sound keeps its length", (pitch) => {
  const running = rig(pitchShifter, { pitch });
  const lag = running.processor.latencyFrames;
  const output = running.run([sine(440, 1).fill(0, 24000)])[0].subarray(lag);
  expect(rms(skip(output, 0.45).subarray(0, 2400))).toBeCloseTo(0.5 / Math.SQRT2, 1);
  expect(decibels(rms(skip(output, 0.53).subarray(0, 2400)))).toBeLessThan(-40);
  expect(rms(output.subarray(24000 + running.processor.tailFrames))).toBe(0);
});

test.each([0.5, 0.75, 1.26, 1.5, 3])("at a pitch of %f each note of a chord is in tune and as loud", (pitch) => {
  for (const rate of [44100, 48000]) {
    for (const notes of [
      [261.63, 329.63, 392],
      [220, 277.18, 329.63, 415.3],
    ]) {
      const tones = notes.map((hertz) => sine(hertz, 1.3, { amplitude: 0.2, rate }));
      const chord = tones[0].map((_, i) => tones.reduce((sum, tone) => sum + tone[i], 0));
      const output = skip(through(pitchShifter, { pitch }, chord, { sampleRate: rate }), 0.3, rate);
      // Over a second, a note that was a quarter of a hertz out would read 0.9 dB low.
      for (const hertz of notes) {
        expect(Math.abs(decibels(fitTone(output, hertz * pitch, rate).amplitude / 0.2))).toBeLessThan(0.5);
      }
      expect(Math.abs(decibels(rms(output) / rms(chord)))).toBeLessThan(0.3);
    }
  }
});

test.each([0.75, 1.5])(
  "at a pitch of %f a triad on 130 Hz stays in tune, with no note more than 1.5 dB weak",
  (pitch) => {
    const notes = [130.81, 164.81, 196];
    const tones = notes.map((hertz) => sine(hertz, 1.8, { amplitude: 0.2 }));
    const chord = tones[0].map((x, i) => x + tones[1][i] + tones[2][i]);
    const output = skip(through(pitchShifter, { pitch }, chord), 0.3);
    for (const hertz of notes) expect(decibels(fitTone(output, hertz * pitch).amplitude / 0.2)).toBeGreaterThan(-1.5);
  },
);

test.each([
  [15000, 2],
  [19000, 1.5],
  [7000, 4],
  [12100, 2],
])("%i Hz at a pitch of %f is too high to carry, and does not fold back", (hertz, pitch) => {
  expect(decibels(rms(skip(through(pitchShifter, { pitch }, sine(hertz, 0.6)), 0.3)))).toBeLessThan(-90);
});

test("a pitch that returns to 1 leaves the sound as it was", () => {
  const input = sine(440, 2.5);
  const running = rig(pitchShifter, { pitch: 1.3 });
  running.run([input.subarray(0, 24000)]);
  running.set({ pitch: 1 });
  const [output] = running.run([input.subarray(24000)]);
  const lag = running.processor.latencyFrames;
  expect(maxDifference(output.subarray(-4800), input.subarray(-4800 - lag, -lag))).toBeLessThan(1e-6);
});

test("a pitch of 1 is an exact delay", () => {
  const input = noise(9600);
  const running = rig(pitchShifter);
  const lag = running.processor.latencyFrames;
  expect(running.run([input])[0].subarray(lag)).toEqual(input.subarray(0, -lag));
});
