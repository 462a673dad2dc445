import { reverb } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { clickOf, point, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, fitTone, frequencyOf, maxDifference, noise, RATE, sine } from "../support/signals.ts";

async function gainAt(position, attenuation, options = {}) {
  const { play, level } = await steadyMixer();
  play({ position, attenuation, ...options });
  return level(0.004);
}

/** What becomes of a tone, once `arrange` has played it. */
async function heard(hertz, arrange) {
  const rig = await testMixer({ channels: 1 });
  await arrange({ ...rig, tone: await rig.load(sine(hertz, 3)) });
  const out = (await rig.render(0.8))[0].subarray(RATE / 2);
  return { gain: fitTone(out, hertz).amplitude / 0.5, frequency: frequencyOf(out) };
}

describe("curves", () => {
  const range = { minDistance: 2, maxDistance: 50 };
  test.each([
    ["linear", (d) => 1 - (d - 2) / 48],
    ["inverse", (d) => 2 / d],
    ["logarithmic", (d) => Math.log(50 / d) / Math.log(25)],
    ["natural", (d) => 10 ** ((-3 * (d - 2)) / 48)],
  ])("%s follows its formula", async (curve, formula) => {
    for (const d of [2, 3, 11, 40]) expect(await gainAt(point(d), { curve, ...range })).toBeCloseTo(formula(d), 5);
    expect([await gainAt(point(1), { curve, ...range }), await gainAt(point(50), { curve, ...range })]).toEqual([1, 0]);
  });

  test("a custom one runs through its points", async () => {
    const curve = [
      [5, 0.8],
      [10, 0.2],
      [20, 0.4],
    ];
    for (const [d, gain] of [
      [1, 0.8],
      [7.5, 0.5],
      [15, 0.3],
      [99, 0.4],
    ])
      expect(await gainAt(point(d), { curve })).toBeCloseTo(gain, 6);
  });

  test("shared settings go by name, and can change under playing voices", async () => {
    const { mixer, play, level } = await steadyMixer();
    const far = mixer.createAttenuation({ name: "far", minDistance: 5 });
    for (const attenuation of [far, "far"]) play({ position: point(20), attenuation });
    expect(await level()).toBeCloseTo(0.5, 6);
    far.configure({ rolloff: 3 });
    expect(await level()).toBeCloseTo(0.2, 6);
    expect(() => play({ attenuation: { curve: "linear" } })).toThrow(/attenuation.maxDistance must be given/);
  });
});

describe("shapes", () => {
  test.each([
    [{ type: "sphere", radius: 6 }, point(10), {}, 4],
    [{ type: "box", size: point(4, 2, 100) }, point(5, 5, 20), {}, 5],
    [{ type: "box", size: point(4, 2, 100) }, point(54, 0, 0), { orientation: point(1) }, 4],
    [{ type: "capsule", length: 20, radius: 1 }, point(5, 0, 7), {}, 4],
    [{ type: "capsule", length: 20, radius: 1 }, point(0, 19, 0), { orientation: point(0, 1) }, 8],
  ])("distance is measured from the surface of %j", async (shape, position, options, distance) => {
    expect(await gainAt(position, { shape }, options)).toBeCloseTo(1 / distance, 6);
  });

  test("a cone fades from its inner angle to its outer", async () => {
    const shape = { type: "cone", innerDegrees: 60, outerDegrees: 180, outerVolume: 0.2 };
    for (const [degrees, gain] of [
      [20, 1],
      [60, 0.6],
      [120, 0.2],
    ]) {
      const orientation = point(Math.sin((degrees * Math.PI) / 180), 0, Math.cos((degrees * Math.PI) / 180));
      expect(await gainAt(point(0, 0, -1), { shape }, { orientation })).toBeCloseTo(gain, 5);
    }
  });
});

describe("by distance", () => {
  test("the filters' cutoffs are interpolated by octaves", async () => {
    for (const filter of ["lowpass", "highpass"]) {
      const attenuation = {
        rolloff: 0,
        [filter]: [
          [0, 4000],
          [20, 250],
        ],
      };
      const { gain } = await heard(1000, ({ mixer, tone }) => mixer.play(tone, { position: point(10), attenuation }));
      expect(gain).toBeCloseTo(Math.SQRT1_2, 3);
    }
  });

  test("the reverb send follows its points", async () => {
    const { mixer, play, level } = await steadyMixer();
    mixer.reverb.effects.remove(reverb);
    const voice = play({
      position: point(5),
      attenuation: {
        rolloff: 0,
        reverb: [
          [0, 0],
          [10, 0.8],
        ],
      },
      sendsOnly: true,
    });
    expect(await level()).toBeCloseTo(0.4, 6);
    voice.setPosition(point(50));
    expect(await level()).toBeCloseTo(0.8, 6);
  });

  test("spread takes the direction away, and keeps the power", async () => {
    const { play, levels } = await steadyMixer({ channels: 2 });
    play({
      position: point(5),
      attenuation: {
        rolloff: 0,
        spread: [
          [0, 1],
          [10, 0],
        ],
      },
    });
    expect(await levels()).toEqual([expect.closeTo(0.5, 6), expect.closeTo(Math.sqrt(0.75), 6)]);
  });

  test("a stereo sound's channels stand apart when it is near, and merge when it is far", async () => {
    const { mixer, load, levels } = await steadyMixer({ channels: 2 });
    const sound = await load([new Float32Array(999).fill(1), new Float32Array(999)]);
    const voice = mixer.play(sound, {
      loop: true,
      position: point(0, 0, -1),
      attenuation: { rolloff: 0, stereoWidth: 2 },
    });
    const [left, right] = await levels();
    expect(right / left).toBeCloseTo(Math.tan(Math.PI / 8), 5);
    voice.setPosition(point(0, 0, -1e5));
    expect(await levels()).toEqual([expect.closeTo(0.5, 4), expect.closeTo(0.5, 4)]);
  });
});

