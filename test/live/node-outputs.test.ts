import { createWriteStream } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { AudioContext } from "web-audio-api";
import { audioOf } from "../support/mixing.ts";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available } from "../support/requirements.ts";
import { CLICK_LIMIT, fitTone, peak, RATE, rms, sine, worstSecondDifference } from "../support/signals.ts";
import tapeAdapter from "./node/fixtures/tape.js";
import { block, built, expectWholeTone, liveMixer, usePulse } from "./node/support.ts";
import { createTape, scratchFolder } from "./node/tape.ts";

const hasPulse = available(...PULSE_PROGRAMS);

/** Each of these gives an `output`, and a recording of a device with `channels` that it plays to. */
const onPulse =
  (output, rate = RATE) =>
  async (channels) => {
    const pulse = await usePulse([{ name: "out", channels, rate }]);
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
  {
    title: "default, on a sink at 44.1 kHz",
    name: "default",
    skip: !hasPulse,
    setUp: onPulse("default", 44100),
  },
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
  await device.wait(0.3);
  const latest = () => device.channels().map((samples) => samples.subarray(-RATE / 10));
  // A gap smears each tone over the others, so this waits for a tenth of a second without one.
  const unexplained = (samples) =>
    tones.reduce((power, hertz) => power - fitTone(samples, hertz).amplitude ** 2 / 2, rms(samples) ** 2);
  const isSteady = ([left]) => rms(left) > 0.01 && Math.abs(unexplained(left)) < 1e-6;
  for (let tenths = 0; tenths < 50 && !isSteady(latest()); tenths++) await device.wait(0.1);
  expect([isSteady(latest()), warnings]).toEqual([true, []]);
  const heard = latest().map((samples) => tones.filter((hertz) => fitTone(samples, hertz).amplitude > 0.005));
  return { heard, channels: mixer.output.channels };
}

for (const { name, title = name, skip, setUp, surround, onGameThread } of ADAPTERS) {
  describe.skipIf(skip)(`the output: ${title}`, () => {
    it(`plays a whole tone${onGameThread ? "" : " through a blocked game thread"}, and fades out on closing`, async () => {
      const { output, device } = await setUp(2);
      const { mixer, warnings, errors, loadTone } = await liveMixer({ output });
      expect(mixer.output).toMatchObject({ name, channels: 2 });
      const tone = await loadTone();
      const lowTone = await loadTone(100);
      const voice = mixer.play(tone, { loop: true, at: mixer.time + 0.2 });
      await device.sound();
      const underruns = mixer.stats.underruns;
      const seconds = onGameThread ? 0.5 : title === "default" ? 2 : 1;
      // What follows the tone is for the measure of clicks, and comes without the game thread too.
      const at = mixer.heardTime + seconds + 0.6 + mixer.stats.latency;
      voice.stop({ at });
      mixer.play(lowTone, { at, loop: true, fade: 0.02 });
      mixer.flush();
      if (!onGameThread) block(seconds);
      await voice.ended;
      expect(mixer.stats.underruns).toBe(underruns);
      await mixer.play(lowTone, { volume: 0, region: { start: 0, end: 0.2 } }).ended;
      await Promise.all([mixer.close(), mixer.close()]);
      if (device.stop) await device.wait(0.2);

      for (const samples of device.channels()) {
        expectWholeTone(samples, seconds + 0.3, { rate: device.rate });
        const end = samples.findLastIndex((x) => Math.abs(x) > 1e-4);
        const ending = Float32Array.of(...samples.subarray(end - 0.1 * device.rate, end + 1), 0, 0);
        expect(peak(ending)).toBeGreaterThan(0.49);
        expect(worstSecondDifference(ending)).toBeLessThan(CLICK_LIMIT);
      }
      expect([warnings, errors]).toEqual([[], []]);
    });

    if (!surround) return;
    it("keeps 5.1 in order", async () => {
      const { heard, channels } = await playSurround(await setUp(6), 6);
      expect([channels, heard]).toEqual([6, SPEAKER_TONES.slice(0, 6).map((hertz) => [hertz])]);
    });
  });
}

describe.skipIf(!hasPulse)("surround on the default output", () => {
  it.each([4, 8])("keeps %i channels in order", async (channels) => {
    const heard = SPEAKER_TONES.slice(0, channels).map((hertz) => [hertz]);
    expect(await playSurround(await onPulse("default")(channels), channels)).toEqual({ channels, heard });
  });

  it("reaches a chosen device", async () => {
    const pulse = await usePulse([{ name: "desk" }, { name: "room", channels: 6 }]);
    const output = { type: "default", device: "room" };
    const { heard } = await playSurround({ output, device: await pulse.record("room") }, 6);
    expect(heard).toEqual([[300], [500], [700], [100], [1100], [1300]]);
  });

  it("is folded down by the server for a stereo device, with each side on its own", async () => {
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
