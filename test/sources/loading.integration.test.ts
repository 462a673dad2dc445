import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { addCodec, decode, encodeWav, TuttiError } from "tutti-audio";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { serveFiles } from "../support/file-server.ts";
import { audioOf, joined, ownMemory, testMixer } from "../support/mixing.ts";
import { decibels, fitTone, noise, peak, RATE, sine } from "../support/signals.ts";

const folder = mkdtempSync(join(tmpdir(), "tutti-loading-"));
afterAll(() => rmSync(folder, { recursive: true }));

const samples = noise(4800);
const wav = encodeWav(audioOf(samples));
const text = (string) => new TextEncoder().encode(string);

function save(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

async function serve(files, options) {
  const server = await serveFiles(files, options);
  onTestFinished(server.close);
  return server.url;
}

async function failureOf(promise) {
  const error = await promise.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(TuttiError);
  return `${error.code}: ${error.message}`;
}

describe.each([false, true])("with stream: %s", (stream) => {
  async function expectToPlay(source) {
    const { mixer, render } = await testMixer({ channels: 1 });
    mixer.play(await mixer.load(source, { stream }));
    expect((await render(0.1))[0]).toEqual(samples);
    await mixer.close();
  }

  test("a file loads from every kind of source", async () => {
    const path = save("plain.mp3", wav);
    const within = joined(new Float32Array(3), new Float32Array(wav.length));
    const view = new Uint8Array(within.buffer, 5, wav.length);
    view.set(wav);
    const dataUrl = `data:audio/wav;base64,${Buffer.from(wav).toString("base64")}`;
    const sources = [
      path,
      pathToFileURL(path),
      pathToFileURL(path).href,
      new Blob([wav]),
      wav,
      wav.slice().buffer,
      view,
    ];
    const urls = [`${await serve({ a: wav })}a`, `${await serve({ a: wav }, { ranges: false })}a`];
    for (const source of [...sources, ...urls, dataUrl, URL.createObjectURL(new Blob([wav]))])
      await expectToPlay(source);
    expect(wav.length).toBeGreaterThan(0);
  });

  test.each(["a b.wav", "take #2.wav", "100%.wav", "50%25 off.wav", "été ♪.wav"])(
    "a file named %s loads",
    async (name) => {
      const url = await serve({ [name]: wav });
      for (const source of [
        save(name, wav),
        pathToFileURL(join(folder, name)),
        url + name,
        url + encodeURIComponent(name),
      ]) {
        await expectToPlay(source);
      }
    },
  );

  test("failures name the file and the cause", async () => {
    const { mixer } = await testMixer();
    const fail = (source) => failureOf(mixer.load(source, { stream }));
    const url = await serve({ "page.ogg": text("<!DOCTYPE html><html>") });
    expect(await fail(save("empty.wav", ""))).toMatch(/^empty-file: .*empty\.wav: /);
    expect(await fail(join(folder, "gone.wav"))).toMatch(/^not-found: .*gone\.wav: there is no such file/);
    expect(await fail(folder)).toMatch(/^read-failed: .*folder/);
    expect(await fail(save("lfs.ogg", "version https://git-lfs.github.com/spec/v1\n"))).toMatch(/lfs\.ogg: .*Git LFS/);
    expect(await fail(`${url}page.ogg`)).toMatch(/^unsupported-format: .*page\.ogg: .*HTML/);
    expect(await fail(`${url}gone #1.ogg`)).toMatch(/^not-found: .*gone #1\.ogg: the server answered 404 Not Found$/);
    expect(await fail(encodeWav(audioOf(Array(9).fill(samples))))).toMatch(/^limit-exceeded: .*9 channels/);
  });

  test("of alternatives the first that loads is used, and if none does all are named", async () => {
    const [junk, good] = [save("junk.opus", noise(500)), save("good.wav", wav)];
    await expectToPlay(["missing.ogg", junk, good, junk]);
    const { mixer } = await testMixer();
    expect(await failureOf(mixer.load(["missing.ogg", junk], { stream }))).toMatch(/missing\.ogg.*junk\.opus/);
  });

  test("a cut file plays what it has, with a warning", async () => {
    const { mixer, render, warnings } = await testMixer({ channels: 1 });
    mixer.play(await mixer.load(save("cut.wav", wav.subarray(0, wav.length - 4 * 800)), { stream }));
    expect((await render(0.1))[0]).toEqual(joined(samples.subarray(0, 4000), new Float32Array(800)));
    expect(warnings).toEqual([{ code: "damaged-file", message: expect.stringContaining("cut.wav") }]);
  });

  test("loading can be aborted, before and while it runs", async () => {
    const { mixer } = await testMixer();
    const controller = new AbortController();
    const url = await serve({ a: wav }, { gate: () => new Promise(() => controller.abort()) });
    expect(await failureOf(mixer.load(wav, { stream, signal: AbortSignal.abort() }))).toMatch(/^aborted/);
    expect(await failureOf(mixer.load(`${url}a`, { stream, signal: controller.signal }))).toMatch(/^aborted/);
    expect(mixer.stats.memory).toBe(0);
  });

  test("sprites play by name", async () => {
    const { mixer, render } = await testMixer({ channels: 1 });
    const sprites = { jump: { start: 0.01, end: 0.02 }, coin: { startFrame: 4000 } };
    const sound = await mixer.load(wav, { stream, sprites });
    mixer.play(sound, { region: "jump" });
    mixer.play(sound, { region: "coin", at: 0.01 });
    expect((await render(0.03))[0]).toEqual(
      joined(samples.subarray(480, 960), samples.subarray(4000), new Float32Array(160)),
    );
    expect(() => mixer.play(sound, { region: "jmup" })).toThrow(/region must be one of "jump", "coin"/);
  });

  test("mono folds the channels", async () => {
    const { mixer, render } = await testMixer({ channels: 1 });
    const stereo = [noise(RATE), noise(RATE, { seed: 2 })];
    const sound = await mixer.load(encodeWav(audioOf(stereo)), { stream, mono: true });
    mixer.play(sound);
    expect([sound.channels, (await render(1))[0]]).toEqual([1, stereo[0].map((x, i) => 0.5 * x + 0.5 * stereo[1][i])]);
  });

  test("unloading fades its voices and frees the memory", async () => {
    const { mixer, render } = await testMixer();
    const own = await ownMemory(mixer);
    const sound = await mixer.load(wav, { stream });
    const voices = [mixer.play(sound, { loop: true }), mixer.play(sound, { at: 10 })];
    await render(0.05);
    expect(mixer.stats.memory - own).toBeGreaterThanOrEqual(4 * 4800);
    sound.unload();
    voices.push(mixer.play(sound));
    expect(peak((await render(0.05))[0].subarray(700))).toBe(0);
    expect(await Promise.all(voices.map((voice) => voice.ended))).toEqual(["unloaded", "unloaded", "unloaded"]);
    expect(mixer.stats.memory).toBe(own);
  });

  test("a user's codec decodes its own format", async () => {
    await addCodec(new URL("../fixtures/toy-codec.mjs", import.meta.url));
    const { mixer, render } = await testMixer({ channels: 1, sampleRate: 8000 });
    const bytes = Int8Array.from({ length: 8000 }, (_, i) => i);
    mixer.play(await mixer.load(new Blob(["TOY!", bytes]), { stream }));
    expect((await render(1))[0]).toEqual(Float32Array.from(bytes, (byte) => byte / 128));
  });
});

test("progress rises to 1", async () => {
  const { mixer } = await testMixer();
  const shares = [];
  await mixer.load(`${await serve({ a: encodeWav(audioOf(noise(1e6))) })}a`, {
    onProgress: (share) => shares.push(share),
  });
  expect(shares.length).toBeGreaterThan(5);
  expect(shares).toEqual([...new Set(shares)].sort((a, b) => a - b));
  expect(shares.at(-1)).toBe(1);
});

test("what decode gives loads whole, loop and all", async () => {
  const { mixer, render } = await testMixer({ channels: 1 });
  const { buffer, loop } = await decode(wav);
  expect([buffer.getChannelData(0), buffer.sampleRate, loop]).toEqual([samples, RATE, undefined]);
  mixer.play(await mixer.load({ buffer, loop: { startFrame: 100, endFrame: 200 } }), { loop: true });
  expect((await render(0.01))[0].subarray(200, 300)).toEqual(samples.subarray(100, 200));
});

test("a small device can have every sound downsampled and folded as it loads", async () => {
  const { mixer, render } = await testMixer({ channels: 1, loadDefaults: { maxSampleRate: 16000, mono: true } });
  const tones = sine(1000, 1, { phase: 1 }).map((x, i) => x + 0.4 * Math.sin(2 * i));
  const whole = await mixer.load(encodeWav(audioOf([tones, tones])));
  expect([whole.sampleRate, whole.channels, whole.frames, mixer.stats.memory]).toEqual([16000, 1, 16000, 64000]);
  mixer.play(whole);
  const { amplitude, residual } = fitTone((await render(0.9))[0].subarray(500), 1000);
  expect(amplitude).toBeCloseTo(0.5, 3);
  expect(decibels(residual)).toBeLessThan(-80);
  const looped = await mixer.load({ buffer: audioOf(tones), loop: { startFrame: 300, endFrame: 9300 } });
  expect(looped.loop).toEqual({ startFrame: 100, endFrame: 3100 });
  expect((await mixer.load(wav, { maxSampleRate: 96000 })).sampleRate).toBe(RATE);
});

describe("a memory budget", () => {
  const sounds = [1, 2, 3, 4].map((seed) => noise(4800, { seed }));
  const budget = { channels: 1, memoryBudget: 2.5 * 4 * 4800 };

  test("drops the sounds that have been idle longest, which play again as before", async () => {
    const { mixer, render } = await testMixer(budget);
    const own = await ownMemory(mixer);
    const loaded = [];
    for (const [i, sound] of sounds.entries()) {
      const bytes = encodeWav(audioOf(sound));
      loaded.push(await mixer.load(i % 2 ? bytes : save(`budget${i}.wav`, bytes)));
    }
    for (const i of [0, 1, 2, 3, 1, 0]) {
      mixer.play(loaded[i]);
      expect((await render(0.16))[0].subarray(0, 4800)).toEqual(sounds[i]);
      expect(mixer.stats.memory - own).toBe(2 * 4 * 4800);
    }
  });

  test("never drops one that plays, and says so when a file has gone", async () => {
    const { mixer, render, warnings } = await testMixer(budget);
    const paths = sounds.map((sound, i) => save(`kept${i}.wav`, encodeWav(audioOf(sound))));
    mixer.play(await mixer.load(paths[0]), { loop: true });
    const [dropped] = [await mixer.load(paths[1]), await mixer.load(paths[2]), await mixer.load(paths[3])];
    rmSync(paths[1]);
    const voice = mixer.play(dropped);
    expect((await render(0.1))[0]).toEqual(sounds[0]);
    expect([await voice.ended, warnings[0].message]).toEqual([
      "unloaded",
      expect.stringMatching(/kept1\.wav could not be reloaded/),
    ]);
  });

  test("ends the voice of a dropped sound for which there is no room any more", async () => {
    const { mixer, render, warnings } = await testMixer(budget);
    const long = encodeWav(audioOf(new Float32Array(2 ** 22)));
    const dropped = await mixer.load(long, { name: "long" });
    await mixer.load(encodeWav(audioOf(sounds[0])));
    await mixer.load(encodeWav(audioOf(new Float32Array(2 ** 22).fill(0.5))), { keep: true });
    const grow = vi.spyOn(WebAssembly.Memory.prototype, "grow").mockImplementation(() => {
      throw new RangeError("Out of memory");
    });
    onTestFinished(() => grow.mockRestore());
    const voice = mixer.play(dropped);
    await render(0.1);
    expect(voice.state).toBe("ended");
    expect([await voice.ended, warnings[0].message]).toEqual([
      "unloaded",
      expect.stringMatching(/long could not be reloaded/),
    ]);
  });
});

test.runIf(process.platform === "linux")(
  "no file stays open after loading, or after a stream is unloaded",
  async () => {
    const { mixer } = await testMixer();
    const path = save("descriptors.wav", wav);
    const open = () => readdirSync("/proc/self/fd").length;
    const cycle = async () => {
      await mixer.load(path);
      (await mixer.load(path, { stream: true })).unload();
      await mixer.load(save("bad.wav", "RIFFjunk"), { stream: true }).catch(() => {});
    };
    await cycle();
    const before = open();
    for (let i = 0; i < 30; i++) await cycle();
    expect(open()).toBeLessThan(before + 5);
  },
);

test("a buffer whose samples have been transferred away is refused, and the mixer plays on", async () => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const samples = new Float32Array(100);
  const buffer = audioOf(samples);
  structuredClone(samples, { transfer: [samples.buffer] });
  await expect(mixer.load(buffer)).rejects.toMatchObject({ code: "damaged-file" });
  mixer.play(await load(Float32Array.of(1)));
  expect((await render(0.01))[0][0]).toBe(1);
});