test.each([
  [point(0, 0, 34.3), point(), 1, 1000 / 0.9],
  [point(0, 0, -34.3), point(), 1, 1000 / 1.1],
  [point(), point(0, 0, -34.3), 1, 1100],
  [point(50), point(), 1, 1000],
  [point(0, 0, 34.3), point(0, 0, 34.3), 1, 1000],
  [point(0, 0, 34.3), point(), 2, 1250],
])(
  "Doppler for a voice at %j and a listener at %j, scaled by %f, gives %f Hz",
  async (velocity, own, doppler, hertz) => {
    const { frequency } = await heard(1000, ({ mixer, tone }) => {
      mixer.listener.setVelocity(own);
      mixer.play(tone, { position: point(0, 0, -2), velocity, attenuation: { doppler } });
    });
    expect(frequency).toBeCloseTo(hertz, 1);
  },
);

test("a voice is heard by the nearest of several listeners", async () => {
  const { mixer, play, levels } = await steadyMixer({ channels: 2 });
  const second = mixer.createListener();
  second.setPosition(point(102));
  play({ position: point(100) });
  expect(await levels()).toEqual([0.5, 0]);
  second.remove();
  expect(await levels()).toEqual([0, expect.closeTo(0.01, 7)]);
});

test.each([2, 6])("flying through the head, and spinning, leave no click on %i channels", async (channels) => {
  const arrange = ({ mixer, tone }) => {
    const voice = mixer.play(tone, { position: point(-1), velocity: point(30) });
    return [point(-0.1), point(), point(0.4), point(1)].flatMap((position, i) => [
      () => voice.setPosition(position),
      () => mixer.listener.setOrientation(point(0, 0, i % 2 ? -1 : 1)),
    ]);
  };
  expect(await clickOf(arrange, { channels })).toBeLessThan(CLICK_LIMIT);
});

describe("occlusion", () => {
  test.each([() => true, async () => 1])("glides to the designer's low-pass and volume", async (blocked) => {
    const { gain } = await heard(700, ({ mixer, tone }) => {
      mixer.setOcclusion(blocked);
      mixer.play(tone, { position: point(1), attenuation: { occlusion: { lowpass: 700, volume: 0.25 } } });
    });
    expect(gain).toBeCloseTo(0.25 * Math.SQRT1_2, 3);
  });

  test("takes the designer's time, and comes back", async () => {
    const { mixer, play, level } = await steadyMixer();
    let wall = false;
    mixer.setOcclusion(() => wall, { interval: 0.01 });
    play({ position: point(1), attenuation: { occlusion: { volume: 0, lowpass: 24000, seconds: 1 } } });
    expect(await level()).toBe(1);
    wall = true;
    expect([await level(0.5), await level(0.6)]).toEqual([expect.closeTo(0.5, 1), 0]);
    wall = false;
    expect(await level(1.1)).toBe(1);
  });

  test("keeps to its budget, shares it fairly, and asks only about voices that can be heard", async () => {
    const { mixer, play, level } = await steadyMixer();
    const asked = new Map();
    mixer.listener.setPosition(point(0, 2));
    const test = (from, to, voice) => {
      expect([from, to.y]).toEqual([point(0, 2), 0]);
      asked.set(voice, (asked.get(voice) ?? 0) + 1);
    };
    mixer.setOcclusion(test, { raysPerSecond: 100 });
    const audible = Array.from({ length: 39 }, (_, i) => play({ position: point(i) }));
    audible.push(play({ position: point(39), attenuation: { occlusion: true } }));
    play();
    play({ position: point(99), attenuation: { maxDistance: 50 } });
    play({ position: point(1), volume: 0 });
    play({ position: point(1), attenuation: { occlusion: false } });
    play({ position: point(1) }).pause();
    await level(2);
    expect(new Set(asked.keys())).toEqual(new Set(audible));
    expect(new Set(asked.values())).toEqual(new Set([5, 6]));
    expect([...asked.values()].reduce((a, b) => a + b)).toBeLessThanOrEqual(210);
  });

  test("a sound behind a wall is occluded from its first frame, by a test that knows its handle", async () => {
    const { mixer, play, render } = await steadyMixer();
    const behindWall = new Set();
    mixer.setOcclusion((_from, _to, voice) => behindWall.has(voice));
    await render((20 * 128) / RATE);
    behindWall.add(play({ position: point(1), attenuation: { occlusion: { volume: 0.25, lowpass: 24000 } } }));
    expect(new Set((await render(0.05))[0])).toEqual(new Set([0.25]));
  });

  test("a test that throws or never answers harms nothing", async () => {
    const { mixer, play, level, warnings } = await steadyMixer();
    let calls = 0;
    mixer.setOcclusion(() => (calls++ === 0 ? Promise.reject(new Error("no physics")) : new Promise(() => {})));
    play({ position: point(1) });
    expect([await level(1), calls, warnings[0].message]).toEqual([1, 2, expect.stringMatching(/no physics/)]);
  });
});

