import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decode, encodeWav } from "tutti-audio";
import { describe, expect, onTestFinished, test } from "vitest";
import { ffmpeg } from "../codecs/support.ts";
import { serveFiles } from "../support/file-server.ts";
import { audioOf, channelsOf, clickOf, joined, ownMemory, point, testMixer } from "../support/mixing.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { CLICK_LIMIT, maxDifference, noise, RATE, rms, sine, worstSecondDifference } from "../support/signals.ts";

const wav = encodeWav(audioOf([noise(132300), noise(132300, { seed: 2 })], 44100));

/** Renders a script with a sound loaded, and again with it streamed. */
async function bothWays(source, script, options = {}) {
  const results = [];
  for (const stream of [false, true]) {
    const rig = await testMixer(options);
    const parts = await script(rig, await rig.mixer.load(source, { stream }));
    results.push(joined(...parts.flat()));
    expect([rig.mixer.stats.starvations, rig.warnings]).toEqual([0, []]);
    await rig.mixer.close();
  }
  return results;
}

test.each([
  ["from start to end", {}],
  ["round the whole", { loop: true }],
  ["round a loop after an intro", { loop: { startFrame: 50000, endFrame: 101001 } }],
  ["round a loop within its head", { loop: { startFrame: 1000, endFrame: 1037 } }],
  ["from an offset", { offset: 1.234, at: 0.1234 }],
  ["from an offset past its loop", { offset: 7.7, loop: true }],
  ["in a region", { region: { start: 0.4, end: 1.1 }, loop: true }],
  ["very fast", { pitch: 40, loop: true, resampler: "cubic" }],
  ["slowly", { pitch: 0.3, resampler: "linear" }],
])("a stream gives the loaded sound's samples %s", async (_name, options) => {
  const [loaded, streamed] = await bothWays(wav, async ({ mixer, render }, sound) => {
    mixer.play(sound, options);
    return [await render(4)];
  });
  expect(rms(loaded)).toBeGreaterThan(0.02);
  expect(maxDifference(loaded, streamed)).toBe(0);
});

test("and through seeks, pauses and several voices at once", async () => {
  const [loaded, streamed] = await bothWays(wav, async ({ mixer, render }, sound) => {
    const [first, second] = [mixer.play(sound), mixer.play(sound, { at: 0.3, pitch: 1.5, loop: true })];
    first.seek(2.5, { at: 0.2 });
    first.seek(0.1, { at: 0.5 });
    first.pause({ at: 0.7 });
    first.seek(2.9, { at: 0.8 });
    first.resume({ at: 0.9 });
    const before = await render(1);
    second.seek(1);
    const after = await render(2);
    expect(await first.ended).toBe("finished");
    return [before, after];
  });
  expect(maxDifference(loaded, streamed)).toBe(0);
});

describe("over HTTP", () => {
  const long = encodeWav(audioOf(noise(60 * RATE)));

  async function start(options) {
    const server = await serveFiles({ "long.wav": long }, options);
    const rig = await testMixer({ channels: 1 });
    onTestFinished(async () => {
      await rig.mixer.close();
      server.close();
    });
    return { ...rig, server, voice: rig.mixer.play(await rig.mixer.load(`${server.url}long.wav`, { stream: true })) };
  }

  test("only what plays is fetched", async () => {
    const { render, server, voice } = await start();
    voice.seek(50);
    expect((await render(0.5))[0].subarray(480)).toEqual(noise(60 * RATE).subarray(50 * RATE + 480, 50.5 * RATE));
    expect(server.bytesSent()).toBeLessThan(long.length / 8);
  });

  test("a broken connection is tried again, and nothing is lost", async () => {
    let requests = 0;
    const { render, warnings } = await start({ gate: async () => ++requests % 9 !== 0 });
    expect(maxDifference((await render(6))[0], noise(6 * RATE))).toBe(0);
    expect([requests > 9, warnings]).toEqual([true, []]);
  });
});

