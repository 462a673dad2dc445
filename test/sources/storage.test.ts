import { readFileSync } from "node:fs";
import { decode, encodeWav } from "tutti-audio";
import { convolution } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { bankMixer } from "../banks/support.ts";
import { audioOf, channelsOf, joined, ownMemory, testMixer } from "../support/mixing.ts";
import { available, sharedPath } from "../support/requirements.ts";
import {
  CLICK_LIMIT,
  decibels,
  maxDifference,
  noise,
  peak,
  RATE,
  rms,
  sine,
  worstSecondDifference,
} from "../support/signals.ts";

const STORAGES = ["float32", "int16", "compressed"];
const wavOf = (channels, format, rate = RATE) => encodeWav(audioOf(channels, rate), { format });
const errorDb = (heard, wanted) => decibels(rms(wanted.map((x, i) => heard[i] - x)) / rms(wanted));

/** What a mixer holds for a sound, and how it plays. */
async function held(source, options = {}, playing = {}, { seconds, ...mixerOptions } = {}) {
  const { mixer, render } = await testMixer({ channels: 1, ...mixerOptions });
  const before = await ownMemory(mixer);
  const sound = await mixer.load(source, options);
  mixer.play(sound, playing);
  const channels = await render(seconds ?? sound.duration);
  const bits = (8 * (mixer.stats.memory - before)) / (sound.channels * sound.duration * sound.sampleRate);
  await mixer.close();
  return { bits, channels, samples: channels[0] };
}

describe("by default", () => {
  test.each([
    ["int16", 16],
    ["int24", 32],
    ["float32", 32],
  ])("a WAV of %s is held in %i bits, and plays exactly", async (format, bits) => {
    const file = wavOf(
      [joined(Float32Array.of(-1, 1), noise(30001, { amplitude: 1 }), noise(9000, { amplitude: 1e-4 }))],
      format,
    );
    const wanted = (await decode(file.slice())).buffer.getChannelData(0);
    const sound = await held(file);
    expect(sound.bits).toBeCloseTo(bits, 1);
    expect(maxDifference(sound.samples, wanted)).toBe(0);
  });

  test("an AudioBuffer stays as it is", async () => {
    const samples = noise(20000);
    expect(await held(audioOf(samples))).toMatchObject({ bits: 32, samples });
  });
});

describe.skipIf(!available("shared"))("real sounds", () => {
  test.each([
    ["sfx-blaster.ogg", 16],
    ["sfx-coin.ogg", 16],
    ["sfx-glass-breaking.wav", 16],
    ["loop-engine.ogg", 16],
    ["music-doodle-pop.ogg", 16],
    ["music-loop-mika.flac", 16],
    ["speech-male-librispeech.ogg", 16],
  ])("%s is held in %i bits with its error 80 dB down, or in 5 with it 20 dB down", async (name, bits) => {
    const file = readFileSync(sharedPath("scene", name));
    const { buffer } = await decode(new Uint8Array(file));
    const setup = { sampleRate: buffer.sampleRate, channels: buffer.numberOfChannels };
    const [whole, small] = await Promise.all(
      [{}, { storage: "compressed" }].map((options) => held(new Uint8Array(file), options, {}, setup)),
    );
    expect([whole.bits, small.bits].map(Math.round)).toEqual([bits, 5]);
    for (const [channel, wanted] of channelsOf(buffer).entries()) {
      expect(errorDb(whole.channels[channel], wanted)).toBeLessThan(-80);
      expect(errorDb(small.channels[channel], wanted)).toBeLessThan(-20);
    }
  });
});

test("int16 follows the level, so a faint tail and a peak beyond full scale keep their 16 bits", async () => {
  const parts = [8, 0.5, 1e-3, 1e-7].map((amplitude) => noise(8192, { amplitude }));
  const { samples } = await held(audioOf(joined(...parts)), { storage: "int16" });
  for (const [i, part] of parts.entries()) expect(errorDb(samples.subarray(8192 * i), part)).toBeLessThan(-89);
});

