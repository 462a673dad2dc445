// The rows of docs/limits.md, in their order. The figures are written out, so that a changed limit is noticed.
import { createMixer, createOfflineMixer, decode, encodeWav } from "tutti-audio";
import { defineEffect, delay, stereoWidth } from "tutti-audio/effects";
import { noise } from "tutti-audio/sources";
import { defineSpatializer } from "tutti-audio/spatial";
import { describe, expect, test, vi } from "vitest";
import { BatchWriter } from "../../src/protocol/batch.ts";
import { Command } from "../../src/protocol/commands.ts";
import { RecordReader } from "../../src/protocol/records.ts";
import { Report } from "../../src/protocol/reports.ts";
import { Renderer } from "../../src/render/renderer.ts";
import { audioOf, point, steadyMixer } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

const times = (count, make) => Array.from({ length: count }, make);
const exceeded = (text) => expect.objectContaining({ code: "limit-exceeded", message: expect.stringContaining(text) });
const LATER = { at: 1000 };

describe("plays", () => {
  test("beyond maxVoices the least audible are virtual, and it is at most 8,192", async () => {
    const { mixer, play, level } = await steadyMixer({ maxVoices: 2 });
    for (const volume of [0.5, 0.125, 0.25]) play({ volume });
    expect(await level()).toBe(0.75);
    expect(mixer.stats).toMatchObject({ voices: 2, virtualVoices: 1 });
    await expect(createOfflineMixer({ maxVoices: 8193 })).rejects.toThrow(/maxVoices .* 1 to 8192/);
  });

  const sends = times(8, () => ({ to: "eq" }));
  const effects = times(2, () => stereoWidth());
  // The mixer's reverb and EQ are two of the effects.
  test.each([
    ["16384 voices", 16384, ({ play }) => play(LATER)],

    ["32768 sends", 32768 / 8, ({ play }) => play({ ...LATER, sends })],
    ["8192 effects", 8190 / 2, ({ play }) => play({ ...LATER, effects })],
    ["8192 effects and procedural voices", 8190, ({ mixer }) => mixer.play(noise(), LATER)],
  ])("beyond %s one is refused with a warning, until another ends", async (text, room, playOn) => {
    const { mixer, play, warnings } = await steadyMixer();

    const start = () => playOn({ mixer, play });
    const voices = times(room, start);
    expect(await start().ended).toBe("refused");
    expect(voices.every(({ state }) => state === "scheduled")).toBe(true);
    expect(warnings).toMatchObject([{ code: "voice-limit", message: expect.stringContaining(`at most ${text}`) }]);
    voices[0].stop();
    await voices[0].ended;
    const next = start();
    await mixer.render(0.01);
    expect(next.state).toBe("scheduled");
    await mixer.close();
  });

  test("send and add throw at their limits", async () => {
    const { mixer, play } = await steadyMixer();
    const [voice] = times(4095, () => play({ ...LATER, sends, effects }));
    play({ ...LATER, sends });
    expect(() => voice.send(mixer.reverb)).toThrow(exceeded("at most 32768 sends"));
    expect(() => voice.effects.add(stereoWidth())).toThrow(exceeded("at most 8192 effects"));
    expect(() => mixer.createSubmix({ effects })).toThrow(exceeded("at most 8192 effects"));
  });

  test("at most maxVoices ring, each for 60 s", async () => {
    const { mixer, one } = await steadyMixer({ maxVoices: 2, sampleRate: 8000 });
    const ringingAfter = async (seconds) => (await mixer.render(seconds)) && mixer.stats.ringingVoices;
    for (let i = 0; i < 5; i++) mixer.play(one, { at: i / 10, effects: [delay({ time: 2, feedback: 0.95 })] });
    expect([await ringingAfter(1), await ringingAfter(59), await ringingAfter(1)]).toEqual([2, 2, 0]);
  });
});