describe("zones", () => {
  test("blend the reverb's settings by distance and priority", async () => {
    const { mixer, play, level } = await steadyMixer();
    mixer.reverb.effects.get(reverb).mix.set(0);
    mixer.createZone({ position: point(100), radius: 2, priority: 1, blend: 2, fade: 0, reverb: { volume: 0.1 } });
    const hall = mixer.createZone({
      position: point(100),
      size: point(40, 40, 40),
      blend: 10,
      fade: 0,
      reverb: { volume: 0.5 },
    });
    play({ submix: mixer.reverb });
    for (const [x, volume] of [
      [0, 1],
      [75, 0.75],
      [90, 0.5],
      [97, 0.3],
      [100, 0.1],
      [90, 0.5],
    ]) {
      mixer.listener.setPosition(point(x));
      expect(await level()).toBeCloseTo(volume, 5);
    }
    hall.remove();
    expect([await level(), mixer.reverb.volume.value]).toEqual([1, 1]);
  });

  test("inside one, the reverb is as if it had been set so", async () => {
    const run = async (arrange) => {
      const { mixer, load, render } = await testMixer();
      arrange(mixer);
      mixer.play(await load(noise(2000)), { submix: mixer.reverb });
      return (await render(0.5))[0];
    };
    const inZone = await run((mixer) =>
      mixer.createZone({ position: point(), radius: 5, reverb: { preset: "cave", decay: 2 } }),
    );
    const direct = await run(({ reverb: { effects } }) => {
      effects.remove(reverb);
      effects.add(reverb({ preset: "cave", decay: 2, mix: 1 }));
    });
    const plain = await run(() => {});
    expect(maxDifference(inZone, plain)).toBeGreaterThan(0.01);
    expect(maxDifference(inZone.map(Math.abs), direct.map(Math.abs))).toBeLessThan(1e-5);
  });

  test.each([
    [point(), point(1), 1],
    [point(), point(20), 0.5 * Math.SQRT1_2],
    [point(20), point(), 0.5 * Math.SQRT1_2],
    [point(20), point(-20), 1],
  ])("with the listener at %j and a voice at %j, a room's walls leave %f", async (ears, position, expected) => {
    const { gain } = await heard(500, ({ mixer, tone }) => {
      mixer.createZone({ position: point(), size: point(10, 10, 10), muffle: { lowpass: 500, volume: 0.5 } });
      mixer.listener.setPosition(ears);
      mixer.play(tone, { position, attenuation: { rolloff: 0 } });
    });
    expect(gain).toBeCloseTo(expected, 3);
  });

  test.each([0, -0])("a blend of %d is a sharp boundary", async (blend) => {
    const { mixer, play, level } = await steadyMixer();
    mixer.createZone({ position: point(), radius: 0.5, blend, muffle: { lowpass: RATE / 2, volume: 0.25 } });
    play({ position: point(1) });
    expect(await level()).toBeCloseTo(0.25, 5);
  });

  test("crossing a boundary leaves no click", async () => {
    const arrange = ({ mixer, tone }) => {
      mixer.createZone({
        position: point(),
        radius: 5,
        blend: 0,
        fade: 0,
        muffle: { lowpass: 200 },
        reverb: { preset: "room" },
      });
      mixer.play(tone, { position: point(1), attenuation: { rolloff: 0 }, sends: [{ to: "reverb", volume: 0.2 }] });
      return [point(9), point()].map((position) => () => mixer.listener.setPosition(position));
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });
});

test.each(["linear", "logarithmic", "natural"])("the %s curve can have its two distances alike", async (curve) => {
  const attenuation = { curve, minDistance: 5, maxDistance: 5 };
  expect([await gainAt(point(4), attenuation), await gainAt(point(6), attenuation)]).toEqual([1, 0]);
});

test("the logarithmic curve stays finite from the least minDistance", async () => {
  const attenuation = { curve: "logarithmic", minDistance: Number.MIN_VALUE, maxDistance: Math.E };
  expect(await gainAt(point(1), attenuation)).toBeCloseTo(1 / (1 - Math.log(Number.MIN_VALUE)), 6);
});
