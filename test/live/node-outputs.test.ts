import { createWriteStream } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { AudioContext } from "web-audio-api";
import { audioOf } from "../support/mixing.ts";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available, sized } from "../support/requirements.ts";
import { fitTone, peak, RATE, rms, sine } from "../support/signals.ts";
import tapeAdapter from "./node/fixtures/tape.js";
import { blockUntil, built, hear, liveMixer, TONE, toneIn, until, useDevice } from "./node/support.ts";
import { createTape, scratchFolder } from "./node/tape.ts";

const IS_RELEASE = sized(false, true);
const hasPulse = available(...PULSE_PROGRAMS);

/** Each of these gives an `output`, and a recording of a device with `channels` that it plays to. */
const onPulse =
  (output, rate = RATE) =>
  async (channels) => {
    const pulse = await useDevice([{ name: "out", channels, rate }]);
    return { output: typeof output === "function" ? output() : output, device: await pulse.record() };
  };
const onTape = (options, place) => async (channels) => {
  const device = createTape({ channels, ...options });
  const onGameThread = { ...tapeAdapter, open: (setup) => tapeAdapter.open({ ...setup, ...device.output }) };
  return { output: place === "game" ? onGameThread : { ...device.output, isolate: place === "process" }, device };
};
const onStream = async (channels) => {
  const device = createTape({ channels });
  return { output: { type: "pcm", stream: createWriteStream(device.path) }, device };
};

function gameContext() {
  const context = new AudioContext({ sampleRate: 44100 });
  onTestFinished(() => context.close());
  return { type: "web-audio-api", context };
}

const ADAPTERS = [
  { title: "default", name: "default", skip: !hasPulse, setUp: onPulse("default"), surround: true },
  ...sized(
    [],
    [{ title: "default, on a sink at 44.1 kHz", name: "default", skip: !hasPulse, setUp: onPulse("default", 44100) }],
  ),
  { name: "speaker", skip: !hasPulse || !built("speaker", "binding"), setUp: onPulse("speaker"), surround: true },
  {
    name: "naudiodon",
    skip: !hasPulse || !built("naudiodon", "naudiodon"),
    setUp: onPulse("naudiodon"),
    surround: true,
  },
  { name: "web-audio-api", skip: !hasPulse, setUp: onPulse("web-audio-api"), surround: true },
  {
    title: "the game's context at 44.1 kHz",
    name: "web-audio-api",
    skip: !hasPulse,
    setUp: onPulse(gameContext),
    onGameThread: true,
  },
  { name: "pcm", setUp: onStream, surround: true },
  {
    title: "a user's, pulling 441 frames at 44.1 kHz",
    name: "tape",
    setUp: onTape({ sampleRate: 44100, pullFrames: 441 }),
  },
  { title: "a user's, pulling in a process", name: "tape", setUp: onTape({ pullFrames: 1000 }, "process") },
  {
    title: "a user's, pushed at 96 kHz on the game thread",
    name: "tape",
    setUp: onTape({ sampleRate: 96000 }, "game"),
    onGameThread: true,
  },
];

/** In WAV order. */
const SPEAKER_TONES = [300, 500, 700, 100, 1100, 1300, 1700, 1900];

/** Plays a tone of its own on each channel, and gives the tones that each speaker of the device has. */
async function playSurround({ output, device }, channels) {
  const { mixer, warnings } = await liveMixer({ output, channels });
  const tones = SPEAKER_TONES.slice(0, channels);
  mixer.play(await mixer.load(audioOf(tones.map((hertz) => sine(hertz, 1, { amplitude: 0.2 })))), { loop: true });
  await device.sound();
  let latest = [];
  // A gap smears each tone over the others, so this waits for a fiftieth of a second without one.
  const unexplained = (samples) =>
    tones.reduce((power, hertz) => power - fitTone(samples, hertz).amplitude ** 2 / 2, rms(samples) ** 2);
  const isSteady = ([left]) => rms(left) > 0.01 && Math.abs(unexplained(left)) < 1e-6;
  await until(() => {
    latest = device.channels().map((samples) => samples.subarray(-RATE / 50));
    return isSteady(latest);
  });
  expect(warnings).toEqual([]);
  const heard = latest.map((samples) => tones.filter((hertz) => fitTone(samples, hertz).amplitude > 0.005));
  return { heard, channels: mixer.output.channels };
}

