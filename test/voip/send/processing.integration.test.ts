import { describe, expect, test, vi } from "vitest";
import { nodeSpeechLibraries } from "../../../src/voip/send/node/libraries.ts";
import { available } from "../../support/requirements.ts";
import { CLICK_LIMIT, noise, peak, RATE, sine, worstSecondDifference } from "../../support/signals.ts";
import { atLevel, between, joined, mixed, sentences, silence } from "./recordings.ts";
import { heard, openRig } from "./rig.ts";
import * as scenes from "./speech-scene.ts";

const { ECHO_DELAY, levelOf, NOISE_DELAY, ONLY_ECHO, ONLY_GAIN, ONLY_NOISE } = scenes;

describe("the libraries", () => {
  test("load once, and only when their step is switched on", async () => {
    const libraries = { aec3: vi.fn(nodeSpeechLibraries.aec3), rnnoise: vi.fn(nodeSpeechLibraries.rnnoise) };
    const loads = () => [libraries.aec3.mock.calls.length, libraries.rnnoise.mock.calls.length];
    const rig = await openRig({ processing: ONLY_GAIN }, libraries);
    expect(loads()).toEqual([0, 0]);
    await rig.change({ processing: { noiseSuppression: true } });
    expect(loads()).toEqual([0, 1]);
    for (const processing of [true, false, true]) await rig.change({ processing });
    expect(loads()).toEqual([1, 1]);
  });

  test("leave the process's error handlers alone", async () => {
    const handlers = () => [process.listeners("uncaughtException"), process.listeners("unhandledRejection")];
    const before = handlers();
    await openRig({ processing: true });
    expect(handlers()).toEqual(before);
  });

  test("that fail to load give a warning, are done without, and can be tried again", async () => {
    const rnnoise = vi.fn(nodeSpeechLibraries.rnnoise).mockRejectedValueOnce(new Error("no network"));
    const rig = await openRig({ transmit: "open", processing: ONLY_NOISE }, { ...nodeSpeechLibraries, rnnoise });
    const hiss = atLevel(noise(RATE), -40);
    rig.capture(hiss);
    expect(rig.warnings).toEqual([expect.stringMatching(/noise suppression.*no network/)]);
    expect(rig.packets.length).toBe(50);
    await rig.change({ processing: false });
    await rig.change({ processing: ONLY_NOISE });
    rig.capture(hiss);
    expect(levelOf(between(rig.processed(), 1.5))).toBeLessThan(-60);
  });

  test("that throw while running give one warning, and the audio goes on", async () => {
    const rnnoise = async () => {
      const module = (await nodeSpeechLibraries.rnnoise()).createRnnoise();
      module._rnnoise_process_frame = () => {
        throw new Error("trap");
      };
      return { createRnnoise: () => module };
    };
    const rig = await openRig({ processing: ONLY_NOISE }, { ...nodeSpeechLibraries, rnnoise });
    rig.capture(sine(400, 0.1));
    expect(rig.warnings).toEqual([expect.stringMatching(/trap/)]);
    expect(rig.processed()).toEqual(sine(400, 0.1));
  });
});

describe("switching a step on and off", () => {
  async function switched(processing: object) {
    const rig = await openRig();
    const input = sine(100, 2);
    rig.capture(between(input, 0, 0.303));
    await rig.change({ processing });
    rig.capture(between(input, 0.303, 1.703));
    await rig.change({ processing: false });
    rig.capture(between(input, 1.703));
    expect(between(rig.processed(), 1.72)).toEqual(between(input, 1.72));
    return rig.processed();
  }

  test.each(["noiseSuppression", "automaticGain"])("makes no click with %s", async (step) => {
    expect(worstSecondDifference(await switched({ [step]: true }))).toBeLessThan(CLICK_LIMIT);
  });

  // AEC3's band filters leave steady images near 16 kHz, whose second differences are over the limit by themselves.
  test("adds no click to the echo canceller's own ripple", async () => {
    const output = await switched({ echoCancellation: true });
    const ripple = worstSecondDifference(between(output, 0.6, 0.7));
    expect(ripple).toBeLessThan(0.003);
    expect(worstSecondDifference(output) - ripple).toBeLessThan(0.0002);
  });
});