describe("virtual voices", () => {
  const at = (x) => ({ position: point(x), attenuation: { maxDistance: 50 } });

  test("emitters out of earshot hold no decoder, and leave room for music", async () => {
    const { mixer, render, warnings } = await testMixer();
    const sound = await mixer.load(wav, { stream: true });
    const memory = await ownMemory(mixer);
    for (let i = 0; i < 200; i++) mixer.play(sound, { ...at(100), loop: true, offset: i / 100 });
    await render(0.1);
    expect([mixer.stats.virtualVoices, mixer.stats.memory]).toEqual([200, memory]);
    mixer.play(sound, { offset: 1 });
    expect(rms((await render(0.1))[0])).toBeGreaterThan(0.1);
    expect([mixer.stats.voices, warnings]).toEqual([1, []]);
    await mixer.close();
  });

  test("the 64 with the highest priority, and then the loudest, are real", async () => {
    const { mixer, render } = await testMixer();
    const sound = await mixer.load(wav, { stream: true });
    const emitters = Array.from({ length: 65 }, (_, i) => mixer.play(sound, { volume: i < 2 ? 0.01 * (1 + i) : 1 }));
    const virtual = async () => {
      await render(0.1);
      return (await mixer.inspect()).voices.flatMap((info, i) => (info.virtual ? [i] : []));
    };
    expect(await virtual()).toEqual([0]);
    mixer.play(sound, { volume: 0.001, priority: 1 });
    expect(await virtual()).toEqual([0, 1]);
    emitters[9].stop();
    expect([await virtual(), mixer.stats.starvations]).toEqual([[0], 0]);
    await mixer.close();
  });

  test.each([
    ["once", {}, 1.5, () => {}],
    ["within its head", {}, 0.1, () => {}],
    ["after rounds of the whole", { loop: true, pitch: 1.3 }, 7, () => {}],
    ["after rounds of a loop", { loop: { start: 1, end: 1.7 } }, 5, () => {}],
    ["after a seek", {}, 1, (voice) => voice.seek(1)],
    ["after a pause", {}, 1, (voice) => [voice.pause(), voice.resume({ at: 0.8 })]],
    ["after leaving its loop", { loop: true }, 4, (voice) => voice.endLoop({ at: 3.5 })],
  ])("one comes back where a loaded sound does, %s", async (_name, options, seconds, act) => {
    const [loaded, streamed] = await bothWays(wav, async ({ mixer, render }, sound) => {
      const voice = mixer.play(sound, { ...at(1), ...options });
      await render(0.05);
      voice.setPosition(point(100));
      await render(0.1);
      act(voice);
      await render(seconds);
      voice.setPosition(point(1));
      await render(0.06);
      return [await render(0.5)];
    });
    expect(rms(loaded)).toBeGreaterThan(0.05);
    expect(maxDifference(loaded, streamed)).toBeLessThan(1e-5);
  });

  test("they end when a loaded sound does, before the file's length is known and after", async () => {
    const [loaded, streamed] = await bothWays(wav, async ({ mixer, render }, sound) => {
      const ends = [0, 0.5].map((time) => mixer.play(sound, { ...at(100), at: time, offset: 2.01 }).ended);
      const times = Promise.all(ends.map((ended) => ended.then((reason) => reason === "finished" && mixer.time)));
      await render(2);
      return [[Float32Array.from(await times)]];
    });
    expect(loaded[1]).toBeCloseTo(1.5, 1);
    expect(streamed).toEqual(loaded);
  });

  test("leaving and coming back makes no click", async () => {
    const arrange = async ({ mixer }) => {
      const sound = await mixer.load(encodeWav(audioOf(sine(100, 2))), { stream: true });
      const voice = mixer.play(sound, { ...at(1), offset: 0.6 });
      return [100, 1, 100, 1].map((x) => () => voice.setPosition(point(x)));
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });
});

describe.runIf(available("shared", "ffmpeg"))("the public files", () => {
  const manifest = available("shared") ? JSON.parse(readFileSync(sharedPath("formats", "manifest.json"), "utf8")) : [];

  test.each(manifest.map((entry) => [entry.file, entry]))(
    "%s decodes as its manifest says, and streams the same",
    async (file, entry) => {
      const path = sharedPath("formats", file);
      const { buffer, loop } = await decode(path);
      const slack = /approximate/.test(entry.note ?? "") ? 0.004 * entry.frames : 0;
      expect([buffer.sampleRate, buffer.numberOfChannels]).toEqual([entry.sampleRate, entry.channels]);
      expect(Math.abs(buffer.length - entry.frames)).toBeLessThanOrEqual(slack);
      expect(loop).toEqual(entry.loop && { startFrame: entry.loop.start, endFrame: entry.loop.end });
      for (const [channel, samples] of channelsOf(buffer).entries()) {
        expect(Math.abs(rms(samples) - entry.rms[channel])).toBeLessThanOrEqual(0.005 * entry.rms[channel] + 1e-7);
      }

      const { mixer, render } = await testMixer({ sampleRate: entry.sampleRate, channels: entry.channels });
      const sound = await mixer.load(path, { stream: true });
      const voice = mixer.play(sound);
      const streamed = await render((buffer.length + 256) / entry.sampleRate);
      expect([await voice.ended, sound.loop]).toEqual(["finished", loop]);
      for (const [channel, samples] of channelsOf(buffer).entries()) {
        expect(maxDifference(streamed[channel], joined(samples, new Float32Array(256)))).toBe(0);
      }
      await mixer.close();
    },
  );

  test.each([
    "mp3-lame-gapless-loop.mp3",
    "opus-stereo.opus",
    "vorbis-game-effect.ogg",
    "webm-opus-stereo.webm",
    "flac-s16-mono.flac",
    "m4a-aac-edit-list.m4a",
  ])("%s seeks and loops within −60 dB of the loaded sound", async (file) => {
    const [loaded, streamed] = await bothWays(sharedPath("formats", file), async ({ mixer, render }, sound) => {
      mixer.play(sound, { loop: true }).seek(sound.duration - 0.3, { at: 0.1 });
      return [await render(2)];
    });
    expect(maxDifference(loaded, streamed)).toBeLessThan(1e-3);
  });
});

test("unloading a stream that a render is waiting for lets the render go on", async () => {
  const server = await serveFiles({ a: wav }, { gate: async () => !stalls || new Promise(() => sound.unload()) });
  onTestFinished(server.close);
  let stalls = false;
  const { mixer, render } = await testMixer();
  const sound = await mixer.load(`${server.url}a`, { stream: true });
  stalls = true;
  const voice = mixer.play(sound);
  await render(3);
  expect(await voice.ended).toBe("unloaded");
  await mixer.close();
});

test("a seek to the end of time stays within the loop", async () => {
  const [loaded, streamed] = await bothWays(wav, async ({ mixer, render }, sound) => {
    mixer.play(sound, { loop: { end: 1 } }).seek(Number.MAX_VALUE);
    return [await render(0.2)];
  });
  expect(rms(loaded)).toBeGreaterThan(0.1);
  expect(maxDifference(loaded, streamed)).toBeLessThan(1e-6);
});

describe("a stream that can't go on fades out, and ends as failed", () => {
  const tone = encodeWav(audioOf(sine(100, 10)));

  async function expectFailure(source: string, spoil: () => void, code: string) {
    const { mixer, render, warnings } = await testMixer({ channels: 1 });
    const voice = mixer.play(await mixer.load(source, { stream: true }), { loop: true });
    const [before] = await render(1);
    spoil();
    const heard = joined(before, (await render(4))[0]);
    expect([await voice.ended, warnings.map((warning) => warning.code)]).toEqual(["failed", [code]]);
    expect(worstSecondDifference(heard.subarray(4800))).toBeLessThan(0.002);
    await mixer.close();
  }

  test("at a 404", async () => {
    const files = { a: tone };
    const server = await serveFiles(files);
    onTestFinished(server.close);
    await expectFailure(`${server.url}a`, () => delete files.a, "not-found");
  });

  test("when its file is written to", async () => {
    const folder = mkdtempSync(join(tmpdir(), "tutti-stream-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, "a.wav");
    writeFileSync(path, tone);
    await expectFailure(path, () => writeFileSync(path, encodeWav(audioOf(noise(11 * RATE)))), "file-changed");
  });
});

describe.runIf(available("ffmpeg"))("an estimated length does not change what is heard", () => {
  // Dense at first and sparse from then on, with no header that counts the frames.
  const audio = () =>
    encodeWav(
      audioOf(
        joined(
          noise(16 * RATE),
          sine(100, 24).map((x, i) => (x * i) / (24 * RATE)),
        ),
      ),
    );
  const encode = (...args: string[]) =>
    ffmpeg(["-i", "-", "-q:a", 0, "-compression_level", 9, "-write_xing", 0, ...args, "-f", "mp3", "-"], audio());
  const files = {};

  test.each([
    ["from an offset beyond it", "", { loop: true, offset: 35 }],
    ["from an offset several rounds on", "", { loop: true, offset: 155 }],
    ["in a sprite beyond it", "", { region: "late" }],
    ["in a loop whose tags leave its end open", "LOOPSTART=1.0", { loop: true, offset: 39.5 }],
    ["in a loop whose tags lie beyond it", "LOOPSTART=36.0 LOOPEND=38.0", { loop: true, offset: 37.5 }],
  ])("%s", async (_, comment, options) => {
    files[comment] ??= encode("-metadata", `comment=${comment}`);
    const heard = [];
    for (const stream of [false, true]) {
      const { mixer, render } = await testMixer({ channels: 1 });
      const sound = await mixer.load(files[comment], { stream, sprites: { late: { start: 35, end: 36 } } });
      if (stream && !comment) expect(sound.duration).toBeLessThan(34);
      mixer.play(sound, options);
      heard.push((await render(1.5))[0]);
      await mixer.close();
    }
    expect(rms(heard[0])).toBeGreaterThan(0.02);
    expect(maxDifference(heard[0], heard[1])).toBeLessThan(1e-3);
  });
});
