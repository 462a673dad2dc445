import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isAdts } from "../../src/codecs/mpeg/adts.ts";
import { mp3 } from "../../src/codecs/mpeg/mp3.ts";
import { parseMpegHeader } from "../../src/codecs/mpeg/mp3-headers.ts";
import { available } from "../support/requirements.ts";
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
  testWav,
} from "./support.ts";

const scratch = scratchFolder();
const FRAMES = 50001;
const ROUNDING = 1e-5;

function lame(args: (string | number)[], { channels = 2, rate = 44100, frames = FRAMES } = {}) {
  writeFileSync(scratch("in.wav"), testWav(channels, frames, rate));
  run("lame", ["--quiet", "--resample", rate / 1000, ...args, scratch("in.wav"), scratch("out.mp3")]);
  return readFileSync(scratch("out.mp3"));
}

const randomBytes = (length: number, seed: number) => Uint8Array.from(noise(length, { seed }), (x) => (x + 0.5) * 256);

function offsetOfFrame(bytes: Uint8Array, frame: number) {
  let offset = 0;
  for (let i = 0; i < frame; i++) offset += parseMpegHeader(bytes, offset).size;
  return offset;
}

describe.runIf(available("shared"))("public MP3 files", () => {
  test.each(available("shared") ? manifest(/\.mp3$/) : [])("$file", async (entry) => {
    const { statedFrames, warnings } = await expectManifest(entry);
    expect([statedFrames, warnings]).toEqual([entry.frames, []]);
    await expectExactSeeks(sharedFormat(entry.file), { tolerance: ROUNDING });
  });
});

test("random bytes are neither MP3 nor ADTS", () => {
  const isRefused = (seed: number) => [mp3.detect, isAdts].every((detect) => !detect(randomBytes(4096, seed)));
  fc.assert(fc.property(fc.integer(), isRefused), { seed: 1, numRuns: 500 });
});

