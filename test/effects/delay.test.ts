import { expect, test } from "vitest";
import { delay } from "../../src/effects.ts";
import { maxDifference, noise, peak, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import { impulse, join, responseDb, rig, skip, through } from "./support.ts";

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

test.each([
  [3, undefined],
  [10, undefined],
  [0.5, 0.05],
])("a time of %f s echoes then, with a maxTime of %s", (time, maxTime) => {
  const output = through(delay, { time, maxTime, feedback: 0, mix: 1 }, impulse(time + 0.1));
  expect(echoesOf(output)).toEqual([[time * RATE, 1]]);
});

test.each([0.31, 0.35, 0.4])("a time that outgrows maxTime after %f s keeps the past, with no click", (seconds) => {
  const running = rig(delay, { time: 0.1, maxTime: 0.1, feedback: 0, mix: 1 });
  const tone = sine(100, 2);
  const [first, lag] = [Math.round(seconds * RATE), Math.round(0.503 * RATE)];
  const hear = () => {
    running.reset({ time: 0.1, feedback: 0, mix: 1 });
    const [before] = running.run([tone.subarray(0, first)]);
    running.set({ time: 0.503 });
    return join(before, running.run([tone.subarray(first)])[0]);
  };
  const heard = hear();
  expect(worstSecondDifference(heard.subarray(0.2 * RATE))).toBeLessThan(0.002);
  const kept = first - 0.1 * RATE;
  expect(maxDifference(heard.subarray(kept + lag), tone.subarray(kept, -lag))).toBe(0);
  // A processor from the pool has the larger line already, and must sound as a new one does.
  expect(maxDifference(hear(), heard)).toBe(0);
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
