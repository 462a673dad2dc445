import { expect, test } from "vitest";
import { mirrored, Resampler, StreamResampler } from "../../src/dsp/resampler.ts";
import { maxDifference } from "../support/signals.ts";

const tone = (frames, rate) =>
  Float32Array.from({ length: frames }, (_, i) => Math.sin((2 * Math.PI * 440 * i) / rate));
/** Of an 85 dB filter. A tone is off by this much in level, and its image adds as much again. */
const RIPPLE = 10 ** (-85 / 20);
const RATES = [
  [44100, 48000],
  [8000, 48000],
  [96000, 48000],
  [48000, 11025],
  [48000, 48000],
];

test.each(RATES)("a tone at %i Hz becomes the same tone at %i Hz, right up to its ends", (from, to) => {
  const output = new Float32Array(to / 25);
  new Resampler(from / to).read(tone(from / 25 + 1, from), 0, output, mirrored);
  // The filter reaches 12 frames of the lower rate, and past the end the mirror image only resembles the tone.
  const inside = output.subarray(0, -Math.ceil(12 * Math.max(1, to / from)));
  expect(maxDifference(inside, tone(inside.length, to))).toBeLessThan(2 * RIPPLE);
  expect(maxDifference(output, tone(output.length, to))).toBeLessThan(0.01);
});

test.each(RATES)("a stream from %i to %i Hz gives the same in any chunks, and loses no frame", (from, to) => {
  const input = tone(from / 25, from);
  const stream = new StreamResampler(from, to);
  const heard = [];
  for (let start = 0, size = 0; start < input.length; start += size, size = (7 * size + 3) % 101) {
    heard.push(...stream.process(input.subarray(start, start + size)));
  }
  const early = heard.length;
  heard.push(...stream.finish());
  const whole = new Float32Array(early);
  new Resampler(from / to).read(input, 0, whole);
  expect(heard).toHaveLength(to / 25);
  expect(maxDifference(Float32Array.from(heard.slice(0, early)), whole)).toBeLessThan(1e-6);
});
