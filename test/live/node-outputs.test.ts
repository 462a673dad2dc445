import { createWriteStream } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { AudioContext } from "web-audio-api";
import { audioOf } from "../support/mixing.ts";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available } from "../support/requirements.ts";
import { CLICK_LIMIT, fitTone, peak, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import tapeAdapter from "./node/fixtures/tape.js";
import { block, built, expectWholeTone, liveMixer, usePulse } from "./node/support.ts";
import { createTape } from "./node/tape.ts";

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
  { title: "default", name: "default", skip: !hasPulse, setUp: onPulse("default"), surround: "folded" },
  {
    title: "default, isolated, on a sink at 44.1 kHz",
    name: "default",
    skip: !hasPulse,
    setUp: onPulse({ type: "default", isolate: true }, 44100),
  },
  { name: "speaker", skip: !hasPulse || !built("speaker", "binding"), setUp: onPulse("speaker"), surround: "whole" },
  {
    name: "naudiodon",
    skip: !hasPulse || !built("naudiodon", "naudiodon"),
    setUp: onPulse("naudiodon"),
    surround: "whole",
  },
  { name: "web-audio-api", skip: !hasPulse, setUp: onPulse("web-audio-api"), surround: "folded" },
  {
    title: "the game's context at 44.1 kHz",
    name: "web-audio-api",
    skip: !hasPulse,
    setUp: onPulse(gameContext),
    onGameThread: true,
  },
  { name: "pcm", setUp: onStream, surround: "whole" },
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
    it(surround === "whole" ? "keeps 5.1 in order" : "folds 5.1 down to stereo", async () => {
      const { output, device } = await setUp(6);
      const { mixer } = await liveMixer({ output, channels: 6 });
      const tones = [300, 500, 700, 100, 1100, 1300];
      mixer.play(await mixer.load(audioOf(tones.map((hertz) => sine(hertz, 1, { amplitude: 0.2 })))), { loop: true });
      await device.sound();
      await device.wait(0.3);
      const heard = device.channels().map((samples) => samples.subarray(-RATE / 10));
      const tonesIn = (samples) => tones.filter((hertz) => fitTone(samples, hertz).amplitude > 0.05);
      if (surround === "whole") {
        expect(heard.map(tonesIn)).toEqual(tones.map((hertz) => [hertz]));
      } else {
        expect(mixer.output.channels).toBe(2);
        expect(heard.slice(0, 2).map(tonesIn)).toEqual([
          [300, 700, 1100],
          [500, 700, 1300],
        ]);
      }
    });
  });
}
