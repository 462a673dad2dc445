// The first part of a browser's renderer, as built, beside a whole one that is given the same commands.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { toAudioBuffer } from "../../src/control/audio-buffer.ts";
import { planMixer } from "../../src/control/mixer-options.ts";
import { OfflineMixer } from "../../src/control/offline-mixer.ts";
import { Random } from "../../src/dsp/random.ts";
import { CallerHost } from "../../src/platform/offline-host.ts";
import { HeldCommands } from "../../src/platform/web/held-commands.ts";
import { maxDifference, peak } from "../support/signals.ts";

const runtime = { decoding: { reduce: async (sound) => sound }, nextTask: async () => {} };

/** Runs the bundles in a scope of their own, as a worklet does. */
function startWorklet(config) {
  const failures = [];
  const scope = {};
  const port = { postMessage: ({ type, message }) => type === "failed" && failures.push(message) };
  const game = { postMessage() {}, close() {} };
  let processor = null;
  const globals = {
    globalThis: scope,
    currentFrame: 0,
    AudioWorkletProcessor: class {
      port = port;
    },
    registerProcessor: (_name, Processor) => {
      processor = new Processor();
    },
  };
  const run = (name) => {
    const code = readFileSync(new URL(`../../dist/browser/${name}.thread.js`, import.meta.url), "utf8");
    new Function(...Object.keys(globals), `"use strict";${code}`)(...Object.values(globals));
  };
  run("worklet");
  port.onmessage({ data: { type: "start", config, game: { port: game } } });
  const worklet = { failures, isWhole: false };
  worklet.commands = new HeldCommands(config, {
    send: (commands) => game.onmessage({ data: structuredClone(commands.snapshot()) }),
    async fetchRest() {
      run("worklet-rest");
      port.onmessage({ data: { type: "adopt", url: "rest" } });
      worklet.isWhole = true;
    },
    fetchFailed: (thrown) => failures.push(thrown),
  });
  worklet.render = () => {
    const block = Array.from({ length: config.channels }, () => new Float32Array(128));
    processor.process([], [block]);
    return block;
  };
  return worklet;
}

async function startPair(options) {
  const plan = planMixer({ seed: 1, ...options }, false);
  const worklet = startWorklet(plan.config);
  class TeeHost extends CallerHost {
    send(commands) {
      worklet.commands.send(commands, false);
      super.send(commands);
    }
  }
  const mixer = new OfflineMixer(new TeeHost(plan.config, runtime), runtime, plan);
  const wave = (channel) => Float32Array.from({ length: 4000 }, (_, i) => 0.5 * Math.sin(i / (5 + channel)));
  const load = (count, sampleRate) =>
    mixer.load(toAudioBuffer({ sampleRate, channels: Array.from({ length: count }, (_, channel) => wave(channel)) }));
  const sounds = [await load(1, 48000), await load(2, 44100), await load(6, 96000)];

  /** Returns the peak. */
  async function expectSameBlocks(count) {
    const expected = await mixer.render((count * 128) / mixer.sampleRate);
    const blocks = Array.from({ length: count }, worklet.render);
    expect(worklet.failures).toEqual([]);
    for (let channel = 0; channel < mixer.channels; channel++) {
      const heard = Float32Array.from(blocks.flatMap((block) => [...block[channel]]));
      expect(maxDifference(heard, expected.getChannelData(channel))).toBe(0);
    }
    return peak(expected.getChannelData(0));
  }
  return { mixer, worklet, sounds, expectSameBlocks };
}

describe("the first part of a browser's renderer", () => {
  test.each([{ channels: 1, limiter: false }, { channels: 2 }, { channels: 6, sampleRate: 44100 }])(
    "plays plain commands as the whole does, with %j",
    async (options) => {
      const { mixer, worklet, sounds, expectSameBlocks } = await startPair(options);
      const random = new Random();
      random.seed(options.channels);
      const upTo = (most) => most * random.next();
      const anyOf = (items) => items[Math.floor(upTo(items.length))];
      const voices = [];
      const play = () => {
        if (voices.length === 12) voices.shift().stop();
        const [volume, pitch, pan, priority] = [upTo(2), anyOf([1, 0.3 + upTo(3)]), upTo(2) - 1, anyOf([0, -5])];
        const start = { fade: anyOf([undefined, 0.02]), offset: anyOf([0, 0.01]) };
        voices.push(mixer.play(anyOf(sounds), { volume, pitch, pan, priority, loop: upTo(1) < 0.5, ...start }));
      };
      const actions = [
        play,
        play,
        (voice) => voice.stop({ fade: anyOf([undefined, 0.03]) }),
        (voice) => anyOf([voice.volume, voice.pitch, voice.pan]).to(0.2 + upTo(0.8), { seconds: 0.02 }),
        () => mixer.master.volume.to(0.5 + upTo(1)),
      ];
      let loudest = 0;
      play();
      for (let step = 0; step < 150; step++) {
        anyOf(actions)(anyOf(voices));
        loudest = Math.max(loudest, await expectSameBlocks(3));
      }
      expect(loudest).toBeGreaterThan(0.9);
      expect(worklet.isWhole).toBe(false);
    },
  );

  test.each(
    Object.entries({
      "a position": (_mixer, voice) => voice.setPosition({ x: 3, y: 0, z: -1 }),
      "a time": (mixer, voice) => voice.pan.to(1, { seconds: 0.02, at: mixer.time + 0.01 }),
      "a pause": (mixer, voice) => [voice.pause(), voice.resume({ at: mixer.time + 0.05 })],
      "a seek": (_mixer, voice) => voice.seek(0.01),
      unloading: (_mixer, _voice, sound) => sound.unload(),
      "a filter": (_mixer, voice) => voice.lowpass.set(300),
      "a send to the reverb": (mixer, voice) => voice.send(mixer.reverb).volume.set(1),
      "an effect": (_mixer, voice) => voice.effects.add({ type: "chorus" }),
      "the mixer's EQ": (mixer, _voice, sound) => mixer.play(sound, { submix: mixer.eq }),
      "another resampler": (mixer, _voice, sound) => mixer.play(sound, { pitch: 1.3, resampler: "linear" }),
      "a procedural source": (mixer) => mixer.play({ type: "noise" }),
      "the master class": (mixer) => mixer.masterClass.pitch.set(0.5),
      "a modulator": (mixer, voice) => voice.volume.modulate(mixer.createLfo({ frequency: 20 }), { depth: 0.3 }),
      "a clock": (mixer, voice) => voice.stop({ at: mixer.createClock({ tempo: 600 }).nextBeat() }),
      "a group": (mixer, _voice, sound) => {
        const group = mixer.createGroup({ limit: 1 });
        for (const pan of [-1, 1]) mixer.play(sound, { group, pan });
      },
      "more voices than are real": (mixer, _voice, sound) => {
        for (let i = 1; i < 10; i++) mixer.play(sound, { volume: i / 50, loop: true });
      },
    }),
  )("takes on the rest in mid-sound for %s", async (_name, act) => {
    const { mixer, worklet, sounds, expectSameBlocks } = await startPair({ maxVoices: 8 });
    const voice = mixer.play(sounds[1], { loop: true, volume: 2.5, pitch: 1.1 });
    await expectSameBlocks(16);
    expect(worklet.isWhole).toBe(false);
    act(mixer, voice, sounds[0]);
    mixer.flush();
    expect(worklet.isWhole).toBe(true);
    await worklet.commands.load();
    expect(await expectSameBlocks(60)).toBeGreaterThan(0.1);
  });
});
