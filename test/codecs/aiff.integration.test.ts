import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { available } from "../support/requirements.ts";
import { be, bytesOf, chunk, le, rampSamples } from "./chunk-files.ts";
import {
  decodeBytes,
  expectExactSeeks,
  expectSameAudio,
  expectSurvivesDamage,
  ffmpeg,
  ffmpegDecode,
  run,
  scratchFolder,
  testWav,
} from "./support.ts";

const scratch = scratchFolder();
const { integers, floats } = rampSamples(300, 2);
const samples = be(2, ...integers);

const part = (id: string, body, options = {}) => chunk(id, body, { order: be, ...options });
const form = (kind: string, ...chunks) => part("FORM", bytesOf(kind, ...chunks));
function comm({ channels = 2, frames = 300, bits = 16, rate = 44100, type = "" } = {}) {
  const exponent = Math.floor(Math.log2(rate));
  const extended = [...be(2, 16383 + exponent), ...be(8, rate * 2 ** (63 - exponent))];
  return part("COMM", bytesOf(be(2, channels), be(4, frames), be(2, bits), extended, type && `${type}\0\0`));
}
const ssnd = (body = samples, { offset = 0, blockSize = 0, ...options } = {}) =>
  part("SSND", bytesOf(be(4, offset, blockSize), new Array(offset).fill(9), body), options);
const mark = part(
  "MARK",
  bytesOf(be(2, 3, 7), be(4, 20), "\x02in\0", be(2, 8), be(4, 120), "\x03out", be(2, 9), be(4, 999), "\0\0"),
);
const inst = (sustain: number[], release = [0, 0, 0]) => part("INST", be(2, 0, 0, 0, 0, ...sustain, ...release));

describe.skipIf(!available("ffmpeg", "sox"))("AIFF files that other tools write", () => {
  test.each([
    ["pcm_s8", 1],
    ["pcm_u8", 2],
    ["pcm_s16be", 6],
    ["pcm_s16le", 2],
    ["pcm_s24be", 1],
    ["pcm_s32be", 2],
    ["pcm_f32be", 2],
    ["pcm_f64be", 2],
    ["pcm_alaw", 2],
    ["pcm_mulaw", 1],
    ["adpcm_ima_qt", 1],
    ["adpcm_ima_qt", 2],
  ])("%s with %i channels gives ffmpeg's samples, and seeks to them", async (codec, channels) => {
    const path = scratch("out.aiff");
    ffmpeg(["-i", "-", "-c:a", codec, path], testWav(channels, 150_001));
    const decoded = await decodeBytes(readFileSync(path));
    expectSameAudio(decoded.channels, ffmpegDecode(path, channels));
    expect(decoded).toMatchObject({ sampleRate: 48000, statedFrames: decoded.frames, warnings: [] });
    await expectExactSeeks(readFileSync(path));
  });

  test("files written to a pipe have all their frames and no warning", async () => {
    const raw = Buffer.from(le(2, ...integers));
    const fromSox = run("sh", ["-c", "sox -t s16 -r 44100 -c 2 - -t aiff - | cat"], raw);
    const fromFfmpeg = ffmpeg(["-f", "s16le", "-ar", 44100, "-ac", 2, "-i", "-", "-f", "aiff", "-"], raw);
    for (const bytes of [fromSox, fromFfmpeg]) {
      expect(await decodeBytes(bytes)).toMatchObject({ channels: floats, warnings: [] });
    }
  });
});

describe("AIFF", () => {
  const scaled = (bits: number) => integers.map((x) => x * 2 ** (bits - 16));

  test.each([
    ["NONE", 16, samples],
    ["NONE", 20, be(3, ...scaled(24))],
    ["twos", 16, samples],
    ["in24", 24, be(3, ...scaled(24))],
    ["in32", 32, be(4, ...scaled(32))],
    ["42ni", 24, le(3, ...scaled(24))],
    ["23ni", 32, le(4, ...scaled(32))],
    ["FL32", 32, Buffer.from(Float32Array.from(scaled(1)).buffer).swap32()],
  ])("reads type %s at %i bits", async (type, bits, body) => {
    expectSameAudio((await decodeBytes(form("AIFC", comm({ type, bits }), ssnd(body)))).channels, floats);
  });

  test.each([
    ["the sound before the format", form("AIFF", ssnd(), comm())],
    ["an odd chunk with no pad byte", form("AIFF", comm(), part("NAME", "odd", { pad: [] }), ssnd())],
    [
      "sound aligned to blocks",
      form("AIFF", comm(), ssnd([...samples, ...new Array(80).fill(9)], { offset: 6, blockSize: 256 })),
    ],
    ["sizes left at 0", form("AIFF", comm({ frames: 0 }), ssnd(samples, { size: 0 }))],
    ["a frame count that is too small", form("AIFF", comm({ frames: 10 }), ssnd())],
    ["a frame count that is far too large", form("AIFF", comm({ frames: 4e9 }), ssnd())],
  ])("loads a file with %s", async (_, bytes) => {
    expect(await decodeBytes(bytes)).toMatchObject({ channels: floats, statedFrames: 300, warnings: [] });
  });

  test("rounds a fractional rate", async () => {
    expect((await decodeBytes(form("AIFF", comm({ rate: 22254.545 }), ssnd()))).sampleRate).toBe(22255);
  });

  test.each([
    ["the sustain loop", inst([1, 7, 8], [1, 8, 9]), { startFrame: 20, endFrame: 120 }],
    [
      "the release loop, clamped, when there is no other",
      inst([0, 7, 8], [2, 8, 9]),
      { startFrame: 120, endFrame: 300 },
    ],
    ["no loop from markers alone", [], undefined],
    ["no loop from a marker that is missing", inst([1, 7, 5]), undefined],
  ])("takes %s", async (_, instrument, loop) => {
    expect((await decodeBytes(form("AIFF", comm(), ssnd(), instrument, mark))).loop).toEqual(loop);
  });

  test("puts a film-order 5.1 layout in WAV order", async () => {
    const [left, right, centre, lfe, leftRear, rightRear] = [1, 2, 3, 4, 5, 6];
    const frame = ssnd(be(2, left, centre, right, leftRear, rightRear, lfe));
    const layout = part("CHAN", be(4, (123 << 16) | 6, 0, 0));
    const { channels } = await decodeBytes(form("AIFF", comm({ channels: 6, frames: 1 }), layout, frame));
    expect(channels.map(([sample]) => sample * 32768)).toEqual([left, right, centre, lfe, leftRear, rightRear]);
  });

  test("plays what a cut file has, with a warning", async () => {
    const cut = await decodeBytes(form("AIFF", comm(), ssnd()).subarray(0, -400));
    expect(cut).toMatchObject({ frames: 200, warnings: [expect.stringContaining("cut short")] });
  });

  test("names a compression that it does not support", async () => {
    const refusal = { code: "unsupported-format", message: expect.stringContaining('"QDM2"') };
    await expect(decodeBytes(form("AIFC", comm({ type: "QDM2" }), ssnd()))).rejects.toMatchObject(refusal);
  });

  test.each(["NONE", "ima4"])("ends damaged %s in audio or a TuttiError", async (type) => {
    const bytes = form("AIFC", comm({ type }), mark, inst([1, 7, 8]), part("CHAN", be(4, 0, 0, 0)), ssnd());
    await expectSurvivesDamage(bytes, { runs: 300, headerBytes: 160 });
  });
});
