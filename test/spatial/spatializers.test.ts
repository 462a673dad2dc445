import { defineSpatializer } from "tutti-audio/spatial";
import { expect, test } from "vitest";
import { clickOf, point, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT } from "../support/signals.ts";

/** Puts what is above the listener on the left, and what is in front on the right. */
const define = (name, fault = () => {}) =>
  defineSpatializer({
    name,
    channels: 2,
    load: async (sampleRate) => ({ gain: sampleRate / 96000 }),
    create: ({ data }) => ({
      encode: (direction, gains) => gains.set([direction[1], direction[2]]),
      createDecoder: () => ({
        tailFrames: 0,
        reset() {},
        process(field, output, frames) {
          fault();
          for (const channel of [0, 1])
            for (let i = 0; i < frames; i++) output[channel][i] = data.gain * field[channel][i];
        },
      }),
    }),
  });

test("a third party's spatializer takes positional voices, through their submixes, and can be switched off", async () => {
  const { mixer, play, levels } = await steadyMixer({ channels: 2 });
  const own = define("own");
  await expect(mixer.setSpatializer(own)).rejects.toThrow(/addModule/);
  await mixer.addModule(own);
  play({ position: point(0, 2, 0), submix: mixer.createSubmix({ volume: 0.5 }) });
  play({ pan: 1 });
  const panned = await levels();
  await mixer.setSpatializer(own);
  expect(await levels()).toEqual([0.125, 1]);
  await mixer.setSpatializer("panning");
  expect(await levels()).toEqual(panned);
});

test("one that throws is named, and voices are panned again", async () => {
  const { mixer, play, levels, warnings } = await steadyMixer({ channels: 2 });
  const broken = define("broken", () => JSON.parse("{"));
  await mixer.addModule(broken);
  await mixer.setSpatializer(broken);
  play({ position: point(1) });
  expect([await levels(), warnings.length, warnings[0].message]).toEqual([
    [0, 1],
    1,
    expect.stringMatching(/"broken" threw/),
  ]);
});

test("so is one that fails to encode a voice, though nothing moves afterwards", async () => {
  const { mixer, play, levels, warnings } = await steadyMixer({ channels: 2 });
  const { definition } = define("sound");
  const create = (setup) => ({ ...definition.create(setup), encode: (_, gains) => gains.fill(Number.NaN) });
  const aimless = defineSpatializer({ ...definition, name: "aimless", create });
  await mixer.addModule(aimless);
  await mixer.setSpatializer(aimless);
  play({ position: point(1) });
  expect([await levels(), warnings.map(({ message }) => message)]).toEqual([
    [0, 1],
    [expect.stringMatching(/"aimless" failed to encode/)],
  ]);
});

test("switching while playing, moving, and removing the submix leave no click", async () => {
  const own = define("other");
  const arrange = async ({ mixer, tone }) => {
    await mixer.addModule(own);
    const submix = mixer.createSubmix();
    const voice = mixer.play(tone, { position: point(1), submix });
    return [
      () => mixer.setSpatializer("binaural"),
      () => voice.setPosition(point(-1)),
      () => submix.remove(),
      () => mixer.setSpatializer(own),
      () => mixer.setSpatializer("binaural"),
      () => mixer.setSpatializer("panning"),
    ];
  };
  expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
});
