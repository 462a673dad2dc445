import { expect, test } from "vitest";
import { reverb } from "../../src/effects.ts";
import { maxDifference, noise, peak, RATE } from "../support/signals.ts";
import { correlation, decayTime, echoDensity, energy, impulse, octaveBand, rig, skip, through } from "./support.ts";

const responseOf = (options, seconds: number, sampleRate = RATE) =>
  rig(reverb, { mix: 1, ...options }, { sampleRate }).run([impulse(seconds, sampleRate)]);
const powerDb = (ratio: number) => 10 * Math.log10(ratio);
const mean = (values: number[]) => values.reduce((sum, x) => sum + x) / values.length;

test.each([
  [0.2, 48000],
  [0.5, 48000],
  [1.5, 48000],
  [6, 48000],
  [1.5, 8000],
  [1.5, 192000],
])("a decay of %f s at %i Hz measures within a tenth of that over all frequencies", (decay, rate) => {
  for (const response of responseOf({ decay }, decay + 0.3, rate)) {
    expect(Math.abs(decayTime(response, rate) / decay - 1)).toBeLessThan(0.1);
  }
});

test.each(Object.entries(reverb.definition.presets))("%s decays as set in the middle band", (preset, { decay }) => {
  const [left, right] = responseOf({ preset }, decay + 0.3);
  for (const hertz of [500, 1000]) expect(Math.abs(decayTime(octaveBand(left, hertz)) / decay - 1)).toBeLessThan(0.1);
  expect(Math.abs(correlation(left, right))).toBeLessThan(0.3);
  expect(mean([0.1, 0.14, 0.18, 0.22, 0.26].map((time) => echoDensity(left, time)))).toBeGreaterThan(0.9);
});

test("after 100 ms the tail is as dense as noise, and differs between the ears", () => {
  const [left, right] = responseOf({}, 1);
  for (const time of [0.1, 0.15, 0.2, 0.4, 0.8]) expect(echoDensity(left, time)).toBeGreaterThan(0.9);
  expect(Math.abs(correlation(skip(left, 0.1), skip(right, 0.1)))).toBeLessThan(0.3);
});

test("the late tail has no pitch or flutter", () => {
  const tail = skip(responseOf({ decay: 30, damping: 0 }, 1.25)[0], 1);
  let worst = 0;
  for (let lag = 24; lag < 4800; lag += 1) {
    worst = Math.max(worst, Math.abs(correlation(tail.subarray(0, 4800), tail.subarray(lag, lag + 4800))));
  }
  expect(worst).toBeLessThan(0.15);
});

test("damping halves the decay at 3 kHz divided by its value", () => {
  const [left] = responseOf({ decay: 4, damping: 1, size: 0.3 }, 3);
  expect(decayTime(octaveBand(left, 3000)) / 2).toBeCloseTo(1, 0.5);
});

test.each([0.3, 1.5, 10])("with a decay of %f s the wet sound is as strong as the input", (decay) => {
  const dry = energy(octaveBand(impulse(0.1), 1000));
  for (const response of responseOf({ decay }, decay / 2 + 0.2)) {
    expect(Math.abs(powerDb(energy(octaveBand(response, 1000)) / dry))).toBeLessThan(1);
  }
});

test("the pre-delay shifts the whole response", () => {
  const [late] = responseOf({ preDelay: 0.125 }, 0.425);
  expect(peak(late.subarray(0, 6000))).toBe(0);
  expect(maxDifference(skip(late, 0.125), responseOf({ preDelay: 0 }, 0.3)[0])).toBeLessThan(1e-7);
});

test("a mix of 0 passes the input, and silence stays silent", () => {
  const input = noise(4800);
  expect(through(reverb, { mix: 0 }, input)).toEqual(input);
  expect(peak(through(reverb, { decay: 30 }, new Float32Array(2 * RATE)))).toBe(0);
});

test("7.1 has seven unrelated channels of equal level, and an LFE that is left out", () => {
  const only = (channel: number) => Array.from({ length: 8 }, (_, i) => impulse(1).map((x) => (i === channel ? x : 0)));
  const run = (channel: number) => rig(reverb, { mix: 1 }, { channels: 8 }).run(only(channel));
  expect(run(3).map(peak)).toEqual(Array(8).fill(0));
  const speakers = run(2);
  expect(peak(speakers.splice(3, 1)[0])).toBe(0);
  for (const [i, speaker] of speakers.entries()) {
    expect(Math.abs(powerDb(energy(speaker) / energy(speakers[0])))).toBeLessThan(1);
    for (const other of speakers.slice(i + 1)) expect(Math.abs(correlation(speaker, other))).toBeLessThan(0.3);
  }
});
