import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { crc16 } from "../../src/codecs/flac/headers.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { noise } from "../support/signals.ts";
import {
  decodeBytes,
  expectExactSeeks,
  expectManifest,
  expectSameAudio,
  expectSurvivesDamage,
  ffmpeg,
  ffmpegDecode,
  manifest,
  openBytes,
  readFrames,
  run,
  scratchFolder,
  sharedFormat,
  testAudio,
} from "./support.ts";

const scratch = scratchFolder();

/** Encodes with the reference encoder, and returns the file beside the samples that went into it. */
function encode({
  channels = 2,
  frames = 30000,
  bits = 16,
  rate = 48000,
  args = [],
  audio = testAudio(channels, frames),
}) {
  const [scale, width] = [2 ** (bits - 1), bits / 8];
  const integers = audio.map((samples) => Array.from(samples, (x) => Math.min(Math.round(x * scale) + 0, scale - 1)));
  const raw = Buffer.alloc(audio[0].length * audio.length * width);
  for (const [c, samples] of integers.entries()) {
    for (const [i, x] of samples.entries()) raw.writeIntLE(x, (i * audio.length + c) * width, width);
  }
  writeFileSync(scratch("in.raw"), raw);
  const format = [
    `--channels=${audio.length}`,
    `--bps=${bits}`,
    `--sample-rate=${rate}`,
    "--endian=little",
    "--sign=signed",
  ];
  run("flac", ["-sf", "--lax", "--no-padding", ...format, ...args, scratch("in.raw"), "-o", scratch("out.flac")]);
  const expected = integers.map((samples) => Float32Array.from(samples, (x) => x / scale));
  return { bytes: readFileSync(scratch("out.flac")), expected };
}

/** Where each frame of the latest encoded file starts, by the reference decoder's analysis. */
function frameOffsets() {
  const analysis = run("flac", ["-sac", scratch("out.flac")]).toString();
  return Array.from(analysis.matchAll(/^frame=\d+\toffset=(\d+)/gm), (match) => Number(match[1]));
}

/** A mono stream of constant 12-bit blocks of varying size, which the reference encoder cannot make. */
function variableBlocks(sizes: number[]) {
  const crc8 = (bytes: number[]) =>
    bytes.reduce((crc, byte) => [...Array(8)].reduce((x) => ((x << 1) ^ (x & 0x80 ? 7 : 0)) & 0xff, crc ^ byte), 0);
  const bytes = [...Buffer.from(`664c6143800000220010ffff${"00".repeat(6)}0bb800b0${"00".repeat(20)}`, "hex")];
  const samples = [];
  for (const [i, size] of sizes.entries()) {
    const position = Buffer.from(String.fromCodePoint(samples.length));
    const header = [0xff, 0xf9, 0x7a, 0x04, ...position, (size - 1) >> 8, (size - 1) & 0xff];
    const frame = [...header, crc8(header), 0, i + 1, 0];
    const crc = crc16(Uint8Array.from(frame), frame.length);
    bytes.push(...frame, crc >> 8, crc & 0xff);
    samples.push(...Array(size).fill((i + 1) / 128));
  }
  return { bytes: Uint8Array.from(bytes), expected: [Float32Array.from(samples)] };
}

describe.runIf(available("shared"))("public FLAC files", () => {
  test.each(available("shared") ? manifest(/\.flac$/) : [])("$file", async (entry) => {
    const { statedFrames, warnings } = await expectManifest(entry, { rmsTolerance: 1e-5 });
    expect([statedFrames, warnings]).toEqual([entry.frames, []]);
    await expectExactSeeks(sharedFormat(entry.file), { seeks: 4 });
  });

  test.runIf(available("ffmpeg"))("the scene's music loop matches ffmpeg", async () => {
    const path = sharedPath("scene", "music-loop-mika.flac");
    expectSameAudio((await decodeBytes(readFileSync(path))).channels, ffmpegDecode(path, 2));
  });
});

test("blocks of varying size play and seek", async () => {
  const { bytes, expected } = variableBlocks([16, 5000, 100, 20000, 333, 4096, 7]);
  const decoded = await decodeBytes(bytes);
  expectSameAudio(decoded.channels, expected);
  expect([decoded.statedFrames, decoded.warnings]).toEqual([expected[0].length, []]);
  await expectExactSeeks(bytes);
});

