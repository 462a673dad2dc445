import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createOfflineMixer, decode } from "tutti-audio";
import { expect, onTestFinished, test } from "vitest";
import { failureOf } from "../banks/support.ts";
import { markedWav } from "../music/support.ts";
import { noise, rms, worstSecondDifference } from "../support/signals.ts";
import { buildSite, turns, wav } from "./support.ts";

const errorOf = (a, b) => rms(a.map((x, i) => x - b[i]));
const seamOf = (y, start = 0, end = y.length) =>
  Math.max(Math.abs(y[end - 2] - 2 * y[end - 1] + y[start]), Math.abs(y[end - 1] - 2 * y[start] + y[start + 1]));
/** A note that dies away. */
const pluck = (cycles: number, frames = 4800) => turns(cycles, frames).map((x, i) => x * (1 - i / frames) ** 2);

async function load(path: string, options = {}) {
  const mixer = await createOfflineMixer({ channels: 1, limiter: false });
  onTestFinished(() => mixer.close());
  return { mixer, bank: await mixer.loadBank(path, options) };
}

test("small sounds share a pack, others have files of their own, and a mixer loads the result", async () => {
  const { build, path } = buildSite({
    "a.wav": wav(pluck(40, 4411), 44100),
    "b.wav": wav(pluck(90)),
    "c.wav": wav(pluck(60)),
    "d.wav": wav(pluck(70)),
    "lines/en/hi.wav": wav(pluck(20, 1000)),
    "lines/pt-BR/hi.wav": wav(pluck(20, 2000)),
    "bank.json": {
      $schema: "../bank.schema.json",
      fallbackLocale: "en",
      sounds: {
        a: ["gone.ogg", "a.wav"],
        b: { file: "b.wav", keep: true },
        twin: "b.wav",
        "../late": { file: "c.wav", lazy: true },
        long: { file: "d.wav", stream: true },
        hi: "lines\\{locale}\\hi.wav",
      },
      cues: { a: { sounds: ["a", "b"] } },
    },
  });
  const progress = [];
  const { json, files, bytesOf } = await build({ onProgress: (...counts) => progress.push(counts) });
  const { a, b, twin, long, hi, "../late": late } = json.sounds;
  expect(progress).toEqual([0, 1, 2, 3, 4, 5, 6].map((done) => [done, 6]));
  expect(a).toEqual({ file: expect.stringMatching(/^pack-[\da-f]{10}\.bin$/), bytes: [0, b.bytes[0]] });
  expect(b).toEqual({ ...twin, file: a.file, keep: true });
  expect(late.bytes).toEqual([0, statSync(path(`out/${late.file}`)).size]);
  expect(long).toEqual({ file: expect.stringMatching(/^long-[\da-f]{10}\.opus$/), stream: true });
  expect(hi).toEqual({ file: expect.stringMatching(/^hi-[\da-f]{10}\.\{locale\}\.opus$/) });
  expect(bytesOf("b").toString("latin1", 0, 36)).toMatch(/^OggS.*OpusHead$/s);
  expect(json.$schema).toBeUndefined();
  expect(readdirSync(path("out")).sort()).toEqual([".tutti-build.json", ...files].sort());
  expect(files).toHaveLength(6);

  const { mixer, bank } = await load(path("out/bank.json"), { locale: "pt-BR" });
  expect(["a", "b", "long", "hi"].map((name) => mixer.sound(name).frames)).toEqual([4801, 4800, 4800, 2000]);
  await bank.setLocale("fr");
  expect(mixer.sound("hi").frames).toBe(1000);
  mixer.play("b");
  expect(errorOf((await mixer.render(0.1)).getChannelData(0), pluck(90))).toBeLessThan(0.005);
});

test.each([
  [48000, 24011, 0, 1],
  [44100, 22051, 0, 2],
  [44100, 22051, 1, 1],
  [8000, 4001, 2, 2],
  [96000, 48001, 3, 1],
])("a loop at %i Hz of %i frames keeps its length and its seam", async (rate, frames, phase, width) => {
  const hum = turns(50, frames, 0.5, phase).map((x) => x + 0.05);
  const { build } = buildSite({
    "hum.wav": wav(Array(width).fill(hum), rate),
    "bank.json": { sounds: { hum: "hum.wav" } },
  });
  const { channels, loop } = await (await build()).sound("hum");
  expect([channels.length, channels[0].length, loop]).toEqual([width, Math.round((frames * 48000) / rate), undefined]);
  for (const samples of channels) expect(seamOf(samples)).toBeLessThan(0.002);
});