describe("handles", () => {
  // A mixer has three submixes, a class, an attenuation and a listener of its own.
  test.each([
    ["256 submixes", 253, (mixer) => mixer.createSubmix()],
    ["256 sound classes", 255, (mixer) => mixer.createSoundClass()],
    ["4096 concurrency groups", 4096, (mixer) => mixer.createGroup({ limit: 1 })],
    ["1024 attenuations", 1023, (mixer) => mixer.createAttenuation()],
    ["8 listeners", 7, (mixer) => mixer.createListener()],
    ["1024 clocks", 1024, (mixer) => mixer.createClock()],
    ["16384 emitters", 16384, (mixer) => mixer.createEmitter()],
    ["16384 modulators", 16384, (mixer) => mixer.createLfo()],
    ["16384 modulators, mixes", 8192, (mixer) => mixer.createMix({})],
    ["16384 modulators, mixes, zones", 16384, (mixer) => mixer.createZone({ position: point(), radius: 1 })],
    ["4096 rooms", 4095, (mixer) => mixer.createRoom({ position: point(9), size: point(1, 1, 1) })],
    ["8192 portals", 8192, (mixer) => mixer.createPortal({ position: point(), size: point(0, 1, 1) })],
    ["32768 modulated parameters", 32768, (mixer) => mixer.eq.volume.modulate("lfo", { depth: 0 })],
  ])("beyond %s, making one throws and the mixer plays on", async (text, room, make) => {
    const { mixer, play, level } = await steadyMixer();
    if (text.includes("modulated")) mixer.createLfo({ name: "lfo" });
    const [first] = times(room, () => make(mixer));
    expect(() => make(mixer)).toThrow(exceeded(`at most ${text}`));
    first.remove();
    play();
    expect(await level(0.05)).toBe(1);
    make(mixer);
    expect(() => make(mixer)).toThrow(exceeded(`at most ${text}`));
  });

  test("sound passes a graph that is as deep as there are submixes", async () => {
    const { mixer, play, level } = await steadyMixer();
    const submix = times(253, () => 0).reduce((parent) => mixer.createSubmix({ parent, volume: 1.01 }), mixer.eq);
    play({ submix });
    expect(await level()).toBeCloseTo(1.01 ** 253, 3);
  });

  test("a definition has at most 28 parameters, and a field 16 channels", () => {
    const create = () => ({});
    const paramsOf = (count) => Object.fromEntries(times(count, (_, i) => [`p${i}`, { default: 0, min: 0, max: 1 }]));
    defineEffect({ name: "wide", params: paramsOf(28), create });
    expect(() => defineEffect({ name: "wider", params: paramsOf(29), create })).toThrow(/at most 28/);
    defineSpatializer({ name: "wide", channels: 16, create });
    expect(() => defineSpatializer({ name: "wider", channels: 17, create })).toThrow(/from 1 to 16/);
  });
});