describe("compressed", () => {
  test.each([
    ["white noise", noise(20000), -21],
    ["faint noise", noise(20000, { amplitude: 1e-6 }), -21],
    ["40 Hz", sine(40, 0.5), -80],
    ["1 kHz", sine(1000, 0.5), -55],
    ["15 kHz", sine(15000, 0.5), -55],
  ])("keeps %s", async (_, wanted, mostDb) => {
    expect(errorDb((await held(audioOf(wanted), { storage: "compressed" })).samples, wanted)).toBeLessThan(mostDb);
  });

  test("has no click between its blocks, and keeps silence silent", async () => {
    const wanted = joined(sine(100, 0.32), new Float32Array(1280));
    const { samples } = await held(audioOf(wanted), { storage: "compressed" });
    expect(worstSecondDifference(samples.subarray(0, -1280))).toBeLessThan(CLICK_LIMIT);
    expect(peak(samples.subarray(-1280))).toBe(0);
  });
});

describe.each(["int16", "compressed"])("%s", (storage) => {
  const stereo = audioOf([noise(7001), sine(700, 7001 / RATE)]);
  const WAYS = {
    "pitched up": { pitch: 1.19 },
    "pitched down": { pitch: 0.37 },
    "at the highest pitch": { pitch: 64, loop: true },
    cubic: { pitch: 1.3, resampler: "cubic" },
    linear: { pitch: 0.9, resampler: "linear" },
    "round a loop": { pitch: 1.07, loop: { startFrame: 2041, endFrame: 4099 } },
    "round a tiny loop": { loop: { startFrame: 2045, endFrame: 2050 } },
    "in a region": { region: { startFrame: 63, endFrame: 6145 }, offset: 0.01 },
  };

  test.each(Object.entries(WAYS))("plays %s as floats of the same samples do, with SIMD or without", async (_, way) => {
    const same = audioOf((await held(stereo, { storage }, {}, { channels: 2 })).channels);
    const setup = { channels: 2, seconds: 0.3 };
    const wanted = await held(same, {}, way, setup);
    for (const simd of [true, false]) {
      const { channels } = await held(stereo, { storage }, way, { ...setup, simd });
      // The sinc rounds floats to 16 bits as it reads them.
      for (const c of [0, 1]) expect(maxDifference(channels[c], wanted.channels[c])).toBeLessThan(2 ** -15);
    }
  });

  test.each([1, 2, 3, 63, 64, 65, 2047, 2048, 2049])("holds a sound of %i frames whole", async (frames) => {
    const wanted = sine(300, frames / RATE, { phase: 1 });
    const { samples } = await held(audioOf(wanted), { storage }, {}, { seconds: 0.1 });
    expect(maxDifference(samples.subarray(0, frames), wanted)).toBeLessThan(1e-3);
    expect(peak(samples.subarray(frames))).toBe(0);
  });

  test("serves as a convolution's response", async () => {
    const response = audioOf(noise(9000, { amplitude: 0.1 }), 44100);
    const same = audioOf((await held(response, { storage }, {}, { sampleRate: 44100 })).samples, 44100);
    const [heard, wanted] = await Promise.all(
      [[response, { storage }], [same]].map(async ([source, options]) => {
        const { mixer, load, render } = await testMixer({ channels: 1 });
        mixer.play(await load(noise(500)), {
          effects: [convolution({ response: await mixer.load(source, options), mix: 1 })],
        });
        return (await render(0.3))[0];
      }),
    );
    expect(rms(wanted.subarray(5000, 9000))).toBeGreaterThan(1e-3);
    expect(heard).toEqual(wanted);
  });

  test("holds a sound that was folded and converted as it loaded", async () => {
    const file = () => wavOf([sine(500, 1), sine(500, 1)], "float32");
    const reduction = { mono: true, maxSampleRate: 16000 };
    const [small, wanted] = [await held(file(), { ...reduction, storage }), await held(file(), reduction)];
    expect(small.bits).toBeLessThan(16.1);
    expect(errorDb(small.samples, wanted.samples)).toBeLessThan(-50);
  });
});

