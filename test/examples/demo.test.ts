import { beforeAll, expect, test } from "vitest";
import { SECONDS, startScene, TICK } from "../../examples/demo/scene.ts";
import { channelsOf, testMixer } from "../support/mixing.ts";
import { decibels, peak, RATE, rms, worstSecondDifference } from "../support/signals.ts";

let heard = [];
let problems = [];
const between = (from: number, to: number) => heard.map((side) => side.subarray(from * RATE, to * RATE));

beforeAll(async () => {
  const { mixer, warnings } = await testMixer();
  const scene = await startScene(mixer);
  const take = mixer.master.record();
  while (mixer.time < SECONDS) {
    scene.update();
    await mixer.render(TICK);
  }
  [heard, problems] = [channelsOf(await take.stop()), warnings];
  await mixer.close();
});

test("the demo is well filled and balanced, and needs no limiter", () => {
  expect(problems).toEqual([]);
  expect(Math.max(...heard.map(peak))).toBeLessThan(0.95);
  expect(Math.abs(decibels(rms(heard[0]) / rms(heard[1])))).toBeLessThan(1);
  for (let second = 0; second < 11; second++) {
    expect(decibels(rms(between(second, second + 1)[0]))).toBeGreaterThan(-25);
  }
});

test("it has no click before the drums, and ends in silence", () => {
  for (const side of between(0, 1.2)) expect(worstSecondDifference(side)).toBeLessThan(0.01);
  for (const side of between(SECONDS - 0.02, SECONDS)) expect(peak(side)).toBeLessThan(1e-4);
});
