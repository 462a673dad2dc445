import { defineSource, noise, oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { clickOf, joined, testMixer } from "../support/mixing.ts";
import {
  CLICK_LIMIT,
  decibels,
  fitTone,
  frequencyOf,
  maxDifference,
  peak,
  RATE,
  rms,
  sine,
} from "../support/signals.ts";

async function generate(source, seconds, options = {}) {
  const { mixer, render } = await testMixer({ channels: 1 });
  mixer.play(source, options);
  return (await render(seconds))[0];
}

describe("oscillator", () => {
  test("a sine starts on its frame, at a rising zero", async () => {
    const out = await generate(oscillator({ frequency: 997 }), 0.1, { at: 100 / RATE });
    expect(maxDifference(out, joined(new Float32Array(100), sine(997, 4700 / RATE, { amplitude: 1 })))).toBeLessThan(
      1e-6,
    );
  });

  const series = {
    square: (k) => (k % 2) * (4 / (Math.PI * k)),
    sawtooth: (k) => 2 / (Math.PI * k),
    triangle: (k) => (k % 2) * (8 / (Math.PI * k) ** 2),
  };

  test.each(
    Object.keys(series).flatMap((name) => [
      [name, 170],
      [name, 3170],
    ]),
  )("a %s at %i Hz has its harmonics and no aliases", async (waveform, frequency) => {
    const out = await generate({ type: "oscillator", waveform, frequency }, 0.1);
    let rest = 2 * rms(out) ** 2;
    for (let k = 1; k * frequency < RATE / 2; k++) {
      const { amplitude } = fitTone(out, k * frequency);
      if (k * frequency < 18000) expect(amplitude).toBeCloseTo(series[waveform](k), 3);
      rest -= amplitude ** 2;
    }
    expect(decibels(Math.sqrt(Math.abs(rest)))).toBeLessThan(-70);
  });

  test("its frequency is a parameter, and the voice's pitch acts too", async () => {
    const { mixer, render } = await testMixer({ channels: 1 });
    const voice = mixer.play(oscillator(), { pitch: 1.5 });
    expect(frequencyOf((await render(0.2))[0].subarray(100))).toBeCloseTo(660, 1);
    voice.source.frequency.set(1000);
    expect(frequencyOf((await render(0.2))[0].subarray(2000))).toBeCloseTo(1500, 1);
  });

  test("changing it leaves no click", async () => {
    const arrange = ({ mixer }) => {
      const voice = mixer.play(oscillator({ frequency: 100 }), { volume: 0.5 });
      return [() => voice.source.frequency.set(300), () => voice.pitch.set(0.5), () => voice.stop()];
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });
});

test.each([
  ["white", 0],
  ["pink", -3],
  ["brown", -6],
])("%s noise has its level, and changes by %i dB an octave", async (color, slope) => {
  const out = await generate(noise({ color }), 20);
  expect(decibels(rms(out))).toBeCloseTo(-15, 0);
  const density = (hertz) => {
    let power = 0;
    for (let at = 0; at < out.length; at += 1920) power += fitTone(out.subarray(at, at + 1920), hertz).amplitude ** 2;
    return 10 * Math.log10(power);
  };
  expect(Math.abs((density(6400) - density(200)) / 5 - slope)).toBeLessThan(0.7);
});

test("two noise voices differ", async () => {
  const { mixer, render } = await testMixer();
  for (const pan of [-1, 1]) mixer.play(noise(), { pan });
  const [left, right] = await render(1);
  expect(Math.abs(left.reduce((sum, x, i) => sum + x * right[i], 0) / RATE / rms(left) ** 2)).toBeLessThan(0.02);
});

describe("a user's source", () => {
  const steps = defineSource({
    name: "steps",
    channels: 2,
    params: { level: { default: 0.5, min: 0, max: 1 } },
    data: { blocks: { default: 3 }, fails: { default: false } },
    create({ data }) {
      let count = 0;
      return {
        process([left, right], frames, { level }) {
          if (data.fails && count === 1) throw new Error("boom");
          left.fill(level, 0, frames);
          right.fill(++count, 0, frames);
          return count < data.blocks;
        },
        reset() {
          count = 0;
        },
      };
    },
  });

  test("can have channels, end by itself, and be used again", async () => {
    const { mixer, render } = await testMixer();
    expect(() => mixer.play(steps())).toThrow(/no source named "steps".*addModule/);
    await mixer.addModule(steps);
    for (const level of [0.25, 0.75]) {
      const voice = mixer.play(steps({ level }));
      const [left, right] = await render(512 / RATE);
      expect([left[0], right[0], right[383], right[384], await voice.ended]).toEqual([level, 1, 3, 0, "finished"]);
    }
  });

  test("that throws ends its voice, and is named", async () => {
    const { mixer, render, warnings } = await testMixer();
    await mixer.addModule(steps);
    const voice = mixer.play(steps({ fails: true }));
    expect(peak((await render(0.05))[0].subarray(128))).toBe(0);
    expect([voice.state, warnings[0].message]).toEqual(["ended", expect.stringMatching(/"steps" threw "boom"/)]);
  });
});