for (const { name, title = name, skip, setUp, surround, onGameThread } of ADAPTERS) {
  describe.skipIf(skip)(`the output: ${title}`, () => {
    it(`plays a tone${onGameThread ? "" : " through a blocked game thread"}, and fades out on closing`, async () => {
      const { output, device } = await setUp(2);
      const { mixer, warnings, errors, loadTone } = await liveMixer({ output });
      expect(mixer.output).toMatchObject({ name, channels: 2 });
      mixer.play(await loadTone(), { loop: true });
      mixer.flush();
      const goal = mixer.time + 0.6;
      if (onGameThread) await hear(mixer, 0.6);
      else blockUntil(() => mixer.heardTime > goal);
      await Promise.all([mixer.close(), mixer.close()]);
      await until(() => device.channels()[0].length > 0 && peak(device.channels()[0].subarray(-10)) < 0.01);
      if (device.stop) await device.wait(0.1);

      for (const samples of device.channels()) {
        const { seconds, breaks } = toneIn(samples, { rate: device.rate });
        // Each break spoils up to two of the pieces that are judged. Only the sound server can make one unseen by the mixer.
        expect(seconds + 0.02 * breaks).toBeGreaterThan(0.4);
        expect(seconds).toBeGreaterThan(0.2);
        if (!device.stop) expect(breaks).toBeLessThanOrEqual(mixer.stats.underruns);
        const end = samples.findLastIndex((x) => Math.abs(x) > 1e-4);
        expect(peak(samples.subarray(end - device.rate / TONE, end))).toBeLessThan(0.1);
      }
      expect([warnings, errors]).toEqual([[], []]);
    });

    if (!surround || !(name === "default" || IS_RELEASE)) return;
    it("keeps 5.1 in order", async () => {
      const { heard, channels } = await playSurround(await setUp(6), 6);
      expect([channels, heard]).toEqual([6, SPEAKER_TONES.slice(0, 6).map((hertz) => [hertz])]);
    });
  });
}

describe.skipIf(!hasPulse)("surround on the default output", () => {
  it.runIf(IS_RELEASE).each([4, 8])("keeps %i channels in order", async (channels) => {
    const heard = SPEAKER_TONES.slice(0, channels).map((hertz) => [hertz]);
    expect(await playSurround(await onPulse("default")(channels), channels)).toEqual({ channels, heard });
  });

  it("reaches a chosen device", async () => {
    const pulse = await useDevice([{ name: "desk" }, { name: "room", channels: 6 }]);
    const output = { type: "default", device: "room" };
    const { heard } = await playSurround({ output, device: await pulse.record("room") }, 6);
    expect(heard).toEqual([[300], [500], [700], [100], [1100], [1300]]);
  });

  it.runIf(IS_RELEASE)("is folded down by the server for a stereo device, with each side on its own", async () => {
    const { heard } = await playSurround(await onPulse("default")(2), 6);
    expect(heard).toEqual([
      [300, 700, 1100],
      [500, 700, 1300],
    ]);
  });

  it("loses only the LFE without ALSA's plugin for the server", async () => {
    const rig = await onPulse("default")(6);
    vi.stubEnv("ALSA_PLUGIN_DIR", scratchFolder());
    expect(await playSurround(rig, 6)).toEqual({ channels: 5, heard: [[300], [500], [700], [], [1100], [1300]] });
  });

  it("is stereo without pactl", async () => {
    const rig = await onPulse("default")(2);
    const path = process.env.PATH;
    vi.stubEnv("PATH", scratchFolder());
    const { heard, channels } = await playSurround(rig, 6).finally(() => vi.stubEnv("PATH", path));
    expect(channels).toBe(2);
    expect(heard).toEqual([
      [300, 700, 1100],
      [500, 700, 1300],
    ]);
  });
});
