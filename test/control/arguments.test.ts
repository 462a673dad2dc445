import { createOfflineMixer, TuttiError } from "tutti-audio";
import { defineEffect, delay, reverb } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { audioOf, testMixer } from "../support/mixing.ts";
import { peak } from "../support/signals.ts";

const ones = new Float32Array(1000).fill(1);

test.each([
  [{ sampleRate: 1000 }, /sampleRate must be a whole number from 8000 to 192000, but got 1000/],
  [{ channels: 3 }, /channels must be one of 1, 2, 4, 6, 8/],
  [{ bufferFrames: 200 }, /bufferFrames must be a multiple of 128/],
  [{ limiter: "no" }, /limiter must be true or false, but got "no"/],
  [{ samplerate: 44100 }, /has no "samplerate"; it takes sampleRate/],
  [null, /must be an object/],
])("a mixer refuses %j", async (options, message) => {
  await expect(createOfflineMixer(options)).rejects.toThrow(message);
});

test.each([
  [{ volume: -6 }, /volume must be a number from 0 to 1000, but got -6/],
  [{ volume: Number.NaN }, /volume must be .* but got NaN/],
  [{ pitch: 0 }, /pitch must be/],
  [{ pan: "left" }, /pan must be a number from -1 to 1, but got "left"/],
  [{ position: [1, 2, 3] }, /position must be an object with finite x, y and z, but got an array/],
  [{ submix: "sfx" }, /submix must be a submix, or one of the names "master", "reverb", "eq", but got "sfx"/],
  [{ sends: [{ to: "reverb", volume: -1 }] }, /sends\[0\]\.volume/],
  [{ sends: [{ to: "reverb", pre: true }] }, /for sends to a bus/],
  [{ effects: [delay] }, /effects\[0\] must be a description/],
  [{ effects: [delay({ time: -1 })] }, /effects\[0\]\.time must be a number from/],
  [{ effects: [{ type: "delay", tiem: 1 }] }, /effects\[0\] has no "tiem"; it takes time/],
  [{ effects: [reverb({ preset: "shed" })] }, /preset must be one of .*"hall"/],
  [{ loop: { start: 5 } }, /loop must be a span/],
  [{ resampler: "best" }, /resampler must be one of "linear", "cubic", "sinc"/],
  [{ lowPass: 100 }, /has no "lowPass"/],
])("play refuses %j at the call, and starts nothing", async (options, message) => {
  const { mixer, load, render } = await testMixer();
  const sound = await load(ones);
  expect(() => mixer.play(sound, options)).toThrow(message);
  expect(peak((await render(0.01))[0])).toBe(0);
});

test("play says what is wrong with its source", async () => {
  const [{ mixer }, other] = [await testMixer(), await testMixer()];
  expect(() => mixer.play(other.load(ones))).toThrow(/is an await missing/);
  expect(() => mixer.play("shot.ogg")).toThrow(/source must be a loaded sound/);
  const foreign = await other.load(ones);
  expect(() => mixer.play(foreign)).toThrow(/another mixer/);
  expect(() => mixer.createSubmix({ parent: other.mixer.master })).toThrow(/another mixer/);
});

test("a NaN in a per-frame setter keeps the last value and warns once", async () => {
  const { mixer, load, render, warnings } = await testMixer({ channels: 1 });
  const voice = mixer.play(await load(ones), { loop: true, volume: 0.5, position: { x: 0, y: 0, z: -2 } });
  for (const bad of [Number.NaN, Number.POSITIVE_INFINITY, undefined]) {
    voice.volume.set(bad);
    voice.setPosition({ x: bad, y: 0, z: 0 });
    mixer.listener.setPosition({ x: 0, y: 0, z: bad });
    mixer.listener.setOrientation({ x: 0, y: 1, z: 0 });
    expect(new Set((await render(0.05))[0])).toEqual(new Set([0.25]));
  }
  expect(voice.volume.value).toBe(0.5);
  expect(warnings.map(({ code, message }) => `${code} ${message.split(" ")[0]}`)).toEqual(
    ["voice.volume", "voice.setPosition", "listener.setPosition", "listener.setOrientation"].map(
      (name) => `bad-value ${name}`,
    ),
  );
});