test("a file's own loop, sprites and spans in frames move to 48 kHz, and their seams stay smooth", async () => {
  const [lap, quiet] = [turns(25, 11027, 0.5, 1), new Float32Array(5000)];
  const sheet = Float32Array.of(...quiet, ...lap, ...quiet);
  const span = { startFrame: 5000, endFrame: 16027 };
  const { build } = buildSite({
    "own.wav": wav(sheet, 44100, [5000, 16027]),
    "sheet.wav": wav(sheet, 44100),
    "bank.json": {
      sounds: {
        own: "own.wav",
        sheet: { file: "sheet.wav", sprites: { lap: span, timed: { start: 0.1 } } },
        small: { file: "sheet.wav", maxSampleRate: 22050, sprites: { lap: span } },
      },
      cues: {
        inner: { sounds: [{ sound: "sheet", region: { startFrame: 441 } }] },
        outer: { sounds: ["inner"], defaults: { loop: span } },
        small: { sounds: [{ sound: "small", region: { startFrame: 441 } }] },
      },
    },
  });
  const { json, sound } = await build();
  const moved = { startFrame: 5442, endFrame: 17444 };
  expect((await sound("own")).loop).toEqual(moved);
  expect(json.sounds.sheet.sprites).toEqual({ lap: moved, timed: { start: 0.1 } });
  expect(json.sounds.small.sprites.lap).toEqual(moved);
  expect(json.cues.outer.defaults.loop).toEqual(moved);
  expect(json.cues.inner.sounds[0].region).toEqual({ startFrame: 480 });
  expect(json.cues.small.sounds[0].region).toEqual({ startFrame: 441 });
  for (const name of ["own", "sheet"]) expect(seamOf((await sound(name)).channels[0], 5442, 17444)).toBeLessThan(0.002);
});

test("a span in frames that can't be moved is refused, and another bank's sound is followed if that is given", async () => {
  const cues = { both: { sounds: ["a", "b"], defaults: { region: { startFrame: 441 } } } };
  const { build, write, path } = buildSite({
    "a.wav": wav(pluck(9), 44100),
    "b.wav": wav(pluck(9)),
    "other.json": { sounds: { a: "a.wav", b: "a.wav" } },
    "bank.json": { sounds: { a: "a.wav", b: "b.wav" }, cues },
  });
  await expect(build()).rejects.toThrow(
    /cues.both.defaults.region counts the frames of sounds of different sample rates/,
  );
  write({ "bank.json": { cues } });
  await expect(build()).rejects.toThrow(/a sound of another bank.*in seconds/);
  expect((await build({ others: [path("other.json")] })).json.cues.both.defaults.region).toEqual({ startFrame: 480 });
});

test("the attack of a sound that dies away leaves no echo at its end", async () => {
  const shot = noise(9000).map((x, i) => x * Math.exp(-i / 500));
  const { build } = buildSite({ "shot.wav": wav(shot), "bank.json": { sounds: { shot: "shot.wav" } } });
  expect(worstSecondDifference((await (await build()).sound("shot")).channels[0].subarray(-200))).toBeLessThan(1e-5);
});

test.each([3, 4, 5, 6, 7, 8])("each of %i channels stays in its place", async (count) => {
  const given = Array.from({ length: count }, (_, channel) => pluck(channel === 3 ? 6 : 20 + 13 * channel));
  const { build } = buildSite({ "all.wav": wav(given), "bank.json": { sounds: { all: "all.wav" } } });
  const { channels } = await (await build()).sound("all");
  expect(channels).toHaveLength(count);
  for (const [channel, samples] of channels.entries()) expect(errorOf(samples, given[channel])).toBeLessThan(0.03);
});

test("normalising sets the loudness, as far as peaks allow, and spares what an effect names", async () => {
  const room = wav(pluck(50), 44100);
  const { build } = buildSite({
    "soft.wav": wav(turns(997, 48000, 0.01)),
    "tick.wav": wav(pluck(5, 240).map((x) => x / 10)),
    "nothing.wav": wav(new Float32Array(480)),
    "room.wav": room,
    "bank.json": {
      sounds: { hall: "soft.wav", tick: "tick.wav", nothing: "nothing.wav", room: "room.wav", table: "room.wav" },
      submixes: {
        wet: {
          effects: [
            { type: "convolution", response: "room" },
            { type: "reverb", preset: "hall" },
          ],
        },
        odd: { parent: "of another bank", effects: [{ type: "a game's own", shape: "table" }] },
      },
    },
  });
  const { sound, bytesOf } = await build({ normalize: -20 });
  // At 997 Hz, the loudness of one channel is its mean square in decibels.
  expect(20 * Math.log10(rms((await sound("hall")).channels[0]))).toBeCloseTo(-20, 0);
  const peak = Math.max(...(await sound("tick")).channels[0].map(Math.abs));
  expect(peak).toBeGreaterThan(0.8);
  expect(peak).toBeLessThan(1);
  expect(rms((await sound("nothing")).channels[0])).toBeLessThan(1e-6);
  expect([bytesOf("room").equals(room), bytesOf("table").equals(room)]).toEqual([true, true]);
});

