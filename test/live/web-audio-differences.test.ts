// What docs/coming-from.md says of Web Audio, with Chromium's nodes beside an offline mixer.
import { filter } from "tutti-audio/effects";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchChromium } from "../support/browser.ts";
import { point, testMixer } from "../support/mixing.ts";
import { available } from "../support/requirements.ts";
import { maxDifference, noise, RATE } from "../support/signals.ts";

const FRAMES = 4800;
const steady = (level) => new Float32Array(FRAMES).fill(level);
const lastOf = (channels) => channels.map((samples) => samples.at(-1));
const near = (...levels) => levels.map((level) => expect.closeTo(level, 3));

async function tutti(channels, options) {
  const { mixer, load, render } = await testMixer();
  mixer.play(await load(channels), { loop: true, ...options });
  return render(FRAMES / RATE).finally(() => mixer.close());
}

describe.runIf(available("chromium"))("beside Web Audio", () => {
  let [browser, page] = [null, null];
  beforeAll(async () => {
    browser = await launchChromium();
    page = await browser.newPage();
  });
  afterAll(() => browser?.close());

  const webAudio = (channels, node, options = {}) =>
    page.evaluate(
      async ({ channels, node, options, sampleRate }) => {
        const context = new OfflineAudioContext(2, channels[0].length, sampleRate);
        const buffer = context.createBuffer(channels.length, channels[0].length, sampleRate);
        for (const [i, samples] of channels.entries()) buffer.copyToChannel(samples, i);
        const source = new AudioBufferSourceNode(context, { buffer });
        source.connect(new globalThis[node](context, options)).connect(context.destination);
        source.start();
        const output = await context.startRendering();
        return [output.getChannelData(0), output.getChannelData(1)];
      },
      { channels, node, options, sampleRate: RATE },
    );

  test("mono that is not panned is 3 dB quieter", async () => {
    expect(lastOf(await webAudio([steady(1)], "GainNode"))).toEqual(near(1, 1));
    expect(lastOf(await tutti([steady(1)]))).toEqual(near(Math.SQRT1_2, Math.SQRT1_2));
  });

  test("placed stereo comes from one point", async () => {
    const leftOnly = [steady(1), steady(0)];
    expect(lastOf(await webAudio(leftOnly, "PannerNode", { positionZ: -1 }))).toEqual(near(1, 0));
    expect(lastOf(await tutti(leftOnly, { position: point(0, 0, -1) }))).toEqual(near(0.5, 0.5));
  });

  test("the inverse curves agree, and only a voice's ends at maxDistance", async () => {
    const both = async (x) => [
      lastOf(await webAudio([steady(1)], "PannerNode", { positionX: x, rolloffFactor: 2, maxDistance: 10 }))[1],
      lastOf(await tutti([steady(1)], { position: point(x), attenuation: { rolloff: 2, maxDistance: 10 } }))[1],
    ];
    expect(await both(3)).toEqual(near(1 / 5, 1 / 5));
    expect(await both(13)).toEqual(near(1 / 25, 0));
  });

  test("a PannerNode's linear model has a rolloff and a floor, which points can copy", async () => {
    const model = { distanceModel: "linear", rolloffFactor: 0.5, maxDistance: 11 };
    const attenuation = {
      curve: [
        [1, 1],
        [11, 0.5],
      ],
    };
    for (const [x, level] of [
      [6, 0.75],
      [20, 0.5],
    ]) {
      expect(lastOf(await webAudio([steady(1)], "PannerNode", { ...model, positionX: x }))).toEqual(near(0, level));
      expect(lastOf(await tutti([steady(1)], { position: point(x), attenuation }))).toEqual(near(0, level));
    }
  });

  test.each([
    ["lowShelf", undefined],
    ["highShelf", undefined],
    ["lowpass", 10 ** (6 / 20)],
  ])("a %s with a Q of 6 is a filter whose q is %s", async (mode, q) => {
    const input = [noise(FRAMES), noise(FRAMES, { seed: 2 })];
    const gainDb = mode === "lowpass" ? undefined : 9;
    const [theirs] = await webAudio(input, "BiquadFilterNode", {
      type: mode.toLowerCase(),
      frequency: 900,
      gain: 9,
      Q: 6,
    });
    const differenceWith = async (q) =>
      maxDifference((await tutti(input, { effects: [filter({ mode, frequency: 900, gainDb, q })] }))[0], theirs);
    expect(await differenceWith(q)).toBeLessThan(1e-3);
    expect(await differenceWith(6)).toBeGreaterThan(0.05);
  });
});