describe.runIf(available("flac", "ffmpeg"))("generated FLAC", () => {
  const [left] = testAudio(1, 30000);
  const fullScale = noise(9000, { amplitude: 1 });
  test.each([
    ["8 bits", { bits: 8 }],
    ["fixed predictors", { args: ["-0"] }],
    ["24 bits with 32 taps", { bits: 24, args: ["-l", 32] }],
    ["32 bits with a 33-bit side channel", { bits: 32, audio: [fullScale, fullScale.map((x) => -x)] }],
    ["channels that are nearly alike", { audio: [left, left.map((x, i) => x + fullScale[i % 9000] / 500)] }],
    ["silence and noise", { audio: [new Float32Array(9000), fullScale] }],
    ["5.1 in WAV order", { channels: 6 }],
    ["frames of over a megabyte", { channels: 8, bits: 24, frames: 70000, args: ["-b", 65535] }],
    ["the smallest blocks", { args: ["-b", 16] }],
    ["a rate that only STREAMINFO can hold", { rate: 700001 }],
    ["a single sample", { frames: 1 }],
  ])("is lossless with %s", async (_, options) => {
    const { bytes, expected } = encode(options);
    const decoded = await decodeBytes(bytes);
    expectSameAudio(decoded.channels, expected);
    expect([decoded.sampleRate, decoded.warnings]).toEqual([options.rate ?? 48000, []]);
  });

  test("steps over cover art and an ID3v1 tag, and reads loop tags", async () => {
    ffmpeg(["-f", "lavfi", "-i", "testsrc=s=800x600,noise=alls=60", "-frames:v", 1, scratch("cover.png")]);
    const args = [`--picture=${scratch("cover.png")}`, "-T", "LoopStart=1000", "-T", "LOOPLENGTH=20000"];
    const { bytes, expected } = encode({ args });
    const tagged = Buffer.concat([bytes, Buffer.from("TAG".padEnd(128))]);
    const decoded = await decodeBytes(tagged);
    expectSameAudio(decoded.channels, expected);
    expect([decoded.loop, decoded.warnings]).toEqual([{ startFrame: 1000, endFrame: 21000 }, []]);
    expect((await openBytes(tagged)).traffic.bytes).toBeLessThan(bytes.length / 3);
  });

  test("opens and seeks in a long file without reading much of it", async () => {
    const source = ["-f", "lavfi", "-i", "anoisesrc=d=120:c=pink:seed=1,volume='mod(t,40)/40':eval=frame"];
    const bytes = ffmpeg([...source, "-f", "flac", "-"]);
    const [whole] = (await decodeBytes(bytes)).channels;
    const { decoder, traffic } = await openBytes(bytes);
    expect(decoder.frames).toBe(120 * 48000);
    await decoder.seek(4_321_000);
    expectSameAudio(await readFrames(decoder, 100), [whole.subarray(4_321_000, 4_321_100)]);
    expect(traffic.bytes).toBeLessThan(bytes.length / 10);
    await expectExactSeeks(bytes);
  });

  test.each([0, 3])("damage in frame %i becomes silence of the same length, with a warning", async (frame) => {
    const { bytes, expected } = encode({});
    bytes[frameOffsets()[frame] + 500] ^= 1;
    for (const samples of expected) samples.fill(0, frame * 4096, (frame + 1) * 4096);
    const decoded = await decodeBytes(bytes);
    expectSameAudio(decoded.channels, expected);
    expect(decoded.warnings).toEqual([expect.stringMatching(/damaged/)]);
    await expectExactSeeks(bytes);
  });

  test.each([0, 300])("a file cut %i bytes into a frame plays those before, with a warning", async (extra) => {
    const { bytes, expected } = encode({});
    const decoded = await decodeBytes(bytes.subarray(0, frameOffsets()[4] + extra));
    expectSameAudio(
      decoded.channels,
      expected.map((samples) => samples.subarray(0, 4 * 4096)),
    );
    expect(decoded.warnings).toEqual([expect.stringMatching(/cut short/)]);
  });

  test("a piece from the middle of a stream starts at once", async () => {
    const { bytes, expected } = encode({});
    const offsets = frameOffsets();
    const { channels } = await decodeBytes(Buffer.concat([bytes.subarray(0, offsets[0]), bytes.subarray(offsets[2])]));
    expectSameAudio(
      channels,
      expected.map((samples) => samples.subarray(2 * 4096)),
    );
  });

  test.each([
    ["block sizes", 8, [0, 16, 0x20, 0]],
    ["a length", 22, [0, 0, 0, 100]],
  ])("wrong %s in STREAMINFO lose no audio", async (_, offset, patch) => {
    const { bytes, expected } = encode({});
    bytes.set(patch, offset);
    expectSameAudio((await decodeBytes(bytes)).channels, expected);
  });

  test("survives damage", async () => {
    await expectSurvivesDamage(encode({ frames: 5000, args: ["-b", 512, "-T", "LOOPSTART=5"] }).bytes, { runs: 300 });
  });

  test("survives damage that passes the checksum", async () => {
    const { bytes } = encode({ frames: 256, args: ["-8", "--no-seektable"] });
    const [start] = frameOffsets();
    const repair = (damaged: Uint8Array) => {
      const crc = crc16(damaged, start, damaged.length - 2);
      if (damaged.length > start) damaged.set([crc >> 8, crc & 0xff], damaged.length - 2);
      return damaged;
    };
    await expectSurvivesDamage(bytes, { runs: 300, headerBytes: start + 40, repair });
  });
});