describe.runIf(available("shared", "ffmpeg"))("real speech", () => {
  test.each([
    [ONLY_GAIN, 0],
    [ONLY_ECHO, ECHO_DELAY],
    [ONLY_NOISE, NOISE_DELAY],
  ])("is delayed by %j by %i frames", async (processing, delay) => {
    const rig = await openRig({ processing });
    const input = between(sentences()[1], 0, 0.8);
    rig.capture(input);
    const output = rig.processed();
    // Differences, so that the phase of a high-pass filter doesn't count.
    const slopes = between(input, 0.3, 0.7).map((x, i) => x - input[0.3 * RATE + i - 1]);
    const matches = Array.from({ length: 1200 }, (_, lag) => {
      let sum = 0;
      for (let i = 0, at = 0.3 * RATE + lag; i < slopes.length; i++, at++)
        sum += slopes[i] * (output[at] - output[at - 1]);
      return sum;
    });
    expect(Math.abs(matches.indexOf(Math.max(...matches)) - delay)).toBeLessThanOrEqual(1);
  });

  // RNNoise takes the very first footstep for a voice.
  test.each([
    ["hiss", 0],
    ["engine", 0],
    ["footsteps", 0.1],
  ])("is kept while %s is removed, which opens nothing after %f s", async (name, after) => {
    const result = await scenes.speakOverNoise(sentences()[1], scenes.NOISES[name]());
    expect(result.removedDb).toBeGreaterThan(20);
    expect(Math.abs(result.speechLostDb)).toBeLessThan(1.5);
    expect(result.falseStarts.filter((at) => at > after)).toEqual([]);
  });

  test.each([-44, -12])("at %i dB comes to one level in 2 s, and never clips", async (levelDb) => {
    const { gains, output } = await scenes.gainBySecond(atLevel(sentences()[0], levelDb));
    for (const gain of gains.slice(2)) expect(Math.abs(levelDb + gain + 24)).toBeLessThan(3);
    expect(peak(output)).toBeLessThan(0.9);
  });

  test("keeps its gain through a pause, and a shout after it doesn't clip", async () => {
    const quiet = atLevel(sentences()[1], -38);
    const talk = joined(quiet, silence(8), atLevel(sentences()[1], -14));
    const { gains, output } = await scenes.gainBySecond(mixed(talk, atLevel(noise(talk.length), -60)));
    expect(gains[4]).toBeGreaterThan(10);
    expect(gains[9]).toBeCloseTo(gains[4], 1);
    expect(peak(output)).toBeLessThan(0.9);
  });

  test.each([
    [false, 0],
    [ONLY_NOISE, NOISE_DELAY],
  ])("keeps its first and last syllables with processing %j", async (processing, delay) => {
    for (const sentence of sentences().slice(1, 4)) {
      const { rig, lost, loud, lostAtEnds } = await scenes.sendSentence(sentence, -34, { processing }, delay);
      expect(lostAtEnds).toBe(0);
      expect(lost / loud).toBeLessThan(0.01);
      expect(rig.packets[0].position).toBeGreaterThan(0.9 * RATE);
      expect(rig.packets.at(-1).last).toBe(true);
    }
  });

  test("loses its first syllable without the pre-roll", async () => {
    expect((await scenes.sendSentence(sentences()[1], -34, { preRoll: 0 })).lostAtEnds).toBeGreaterThan(0);
  });

  test("cut off in a vowel comes through all the processing to its end", async () => {
    const sentence = sentences()[1];
    const cut = sentence.indexOf(sentence.reduce((most, x) => Math.max(most, x)));
    const rig = await openRig({ processing: { automaticGain: false } });
    rig.capture(sentence.subarray(0, cut));
    rig.sender.flush();
    const output = (await heard(rig.packets)).subarray(ECHO_DELAY + NOISE_DELAY);
    expect(levelOf(output.subarray(cut - 480, cut))).toBeGreaterThan(levelOf(sentence.subarray(cut - 480, cut)) - 3);
    expect(rig.sender.speaking).toBe(false);
  });
});