describe("sounds and queues", () => {
  const planes = (count) => times(count, () => new Float32Array(10));

  test("a load rejects beyond the limits of rate, channels and size", async () => {
    const { mixer, load } = await steadyMixer();
    for (const rate of [3000, 768_000]) await load(planes(8), rate);
    for (const rate of [2999, 768_001])
      await expect(load(planes(1), rate)).rejects.toEqual(exceeded("3000 to 768000 Hz"));
    await expect(load(planes(9))).rejects.toEqual(exceeded("at most 8"));
    expect((await decode(encodeWav(audioOf(planes(32))))).buffer.numberOfChannels).toBe(32);
    await expect(load(planes(33))).rejects.toEqual(exceeded("the limit is 32"));
    await expect(mixer.load({ ...audioOf(planes(2)), length: 2 ** 27 + 1 })).rejects.toEqual(exceeded("1024 MiB"));
  });

  // On the renderer itself, which takes the addresses at once. No sample is ever copied, so no page is touched.
  test("all sounds together hold 3 GiB", () => {
    const renderer = new Renderer({ sampleRate: RATE, channels: 1, maxVoices: 1, seed: 1, simd: true }, undefined);
    const batch = new BatchWriter();
    for (const [source, frames] of [2 ** 28, 2 ** 28, 2 ** 28, 1].entries()) {
      const clip = { sampleRate: RATE, storage: "float32", frames, channels: [new ArrayBuffer(0)] };
      Command.LoadClip.write(batch, { request: source, source, clip });
    }
    renderer.apply(batch);
    const replies = [];
    new RecordReader(Report, { Reply: ({ request, answer }) => replies.push([request, answer]) }).read(
      renderer.reports,
    );
    expect(replies).toEqual([[3, exceeded("at most 3 GiB")]]);
  });

  test("a queue holds 60 s, and all together 512 MiB", async () => {
    const { mixer, play, level } = await steadyMixer();
    expect(() => mixer.createQueue({ maxSeconds: 61 })).toThrow(/maxSeconds .* to 60/);
    const quarter = { sampleRate: 2 ** 17, channels: 8, maxSeconds: 32 };
    const [first] = [
      mixer.createQueue(quarter),
      mixer.createQueue(quarter),
      mixer.createQueue({ ...quarter, live: true }),
    ];
    expect(() => mixer.createQueue()).toThrow(exceeded("at most 512 MiB"));
    first.unload();
    mixer.createQueue(quarter);
    play();
    expect(await level()).toBe(1);
  });

  test("an input that is unloaded, or fails to connect, gives its room back", async () => {
    const { mixer } = await steadyMixer();
    const disconnect = vi.fn();
    const feed = vi.fn(async () => disconnect);
    // Stands in for a browser's capture. Each input takes more than half of the room.
    mixer.core.link.host.openInput = async () => ({ sampleRate: 2 ** 17, feed });
    const createInput = () => mixer.createInput({}, { channels: 8, latency: 9 });
    (await createInput()).unload();
    expect(disconnect).toHaveBeenCalledOnce();
    feed.mockRejectedValueOnce(new Error("no worklet"));
    await expect(createInput()).rejects.toThrow("no worklet");
    await createInput();
    await expect(createInput()).rejects.toThrow(exceeded("at most 512 MiB"));
  });

  test("a write waits while its queue is full", async () => {
    const { mixer } = await steadyMixer();
    const queue = mixer.createQueue({ maxSeconds: 0.1 });
    await queue.writer.write(new Float32Array(0.1 * RATE));
    const write = queue.writer.write(new Float32Array(1)).then(() => "taken");
    await mixer.render(0.2);
    expect(await Promise.race([write, "waiting"])).toBe("waiting");
    mixer.play(queue);
    await mixer.render(0.2);
    expect(await write).toBe("taken");
  });
});

describe("numbers", () => {
  test("one render gives at most 4 GiB", async () => {
    const mixer = await createOfflineMixer();
    await expect(mixer.render(11_185)).rejects.toThrow(/seconds .* 0 to 11184/);
  });

  test("play throws at a coordinate beyond the limit, and a setter warns", async () => {
    const { play, level, warnings } = await steadyMixer();
    expect(() => play({ position: point(2e15) })).toThrow(/position must be/);
    play({ position: point(0, 0, -2) }).setPosition(point(2e15));
    expect([await level(), warnings]).toMatchObject([0.5, [{ code: "bad-value" }]]);
  });

  test.each([
    ["volume", 1001, 1000],
    ["pitch", 65, 64],
    ["pitch", 1 / 257, 1 / 256],
  ])("play throws at a %s of %d, and a setter clamps", async (name, beyond, limit) => {
    const { play } = await steadyMixer();
    expect(() => play({ [name]: beyond })).toThrow(new RegExp(`${name} must be a number from .*${limit}`));
    const param = play({ [name]: limit })[name];
    param.set(beyond);
    expect(param.value).toBe(limit);
  });

  test("the read step stops rising at 64", async () => {
    const { mixer, load, render } = await steadyMixer();
    mixer.play(await load(new Float32Array(64_000).fill(1), 4 * RATE), { pitch: 64, resampler: "linear" });
    expect((await render(0.1))[0].indexOf(0)).toBe(1000);
  });

  test("a tween is cut to 2²⁹ frames", async () => {
    const { play, level } = await steadyMixer();
    play({ volume: 0 }).volume.to(1000, { seconds: 1e9 });
    expect(await level(1)).toBeCloseTo((1000 * RATE) / 2 ** 29, 6);
  });

  test("a batch that is larger than any ring loses nothing", async () => {
    const mixer = await createMixer({ output: "silent" });
    const sound = await mixer.load(audioOf(new Float32Array(1)));
    const voices = times(10_000, () => mixer.play(sound, LATER));
    sound.stop();
    expect(new Set(await Promise.all(voices.map(({ ended }) => ended)))).toEqual(new Set(["stopped"]));
    await mixer.close();
  });
});