describe.runIf(available("lame", "ffmpeg"))("generated MP3", () => {
  test.each([
    ["MPEG-1 at a constant rate", ["-b", 128], {}],
    ["MPEG-1 at a variable rate, in mono", ["-V", 4], { channels: 1, rate: 48000 }],
    ["MPEG-1 at its lowest rate", ["--abr", 32], { rate: 48000 }],
    ["MPEG-2", ["-V", 5], { rate: 22050 }],
    ["MPEG-2 at its lowest rate", ["--abr", 8], { rate: 24000 }],
    ["MPEG-2.5", ["-V", 5], { channels: 1, rate: 8000 }],
    ["frames with checksums", ["-p", "-b", 160], {}],
    ["a sound shorter than a frame", ["-b", 128], { frames: 100 }],
  ])("%s is gapless, matches ffmpeg and seeks", async (_, args, format) => {
    const bytes = lame(args, format);
    const decoded = await decodeBytes(bytes);
    expect([decoded.frames, decoded.sampleRate, decoded.warnings]).toEqual([
      format.frames ?? FRAMES,
      format.rate ?? 44100,
      [],
    ]);
    expectSameAudio(decoded.channels, ffmpegDecode(scratch("out.mp3"), format.channels ?? 2), ROUNDING);
    await expectExactSeeks(bytes, { tolerance: ROUNDING });
  });

  test("layer II matches ffmpeg", async () => {
    ffmpeg(["-i", "-", scratch("out.mp2")], testWav(2, FRAMES));
    const { channels } = await decodeBytes(readFileSync(scratch("out.mp2")));
    expectSameAudio(channels, ffmpegDecode(scratch("out.mp2"), 2, ["-c:a", "mp2float"]), 1e-4);
  });

  test.each([
    [310, 44100],
    [600, 44100],
    [100, 32000],
    [75, 22050],
  ])("free format at %i kbit/s and %i Hz matches LAME's decoder", async (kilobits, rate) => {
    const bytes = lame(["--freeformat", "-b", kilobits], { rate });
    run("lame", ["--quiet", "--decode", scratch("out.mp3"), scratch("out.wav")]);
    const { channels, frames } = await decodeBytes(bytes);
    expect(frames).toBe(FRAMES);
    // In MPEG-2, LAME's decoder loses the first frame of its own file.
    const reference = ffmpegDecode(scratch("out.wav"), 2);
    expectSameAudio(
      channels.map((samples) => samples.subarray(rate < 32000 ? 576 : 0)),
      reference,
      2 ** -14,
    );
    await expectExactSeeks(bytes, { tolerance: ROUNDING });
  });

  test("free format with frames too long for the decoder is refused", async () => {
    await expect(decodeBytes(lame(["--freeformat", "-b", 600], { rate: 32000 }))).rejects.toMatchObject({
      code: "unsupported-format",
    });
  });

  test("decoders that take turns keep apart", async () => {
    const files = [lame(["-b", 128]), lame(["-V", 5], { channels: 1, rate: 22050 })];
    const inTurn = await Promise.all(files.map((bytes) => decodeBytes(bytes)));
    for (const [i, bytes] of files.entries()) expectSameAudio(inTurn[i].channels, (await decodeBytes(bytes)).channels);
  });

  test("mono frames in a stereo file play on both sides", async () => {
    const [stereo, mono] = [2, 1].map((channels) => lame(["-t", "-b", 128], { channels }));
    const expected = (await decodeBytes(mono)).channels[0].subarray(-20000);
    const { channels } = await decodeBytes(Buffer.concat([stereo, mono]));
    expectSameAudio(
      channels.map((samples) => samples.subarray(-20000)),
      [expected, expected],
      ROUNDING,
    );
  });

  test("a frame with impossible side information is silence and a warning, and the rest is whole", async () => {
    const bytes = lame(["-b", 128]);
    const at = offsetOfFrame(bytes, 10);
    const { channels, warnings } = await decodeBytes(Buffer.from(bytes).fill(0xff, at + 4, at + 36));
    const tail = (planes) => planes.map((samples) => samples.subarray(20 * 1152));
    expectSameAudio(tail(channels), tail((await decodeBytes(bytes)).channels), ROUNDING);
    expect(warnings).toEqual([expect.stringMatching(/damaged/)]);
  });

  test("tags at the end are not played, even if they hold frames", async () => {
    const bytes = lame(["-t", "-b", 64]);
    const contents = bytes.subarray(0, 3000);
    const footer = Buffer.from("APETAGEX".padEnd(32, "\0"));
    footer.writeUInt32LE(contents.length + footer.length, 12);
    const decoded = await decodeBytes(Buffer.concat([bytes, contents, footer, Buffer.from("TAG".padEnd(128))]));
    expectSameAudio(decoded.channels, (await decodeBytes(bytes)).channels);
    expect(decoded.warnings).toEqual([]);
  });

  test.each([1, 700, 100_000])("%i bytes of junk between frames change nothing but a warning", async (length) => {
    const bytes = lame(["-b", 128]);
    const at = offsetOfFrame(bytes, 20);
    const decoded = await decodeBytes(
      Buffer.concat([bytes.subarray(0, at), randomBytes(length, 5), bytes.subarray(at)]),
    );
    expectSameAudio(decoded.channels, (await decodeBytes(bytes)).channels);
    expect(decoded.warnings).toEqual([expect.stringMatching(/skipped/)]);
  });

  test("files joined end to end play past the length in the first tag", async () => {
    const bytes = lame(["-b", 128]);
    expect((await decodeBytes(Buffer.concat([bytes, bytes]))).frames).toBeGreaterThan(2 * FRAMES);
  });

  test.each([0, 100])("a file cut %i bytes into a frame plays those before, with a warning", async (extra) => {
    const bytes = lame(["-b", 128]);
    const decoded = await decodeBytes(bytes.subarray(0, offsetOfFrame(bytes, 21) + extra));
    const { channels } = await decodeBytes(bytes);
    expectSameAudio(
      decoded.channels,
      channels.map((samples) => samples.subarray(0, 20 * 1152 - 576 - 529)),
    );
    expect(decoded.warnings).toEqual([expect.stringMatching(/cut short/)]);
  });

  test("a long file with no tag opens from its start, and seeks exactly", async () => {
    const bytes = Buffer.concat(Array(60).fill(lame(["-t", "-V", 0])));
    const whole = await decodeBytes(bytes);
    const { decoder, traffic } = await openBytes(bytes);
    expect(traffic.bytes).toBeLessThan(bytes.length / 4);
    expect(decoder.frames / whole.frames).toBeCloseTo(1, 1);
    for (const frame of [3_000_000, 1_234_567]) {
      traffic.bytes = 0;
      await decoder.seek(frame);
      const expected = whole.channels.map((samples) => samples.subarray(frame, frame + 2000));
      expectSameAudio(await readFrames(decoder, 2000), expected, ROUNDING);
    }
    expect(traffic.bytes).toBeLessThan(200_000);
    decoder.close();
  });

  test.each([
    ["a variable rate", ["-V", 7, "--add-id3v2", "--tt", "Title"]],
    ["free format", ["--freeformat", "-b", 70]],
  ])("%s survives damage", async (_, args) => {
    await expectSurvivesDamage(lame(args, { frames: 12000 }), { headerBytes: 700 });
  });
});
