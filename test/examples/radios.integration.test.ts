import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { call, raiseCliff, startStation, switchOn } from "../../examples/radios/scene.ts";
import { workshop } from "../cli/support.ts";
import { testMixer } from "../support/mixing.ts";
import { fitTone, maxDifference, noise, peak, RATE, rms, sine } from "../support/signals.ts";

const RADIOS = ["kitchen", "pocket", "car"];
const between = (samples: Float32Array, from: number, to: number) => samples.subarray(from * RATE, to * RATE);
const lowpass = (hertz: number, cutoff: number) => 1 / Math.hypot(1, (hertz / cutoff) ** 2);
const highpass = (hertz: number, cutoff: number) => lowpass(cutoff, hertz);

/** The last quarter of a second of one, with the radios switched on after `late` seconds. */
async function hear(programme: Float32Array, radios: string[], late = 0) {
  const { mixer, load, render } = await testMixer();
  const station = startStation(mixer, await load(programme));
  await render(late);
  for (const radio of radios) switchOn(mixer, station, radio);
  await render(0.75 - late);
  const heard = await render(0.25);
  await mixer.close();
  return heard;
}

describe("one broadcast on three radios", () => {
  test("is heard only through them", async () => {
    expect((await hear(noise(RATE), [])).map(peak)).toEqual([0, 0]);
  });

  test.each([
    ["kitchen", [1, 0], (highpass(1000, 300) * lowpass(1000, 4000)) / 4],
    ["pocket", [Math.SQRT1_2, Math.SQRT1_2], (10 ** (3 / 20) * highpass(1000, 1200)) / 8],
    ["car", [0, 1], (2 * lowpass(1000, 700)) / 10],
  ])("the %s radio has its own side, distance and tone", async (radio, sides, gain) => {
    const heard = await hear(sine(1000, 1, { amplitude: 0.01 }), [radio]);
    for (const [channel, side] of sides.entries()) {
      expect(fitTone(heard[channel], 1000).amplitude / (0.01 * gain)).toBeCloseTo(side, 1);
    }
  });

  test("radios that are switched on late play together what each would have played alone", async () => {
    const together = await hear(noise(RATE), RADIOS, 0.3);
    const alone = await Promise.all(RADIOS.map((radio) => hear(noise(RATE), [radio])));
    for (const [channel, heard] of together.entries()) {
      const sum = heard.map((_, i) => alone.reduce((total, radio) => total + radio[channel][i], 0));
      expect(rms(heard)).toBeGreaterThan(0.005);
      expect(maxDifference(heard, sum)).toBeLessThan(1e-5);
    }
  });
});

test("a cliff 100 m away answers once, after the round trip, from its side", async () => {
  const { mixer, load, render } = await testMixer();
  call(mixer, await load(sine(500, 0.1)), raiseCliff(mixer));
  const [left, right] = await render(2);
  await mixer.close();
  const arrival = 0.2 + between(right, 0.2, 2).findIndex((x) => Math.abs(x) > 1e-4) / RATE;
  expect(arrival).toBeCloseTo(200 / 343, 3);
  const [fromLeft, fromRight] = [left, right].map((side) => fitTone(between(side, 0.6, 0.68), 500).amplitude);
  expect(Math.hypot(fromLeft, fromRight)).toBeCloseTo((0.5 * 30) / 100, 2);
  expect(fromRight).toBeGreaterThan(1.5 * fromLeft);
  expect(peak(between(right, 0.75, 2))).toBeLessThan(1e-5);
});

test("the example writes the radios and then the echo", async () => {
  const { start, read } = workshop();
  const paths = ["../../node_modules/tsx/dist/cli.mjs", "../../examples/radios/main.ts"];
  const command = [process.execPath, ...paths.map((path) => fileURLToPath(new URL(path, import.meta.url)))];
  expect(await start(command).done).toMatchObject({ code: 0, stderr: "" });
  const heard = await read("radios.wav");
  const levels = (from: number, to: number) => heard.map((side) => rms(between(side, from, to)));
  const [kitchen, withPocket, withCar] = [levels(0, 2), levels(2, 4), levels(4, 6)];
  expect(kitchen[0]).toBeGreaterThan(0.01);
  expect(kitchen[1]).toBeLessThan(1e-4);
  expect(withPocket[1]).toBeGreaterThan(0.002);
  expect(withCar[1]).toBeGreaterThan(1.5 * withPocket[1]);
  const [gap, echo] = [levels(8.4, 8.55), levels(8.6, 8.9)];
  expect(Math.max(...gap)).toBeLessThan(1e-4);
  expect(echo[1]).toBeGreaterThan(Math.max(0.03, 1.5 * echo[0]));
});
