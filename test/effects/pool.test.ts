import { convolution, defineEffect, delay, reverb } from "tutti-audio/effects";
import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { builtinEffects } from "../../src/effects/builtin/index.ts";
import { audioOf, ownMemory, testMixer } from "../support/mixing.ts";
import { maxDifference, noise, peak } from "../support/signals.ts";

const MEGABYTE = 2 ** 20;
/** A low rate makes the half minute after which idle things go quick to render. */
const RATE = 8000;
const BLOCK = 128 / RATE;

/** `held` is the memory beyond that of the mixer's own reverb. */
async function slowMixer(options = {}) {
  const rig = await testMixer({ sampleRate: RATE, ...options });
  const own = await ownMemory(rig.mixer);
  return { ...rig, held: () => rig.mixer.stats.memory - own };
}

describe("stats.memory", () => {
  // The least that each needs at 4 bytes a sample: 2 s of line, 2 s of lines in all, and the response and its spectra.
  test.each([
    ["delay", () => delay(), 2 * 2 * RATE * 4],
    ["reverb", () => reverb(), 2 * RATE * 4],
    ["convolution", () => convolution({ response: audioOf(noise(RATE), RATE) }), 3 * RATE * 4],
  ])("counts a %s while it is in use or idle, and not 30 s after", async (_, describeEffect, least) => {
    const { mixer, held, render } = await slowMixer();
    const effect = mixer.master.effects.add(describeEffect());
    await render(31);
    const inUse = held();
    expect(inUse).toBeGreaterThanOrEqual(least);
    effect.remove();
    await render(29);
    expect(held()).toBe(inUse);
    await render(2);
    expect(held()).toBe(0);
  });

  test("counts the rings of procedural sources, of which only those that are still used stay", async () => {
    const { mixer, held, render } = await slowMixer();
    const beep = async (count, seconds) => {
      for (let i = 0; i < count; i++) mixer.play(oscillator()).stop({ at: mixer.time + 0.1 });
      await render(seconds);
      return held();
    };
    const one = await beep(1, 1);
    expect(one).toBeGreaterThan(0);
    expect(await beep(20, 20)).toBe(20 * one);
    expect(await beep(1, 20)).toBe(one);
    expect(await beep(0, 11)).toBe(0);
  });

  test("counts what a user's effect states, until it fails", async () => {
    const fragile = defineEffect({
      name: "fragile",
      create: () => ({ memoryBytes: 1000, process: (block) => void block[0].fill(Number.NaN), reset() {} }),
    });
    const { mixer, held, render, warnings } = await slowMixer();
    await mixer.addModule(fragile);
    mixer.master.effects.add(fragile());
    await render(0.1);
    expect(held()).toBe(1000);
    const click = await mixer.load(audioOf(Float32Array.of(1), RATE));
    mixer.play(click);
    await render(0.1);
    expect([held(), warnings.length]).toEqual([4, 1]);
  });
});

test("removed convolutions hold at most 32 MB, however many there were", async () => {
  const { mixer, held, render } = await slowMixer();
  const taps = noise(3 * 48000);
  const effects = Array.from({ length: 20 }, () =>
    mixer.master.effects.add(convolution({ response: audioOf([taps, taps], RATE) })),
  );
  await render(0.1);
  expect(held()).toBeGreaterThan(64 * MEGABYTE);
  for (const effect of effects) effect.remove();
  await render(0.1);
  expect(held()).toBeLessThanOrEqual(32 * MEGABYTE);
});

test("at most 1,024 processors of unstated size are kept", async () => {
  let made = 0;
  const counted = defineEffect({ name: "counted", create: () => ({ id: made++, process() {}, reset() {} }) });
  const { mixer, render } = await slowMixer();
  await mixer.addModule(counted);
  const submixes = Array.from({ length: 100 }, () => mixer.createSubmix());
  const burst = async () => {
    const effects = submixes.flatMap((submix) => Array.from({ length: 12 }, () => submix.effects.add(counted())));
    await render(BLOCK);
    for (const effect of effects) effect.remove();
    await render(BLOCK);
  };
  await burst();
  await burst();
  // The kind itself takes one place.
  expect(made).toBe(2 * 1200 - 1023);
});