test("a second build encodes only what has changed, and deletes only what the first wrote", async () => {
  const sounds = { a: { file: "a.wav", lazy: true }, b: { file: "b.wav", lazy: true } };
  const { build, write, path } = buildSite({
    "a.wav": wav(pluck(10)),
    "b.wav": wav(pluck(20)),
    "out/pack-0123456789.bin": "somebody's",
    "out/input.wav": wav(pluck(30)),
    "bank.json": { sounds: { ...sounds, c: "out/input.wav" } },
    "second.json": { sounds },
  });
  const dates = (folder: string) =>
    readdirSync(path(folder), { recursive: true }).map((name) => `${name} ${statSync(path(`${folder}/${name}`)).ino}`);
  const first = await build();
  const [cached, written] = [dates("cache"), dates("out")];
  expect((await build()).files).toEqual(first.files);
  expect([dates("cache"), dates("out")]).toEqual([cached, written]);

  write({ "a.wav": wav(pluck(11)) });
  const { json } = await build();
  expect(dates("cache").filter((entry) => !cached.includes(entry))).toHaveLength(1);
  expect(dates("cache")).toHaveLength(cached.length);
  expect(json.sounds.b).toEqual(first.json.sounds.b);
  expect(existsSync(path(`out/${first.json.sounds.a.file}`))).toBe(false);

  const second = await build({ bank: path("second.json") });
  write({ "bank.json": {} });
  await build();
  expect(readdirSync(path("out")).sort()).toEqual(
    [".tutti-build.json", "bank.json", "input.wav", "pack-0123456789.bin", ...second.files].sort(),
  );
});

test("it overwrites neither its bank, nor another's, nor a file that no build wrote", async () => {
  const { build, path } = buildSite({
    "bank.json": {},
    "level/bank.json": {},
    "mine/bank.json": "mine",
    "a.d.ts": "mine",
  });
  await expect(build({ outDir: path("") })).rejects.toThrow(/it is the bank itself/);
  await expect(build({ outDir: path("mine") })).rejects.toThrow(/no build wrote it/);
  await expect(build({ declarations: path("a.d.ts") })).rejects.toThrow(/no build wrote it/);
  await build();
  await expect(build({ bank: path("level/bank.json") })).rejects.toThrow(/it was built from .*bank.json/);
  expect(["mine/bank.json", "a.d.ts"].map((name) => readFileSync(path(name), "utf8"))).toEqual(["mine", "mine"]);
});

test("a build that fails or is aborted names every bad sound, and leaves the last one whole", async () => {
  const { build, write, path } = buildSite({
    "a.wav": wav(pluck(10)),
    "b.wav": wav(pluck(20)),
    "bank.json": { sounds: { a: "a.wav", b: "b.wav" } },
  });
  const { files } = await build();
  const stopper = new AbortController();
  const aborted = await failureOf(build({ bitrate: 32000, signal: stopper.signal, onProgress: () => stopper.abort() }));
  expect(aborted.code).toBe("aborted");
  write({ "a.wav": "not audio" });
  rmSync(path("b.wav"));
  const { code, mistakes } = await failureOf(build());
  expect([code, ...mistakes.map(({ path }) => path)]).toEqual(["bad-bank", "sounds.a.file", "sounds.b.file"]);
  expect(readdirSync(path("out")).sort()).toEqual([".tutti-build.json", ...files].sort());
});

test("a built bank builds again with no loss, and a URL stays as it is", async () => {
  const far = { file: "http://127.0.0.1:9/far.ogg", stream: true };
  const { build, path } = buildSite({
    "a.wav": wav(pluck(10)),
    "b.wav": wav(pluck(20, 999)),
    "bank.json": { sounds: { a: "a.wav", b: "b.wav", far } },
  });
  const { json, files, bytesOf } = await build();
  expect(json.sounds.far).toEqual(far);
  expect((await decode(bytesOf("b"))).buffer.length).toBe(999);
  expect((await build({ bank: path("out/bank.json"), outDir: path("again") })).files).toEqual(files);
});

test("markers outlast a build, and stems keep their loudness when the rest is normalised", async () => {
  const cues = [
    [441, "Größe"],
    [1000, "part", 2001],
  ];
  const { build, path } = buildSite({
    "a.wav": markedWav(pluck(40, 44100), 44100, cues),
    "bank.json": {
      sounds: { stem: "a.wav", other: "a.wav" },
      music: { theme: { segments: { a: { bars: 1, stems: ["stem"] } } } },
    },
  });
  const { bytesOf, sound } = await build({ normalize: -40 });
  const framesOf = ({ markers }) =>
    markers.map(({ name, start, end }) => [name, Math.round(start * 48000), end && Math.round(end * 48000)]);
  expect(framesOf(await decode(bytesOf("stem")))).toEqual(framesOf(await decode(path("a.wav"))));
  const levelOf = async (name) => rms((await sound(name)).channels[0]) / rms(pluck(40, 44100));
  expect(await levelOf("stem")).toBeCloseTo(1, 1);
  expect(await levelOf("other")).toBeLessThan(0.5);
});