test("setters clamp to their range", async () => {
  const { mixer, load } = await testMixer();
  const voice = mixer.play(await load(ones));
  voice.volume.set(-1);
  voice.pan.to(7);
  expect([voice.volume.value, voice.pan.value]).toEqual([0, 1]);
});

test("an ended voice ignores every call", async () => {
  const { mixer, load, render, warnings } = await testMixer();
  const voice = mixer.play(await load(ones), { effects: [delay({ mix: 0, feedback: 0 })] });
  await render(3);
  voice.volume.to(2, { seconds: 1 });
  voice.effects.get(delay).time.set(1);
  voice.effects.add(reverb()).decay.set(3);
  voice.send("reverb").volume.set(1);
  voice.setPosition({ x: 1, y: 1, z: 1 });
  voice.seek(0);
  voice.resume();
  voice.stop();
  expect([peak((await render(0.1))[0]), voice.state, await voice.ended, warnings]).toEqual([
    0,
    "ended",
    "finished",
    [],
  ]);
});

test("closing ends voices, and refuses what would need the renderer", async () => {
  const { mixer, load } = await testMixer();
  const sound = await load(ones);
  const voice = mixer.play(sound, { at: 100 });
  const loading = load(ones).catch((error) => error);
  await Promise.all([mixer.close(), mixer.close()]);
  expect([await voice.ended, await mixer.play(sound).ended, mixer.state]).toEqual(["closed", "closed", "closed"]);
  for (const error of [await loading, await load(ones).catch((e) => e), await mixer.render(1).catch((e) => e)]) {
    expect(error).toBeInstanceOf(TuttiError);
    expect(error.code).toBe("closed");
  }
});

test("an AudioBuffer is copied, and NaN in it is silenced", async () => {
  const { mixer, render } = await testMixer({ channels: 1 });
  const samples = Float32Array.of(0.5, Number.NaN, 0.25);
  const loading = mixer.load(audioOf(samples));
  samples.fill(1);
  mixer.play(await loading);
  expect((await render(3 / 48000))[0]).toEqual(Float32Array.of(0.5, 0, 0.25));
});

test.each([
  [{ name: "" }, /name must be/],
  [{ create: undefined }, /create must be a function/],
  [{ params: { x: { default: 2, min: 0, max: 1 } } }, /params\.x must have/],
  [{ params: { type: { default: 0, min: 0, max: 1 } } }, /"type" is reserved/],
])("defineEffect refuses %j", (fault, message) => {
  expect(() => defineEffect({ name: "x", create: () => ({ process() {}, reset() {} }), ...fault })).toThrow(message);
});

const ofVoice = ["volume", "pitch", "pan", "lowpass", "highpass", "occlusion"];
const voiceOf = (mixer) => mixer.play({ type: "oscillator" }, { effects: [delay()] });
const layers = { mode: "layers", sounds: [{ type: "noise" }, { type: "noise" }] };

test.each([
  ["a voice", voiceOf, ofVoice],
  ["a layered voice", (mixer) => mixer.play(mixer.createCue(layers)), ofVoice],
  ["a procedural source", (mixer) => voiceOf(mixer).source, ["frequency"]],
  ["an effect", (mixer) => voiceOf(mixer).effects.get(delay), ["time", "mix"]],
  ["an added effect", (mixer) => mixer.master.effects.add(delay()), ["time"]],
  ["a listed effect", (mixer) => [...mixer.reverb.effects][0], ["decay"]],
  ["a send", (mixer) => voiceOf(mixer).send("reverb"), ["volume"]],
  ["a submix", (mixer) => mixer.master, ["volume"]],
  ["a sound class", (mixer) => mixer.masterClass, ["volume", "pitch", "lowpass"]],
  ["an LFO", (mixer) => mixer.createLfo(), ["frequency"]],
  ["a modulation", (mixer) => mixer.master.volume.modulate(mixer.createLfo(), { depth: 0.1 }), ["depth"]],
])("assigning to a parameter of %s says what to call, and leaves it working", async (_, make, names) => {
  const handle = make((await testMixer()).mixer);
  for (const name of names) {
    expect(() => Object.assign(handle, { [name]: 1 })).toThrow(`Call ${name}.set(value)`);
    handle[name].set(1);
    expect(handle[name].value).toBe(1);
  }
});