test("a file that is loaded in each storage is held once in each", async () => {
  const { mixer } = await testMixer();
  const before = await ownMemory(mixer);
  for (const storage of [...STORAGES, ...STORAGES]) await mixer.load(wavOf([noise(RATE)], "float32"), { storage });
  expect((8 * ((await ownMemory(mixer)) - before)) / RATE).toBeCloseTo(32 + 16 + 5, 1);
});

test("loadDefaults sets the storage, but for a load that has its own, and streams do without", async () => {
  const file = () => wavOf([noise(RATE)], "int16");
  const setup = { loadDefaults: { storage: "compressed" } };
  expect((await held(file(), {}, {}, setup)).bits).toBe(5);
  expect((await held(file(), { storage: "float32" }, {}, setup)).bits).toBe(32);
  const samples = wavOf([noise(RATE)], "float32");
  expect((await held(samples, { stream: true }, {}, setup)).samples).toEqual(noise(RATE));
});

test("an unknown storage is refused, and so is any for a stream or for decode", async () => {
  const { mixer } = await testMixer();
  const file = wavOf([noise(100)], "int16");
  await expect(mixer.load(file, { storage: "adpcm" })).rejects.toThrow(/storage.*"compressed"/);
  await expect(mixer.load(file, { storage: "int16", stream: true })).rejects.toThrow(/storage.*stream/);
  await expect(decode(file, { storage: "int16" })).rejects.toThrow(/storage/);
});

test("a bank asks for a storage, and a reload changes it", async () => {
  const { mixer, bank, write } = await bankMixer({ "hiss.wav": wavOf([noise(RATE)], "int16") });
  const before = await ownMemory(mixer);
  const bits = async () => {
    await mixer.render(0.1);
    return Math.round((8 * (mixer.stats.memory - before)) / RATE);
  };
  const loaded = await bank({ sounds: { hiss: { file: "hiss.wav", storage: "compressed" } } });
  expect(await bits()).toBe(5);
  write({ "bank.json": { sounds: { hiss: "hiss.wav" } } });
  await loaded.reload();
  expect(await bits()).toBe(16);
});

test("a compressed sound that the memory budget dropped comes back as it was", async () => {
  const { mixer, render } = await testMixer({ channels: 1, memoryBudget: 40_000 });
  const load = (seed) => mixer.load(wavOf([noise(RATE, { seed })], "int16"), { storage: "compressed" });
  const first = await load(1);
  mixer.play(first);
  const [wanted] = await render(1.6);
  const held = mixer.stats.memory;
  await load(2);
  await render(0.08);
  expect(mixer.stats.memory).toBe(held);
  mixer.play(first);
  const [again] = await render(1.6);
  const start = again.findIndex((sample) => sample !== 0);
  expect(again.subarray(start, start + RATE)).toEqual(wanted.subarray(0, RATE));
});

test.each([
  ["int16", "int24"],
  ["int24", "int16"],
])("a dropped sound whose file has gone from %s to %s comes back as that sound", async (before, after) => {
  const tone = sine(100, 1);
  const { mixer, render, path, write } = await bankMixer({ "a.wav": wavOf([tone], before) }, { memoryBudget: 200_000 });
  const sound = await mixer.load(path("a.wav"));
  await mixer.load(wavOf([noise(RATE)], "float32"));
  write({ "a.wav": wavOf([tone.map((x) => -x)], after) });
  mixer.play(sound);
  const [heard] = await render(1);
  expect(
    errorDb(
      heard,
      tone.map((x) => -x),
    ),
  ).toBeLessThan(-70);
});
