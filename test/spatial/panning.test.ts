import { describe, expect, test } from "vitest";
import { testMixer } from "../support/mixing.ts";

const H = Math.SQRT1_2;

/** The gain to each speaker from a sound whose channels hold the given constants. */
async function gains(channels, levels, options = {}, arrange = (_mixer) => {}) {
  const { mixer, load, render } = await testMixer({ channels });
  arrange(mixer);
  mixer.play(await load(levels.map((level) => new Float32Array(256).fill(level))), options);
  return (await render(0.002)).map((samples) => samples[50]);
}

const close = (numbers) => numbers.map((x) => expect.closeTo(x, 5));
const only = (count, channel) => Array.from({ length: count }, (_, i) => (i === channel ? 1 : 0));
const around = (degrees, metres = 1) => ({
  x: metres * Math.sin((degrees * Math.PI) / 180),
  y: 0,
  z: -metres * Math.cos((degrees * Math.PI) / 180),
});

describe("pan", () => {
  test.each([-1, -0.5, 0, 0.3, 1])("mono at %f follows the equal-power law", async (pan) => {
    const angle = ((pan + 1) * Math.PI) / 4;
    expect(await gains(2, [1], { pan })).toEqual(close([Math.cos(angle), Math.sin(angle)]));
  });

  test("stereo passes unchanged at the centre, and keeps both channels at the side", async () => {
    expect(await gains(2, [0.5, 0.25])).toEqual([0.5, 0.25]);
    expect(await gains(2, [0.5, 0.25], { pan: 1 })).toEqual([0, 0.75]);
  });
});

describe("up- and down-mixing", () => {
  test.each([
    [1, 1, [[1]]],
    [1, 4, [[H, H, 0, 0]]],
    [1, 6, [[0, 0, 1, 0, 0, 0]]],
    [2, 1, [[0.5], [0.5]]],
    [2, 8, [only(8, 0), only(8, 1)]],
    [
      3,
      2,
      [
        [1, 0],
        [0, 1],
        [H, H],
      ],
    ],
    [
      4,
      2,
      [
        [0.5, 0],
        [0, 0.5],
        [0.5, 0],
        [0, 0.5],
      ],
    ],
    [4, 6, [only(6, 0), only(6, 1), only(6, 4), only(6, 5)]],
    [6, 1, [[H], [H], [1], [0], [0.5], [0.5]]],
    [
      6,
      2,
      [
        [1, 0],
        [0, 1],
        [H, H],
        [0, 0],
        [H, 0],
        [0, H],
      ],
    ],
    [6, 4, [only(4, 0), only(4, 1), [H, H, 0, 0], [0, 0, 0, 0], only(4, 2), only(4, 3)]],
    [8, 6, [0, 1, 2, 3, 4, 5, 4, 5].map((speaker) => only(6, speaker))],
    [8, 8, [0, 1, 2, 3, 4, 5, 6, 7].map((speaker) => only(8, speaker))],
  ])("%i channels to %i", async (inputs, outputs, matrix) => {
    for (const [input, row] of matrix.entries()) expect(await gains(outputs, only(inputs, input))).toEqual(close(row));
  });
});

describe("position", () => {
  test.each([-90, -30, 0, 45, 90, 135, 180])("at %i° stereo follows the equal-power law", async (degrees) => {
    const angle = Math.PI / 4 + Math.asin(around(degrees).x) / 2;
    expect(await gains(2, [1], { position: around(degrees) })).toEqual(close([Math.cos(angle), Math.sin(angle)]));
  });

  test.each([
    [4, { 0: -45, 1: 45, 2: -135, 3: 135 }],
    [6, { 0: -30, 1: 30, 2: 0, 4: -110, 5: 110 }],
    [8, { 0: -30, 1: 30, 2: 0, 4: -150, 5: 150, 6: -90, 7: 90 }],
  ])("%i speakers each get a sound in their direction, and the power is constant", async (channels, angles) => {
    for (const [speaker, degrees] of Object.entries(angles)) {
      expect(await gains(channels, [1], { position: around(degrees) })).toEqual(close(only(channels, Number(speaker))));
    }
    for (const position of [
      around(10),
      around(100),
      around(180),
      around(-70),
      { x: 0, y: 1, z: 0 },
      around(20, 0.1),
      around(0, 0),
    ]) {
      expect(Math.hypot(...(await gains(channels, [1], { position })))).toBeCloseTo(1, 5);
    }
  });

  test("volume falls with the inverse of distance", async () => {
    const level = async (metres, attenuation) => (await gains(1, [1], { position: around(0, metres), attenuation }))[0];
    expect([await level(0.5), await level(2), await level(8)]).toEqual(close([1, 0.5, 0.125]));
    expect(await level(10, { minDistance: 4, rolloff: 2 })).toBeCloseTo(0.25, 5);
    expect(await level(21, { maxDistance: 20 })).toBe(0);
  });

  test("the listener's place and heading count", async () => {
    const arrange = (mixer) => {
      mixer.listener.setPosition({ x: 10, y: 0, z: 0 });
      mixer.listener.setOrientation({ x: 3, y: 0, z: 0 }, { x: 0, y: 2, z: 0 });
    };
    expect(await gains(2, [1], { position: { x: 10, y: 0, z: 2 } }, arrange)).toEqual(close([0, 0.5]));
  });
});