test.each([0.5, 29.9, 30, 30.1, 31])("a convolution sounds the same when it is used again after %f s", async (gap) => {
  const { mixer, load, render, warnings } = await slowMixer();
  const [shot, response] = [await load(noise(400), RATE), await load(noise(3000, { seed: 2 }), RATE)];
  const hear = async () => {
    mixer.play(shot, { effects: [convolution({ response })] });
    return (await render(32 * BLOCK))[0];
  };
  const first = await hear();
  await render(BLOCK * Math.round(gap / BLOCK));
  expect(peak(first)).toBeGreaterThan(0.05);
  expect([maxDifference(await hear(), first), warnings]).toEqual([0, []]);
});

test("a convolver that is made where one was let go hears nothing of it", async () => {
  const { mixer, held, load, render } = await slowMixer();
  const [shot, response] = [await load(noise(400), RATE), await load(noise(20000, { seed: 2 }), RATE)];
  const effects = [convolution({ response })];
  mixer.createSubmix({ effects });
  const hear = async () => {
    const voice = mixer.play(shot, { effects, loop: true });
    const [heard] = await render(160 * BLOCK);
    voice.effects.get(convolution).remove();
    voice.stop();
    await render(2000 * BLOCK);
    return { heard, memory: held() };
  };
  expect(await hear()).toEqual(await hear());
});

test("a response that is unloaded, and whose place the next sound would take, goes on serving", async () => {
  const { mixer, held, load, render } = await slowMixer({ channels: 1 });
  const taps = noise(20000, { seed: 2 });
  const [click, response] = [await load(Float32Array.of(1), RATE), await load(taps, RATE)];
  mixer.play(click, { effects: [convolution({ response, normalize: false })] });
  const [start] = await render(BLOCK);
  response.unload();
  // The second makes the memory grow.
  const others = [await load(noise(20000, { seed: 3 }), RATE), await load(new Float32Array(4e6), RATE)];
  const [rest] = await render((20000 - 128) / RATE);
  expect(maxDifference(Float32Array.of(...start, ...rest), taps)).toBeLessThan(1e-5);
  for (const sound of [click, ...others]) sound.unload();
  await render(31);
  expect(held()).toBe(0);
});

describe("effects on silent submixes", () => {
  const sixteenRooms = (mixer) => Array.from({ length: 16 }, () => mixer.createSubmix({ effects: [reverb()] }));

  test("are made one a block", async () => {
    const { mixer, held, render } = await slowMixer();
    sixteenRooms(mixer);
    const sizes = [];
    for (let block = 0; block < 18; block++) sizes.push(await render(BLOCK).then(held));
    expect(sizes.map((size) => size / sizes[0])).toEqual(sizes.map((_, block) => Math.min(16, block + 1)));
  });

  test("are there from the first frame of a sound that comes before their turn", async () => {
    const hearAfter = async (blocks) => {
      const { mixer, load, render } = await slowMixer();
      const shot = await load(noise(400), RATE);
      const rooms = sixteenRooms(mixer);
      await render(blocks * BLOCK);
      for (const submix of rooms) mixer.play(shot, { submix });
      return render(0.3);
    };
    const unhurried = await hearAfter(20);
    expect(await hearAfter(0)).toEqual(unhurried);
    expect(await hearAfter(3)).toEqual(unhurried);
  });

  test.each(builtinEffects.map(({ name }) => name))(
    "sound no different for having been made early: %s",
    async (type) => {
      const hearAfter = async (blocks) => {
        const { mixer, load, render } = await slowMixer();
        const shot = await load(noise(2000), RATE);
        const settings = type === "convolution" ? { response: await load(noise(3000, { seed: 2 }), RATE) } : {};
        const submix = mixer.createSubmix({ effects: [{ type, ...settings }] });
        await render(blocks * BLOCK);
        mixer.play(shot, { submix });
        return (await render(0.6))[0];
      };
      const early = await hearAfter(4);
      expect(peak(early)).toBeGreaterThan(0.01);
      expect(maxDifference(await hearAfter(0), early)).toBeLessThan(1e-6);
    },
  );
});
