import { expect, test } from "vitest";
import { delay } from "../../src/effects.ts";
import { noise, peak, RATE } from "../support/signals.ts";
import { impulse, responseDb, rig, skip, through } from "./support.ts";

const echoesOf = (samples: Float32Array) => [...samples.entries()].filter(([, x]) => x !== 0);

test.each([0.001, 0.1])("echoes come every %f s, each quieter by the feedback", (time) => {
  const frames = time * RATE;
  expect(echoesOf(through(delay, { time, feedback: 0.5, mix: 0.25 }, impulse(3.5 * time)))).toEqual([
    [0, 0.75],
    [frames, 0.25],
    [2 * frames, 0.125],
    [3 * frames, 0.0625],
  ]);
});

test("ping-pong makes stereo of mono, and changes sides", () => {
  const [left, right] = rig(delay, { time: 0.01, feedback: 0.5, mix: 1, pingPong: true }).run([impulse(0.045)]);
  expect(echoesOf(left).flat()).toEqual([480, 1, 1440, 0.25]);
  expect(echoesOf(right).flat()).toEqual([960, 0.5, 1920, 0.125]);
});

test("in 5.1 each pair bounces, and the centre and LFE echo in place", () => {
  const output = rig(delay, { time: 0.01, mix: 1, pingPong: true }, { channels: 6 }).run([impulse(0.025)]);
  const frames = output.map((samples) => echoesOf(samples).map(([frame]) => frame));
  expect(frames).toEqual([[480], [960], [480, 960], [480, 960], [480], [960]]);
});

test("the time stops at maxTime", () => {
  expect(echoesOf(through(delay, { time: 5, maxTime: 0.05, feedback: 0, mix: 1 }, impulse(0.2)))).toEqual([[2400, 1]]);
});

test("a new time takes over", () => {
  const running = rig(delay, { time: 0.2, feedback: 0, mix: 1 });
  running.run([new Float32Array(128)]);
  running.set({ time: 0.01 });
  running.run([new Float32Array(RATE / 5)]);
  expect(echoesOf(running.run([impulse(0.3)])[0])).toEqual([[480, 1]]);
});

test("full damping takes 3 dB off 500 Hz at each repeat", () => {
  const output = through(delay, { time: 0.1, feedback: 0.5, damping: 1, mix: 1 }, impulse(0.3));
  expect(responseDb(skip(output, 0.2), 500)).toBeCloseTo(-9.03, 0);
});

test("echoes end in exact silence, not in denormals", () => {
  const running = rig(delay, { time: 0.001, feedback: 0.9, damping: 0.5 });
  running.run([noise(480)]);
  expect(peak(skip(running.run([new Float32Array(RATE)])[0], 0.7))).toBe(0);
});
