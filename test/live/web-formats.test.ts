import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { encodeWav } from "tutti-audio";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, PROJECT, serve, serveTutti } from "../support/browser.ts";
import { BROWSERS, drive } from "../support/drivers.ts";
import { audioOf } from "../support/mixing.ts";
import { available, sharedPath, sized } from "../support/requirements.ts";
import { noise } from "../support/signals.ts";

const runs = available("chromium", "shared");
const manifest = runs ? JSON.parse(readFileSync(sharedPath("formats/manifest.json"), "utf8")) : [];
// Node's tests give every file to the same parsers. The short form has one of each codec, and all AAC, which WebCodecs decodes.
const chosen = sized(/aac|webm|mka|vorbis-game|opus-stereo|mp3-lame|flac-s16|flac-in|smpl-loop|aiff-s24/, /./);

/** In the page: a file's figures, and how far its stream strays from the loaded sound over the last seconds. */
async function measure(url) {
  const { buffer, loop } = await tutti.decode(url);
  const { sampleRate, numberOfChannels: channels, length: frames, duration } = buffer;
  const rms = channelsOf(buffer).map((samples) => Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / frames));
  const heard = [];
  for (const stream of [false, true]) {
    const mixer = await tutti.createOfflineMixer({ sampleRate, limiter: false });
    const sound = await mixer.load(stream ? url : buffer, { stream });
    mixer.play(sound, { offset: Math.max(0, Math.floor(duration - 3)) });
    heard.push((await mixer.render(Math.min(4, duration + 0.1))).getChannelData(0));
    await mixer.close();
  }
  const stray = heard[0].reduce((most, x, i) => Math.max(most, Math.abs(x - heard[1][i])), 0);
  return { sampleRate, channels, frames, loop, rms, stray, sounds: heard[1].some((x) => x !== 0) };
}

function expectManifest(seen, entry, { frameSlack, levelSlack }) {
  const loop = entry.loop && { startFrame: entry.loop.start, endFrame: entry.loop.end };
  expect(seen).toMatchObject({
    sampleRate: entry.sampleRate,
    channels: entry.channels,
    sounds: entry.rms[0] > 0,
  });
  expect(seen.loop).toEqual(loop);
  expect(Math.abs(seen.frames - entry.frames)).toBeLessThanOrEqual(frameSlack);
  for (const [channel, level] of entry.rms.entries()) {
    expect(Math.abs(seen.rms[channel] - level)).toBeLessThanOrEqual(level * levelSlack + 1e-8);
  }
  expect(seen.stray).toBeLessThan(0.001);
}

for (const kind of sized(BROWSERS.slice(0, 1), BROWSERS)) {
  describe.runIf(runs && available(...kind.programs))(`files in ${kind.name}`, () => {
    const isWebKit = kind.name === "WebKit";
    let [browser, server] = [null, null];
    beforeAll(async () => {
      server = await serveTutti({ folders: { "/sounds/": sharedPath("formats") } });
      browser = await drive(kind, process.env);
      await browser.open(server.url);
    });
    afterAll(() => Promise.all([browser?.close(), server.close()]));

    const decodable = manifest.filter(({ file }) => chosen.test(file) && (isWebKit || !file.includes("alac")));
    test.each(decodable)("$file loads, and streams by range requests", async (entry) => {
      const url = `/sounds/${entry.file}`;
      const seen = await browser.evaluate(measure, url);
      expectManifest(seen, entry, { frameSlack: /approximate/.test(entry.note) ? 128 : 0, levelSlack: 0.001 });
      expect(server.requests.filter(({ path, ranged }) => path === url && !ranged)).toHaveLength(1);
    });
  });
}

describe.runIf(runs)("refusals and fallbacks in Chromium", () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  function site(headers) {
    const opened = {};
    beforeAll(async () => {
      opened.server = await serveTutti({ headers, folders: { "/sounds/": sharedPath("formats") } });
      opened.page = await openPage(browser, opened.server.url);
    });
    afterAll(() => opened.server.close());
    return opened;
  }

  test("a file that is stored gzipped streams from another origin, which hides its encoding", async () => {
    const wav = encodeWav(audioOf(noise(100_000)));
    const headers = { "content-encoding": "gzip", "access-control-allow-origin": "*" };
    const [home, store] = await Promise.all([serveTutti(), serve({ files: { "/a.wav": gzipSync(wav) }, headers })]);
    onTestFinished(() => Promise.all([home.close(), store.close()]));
    const page = await openPage(browser, home.url);
    const stream = async (url) => (await (await tutti.createOfflineMixer()).load(url, { stream: true })).frames;
    expect(await page.evaluate(stream, new URL("/a.wav", store.url).href)).toBe(100_000);
  });

  describe("with Tutti's decoders", () => {
    const opened = site({});

    test.each([
      ["mp4-alac.mp4", "unsupported-format", /mp4-alac\.mp4: this browser cannot decode ALAC.*Opus, Vorbis/],
      ["manifest.json", "unsupported-format", /manifest\.json: the file is JSON/],
      ["gone.ogg", "not-found", /gone\.ogg: the server answered 404/],
    ])("%s is refused with the cause", async (file, code, message) => {
      for (const stream of [false, true]) {
        const failure = await opened.page.evaluate(
          async ([url, stream]) => failureOf((await tutti.createOfflineMixer()).load(url, { stream })),
          [`/sounds/${file}`, stream],
        );
        expect(failure).toEqual({ name: "TuttiError", code, message: expect.stringMatching(message) });
      }
    });
  });

  test("a browser with no WebCodecs decodes AAC whole", async () => {
    const thread = readFileSync(join(PROJECT, "dist/browser/decode.thread.js"), "utf8");
    const files = { "/tutti/decode.thread.js": `delete globalThis.AudioDecoder;${thread}` };
    const server = await serveTutti({ files, folders: { "/sounds/": sharedPath("formats") } });
    const entry = manifest.find(({ file }) => file === "aac-adts.aac");
    const page = await openPage(browser, server.url);
    const seen = await page.evaluate(measure, `/sounds/${entry.file}`).finally(server.close);
    expectManifest(seen, entry, { frameSlack: 128, levelSlack: 0.005 });
  });

  describe("under default-src 'self'", () => {
    const opened = site({ "content-security-policy": "default-src 'self'" });
    const files = /vorbis-game|opus-stereo|mp3-lame|m4a-aac-edit|flac-s16|wav-ima|smpl-loop/;

    test.each(manifest.filter(({ file }) => files.test(file)))("$file loads", async (entry) => {
      const seen = await opened.page.evaluate(measure, `/sounds/${entry.file}`);
      // The browser's own decoders may lose a short block at the end.
      expectManifest(seen, entry, { frameSlack: 128, levelSlack: 0.005 });
    });

    test("a live mixer plays on the plain twins, and Tutti's decoders are never fetched", async () => {
      const seen = await opened.page.evaluate(async () => {
        const mixer = await start();
        mixer.play(await mixer.load("/sounds/opus-stereo.opus", { stream: true }), { loop: true, pitch: 1.1 });
        await new Promise((resolve) => mixer.master.onEnvelope((levels) => levels[0] > 0.01 && resolve()));
        return { simd: mixer.stats.simd, ...mixer.heard };
      });
      expect(seen).toEqual({ simd: false, warning: [], error: [], state: [] });
      expect(opened.server.requests.filter(({ path }) => /(vorbis|opus|mp3)\.thread/.test(path))).toEqual([]);
    });
  });
});
