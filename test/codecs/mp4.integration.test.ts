import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ffmpegDecoders } from "../../src/platform/node/ffmpeg-decoders.ts";
import { available } from "../support/requirements.ts";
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
  scratchFolder,
  sharedFormat,
  testWav,
} from "./support.ts";

const scratch = scratchFolder();
const libraries = { platform: async () => ffmpegDecoders };
const FRAMES = 100_001;
const VIDEO = ["-f", "lavfi", "-i", "testsrc=d=2:s=64x64:r=10", "-map", 1, "-map", 0, "-c:v", "mpeg4"];
const fragments = (flags: string) => ["-movflags", flags, "-frag_duration", 300_000];

function encode(name: string, args: (string | number)[], { channels = 2, frames = FRAMES, rate = 48000 } = {}) {
  ffmpeg(["-i", "-", ...args, "-bitexact", scratch(name)], testWav(channels, frames, rate));
  return readFileSync(scratch(name));
}

/** Stands in for the platform where only the container is under test: each packet gives its size as a level. */
const packetSizes = (scale = 1) => ({
  platform: async () => ({
    async *decode({ sampleRate }, packets) {
      for await (const { length } of packets) {
        yield { sampleRate: sampleRate * scale, channels: [new Float32Array(1024 * scale).fill(length)] };
      }
    },
  }),
});

describe.runIf(available("shared", "ffmpeg"))("public MP4 and ADTS files", () => {
  test.each(available("shared") ? manifest(/\.(m4a|mp4|aac)$/) : [])("$file", async (entry) => {
    const frameSlack = /approximate/.test(entry.note) ? 44 : 0;
    const { frames, statedFrames, warnings } = await expectManifest(entry, { libraries, frameSlack });
    expect([statedFrames, warnings]).toEqual([frames, []]);
  });

  test.each(["m4a-aac-fragmented.m4a", "mp4-alac.mp4", "aac-adts.aac"])("%s seeks exactly", async (file) => {
    await expectExactSeeks(sharedFormat(file), { libraries, seeks: 2 });
  });

  test("an iTunSMPB tag survives damage", async () => {
    const bytes = sharedFormat("m4a-aac-itunsmpb-8k.m4a");
    await expectSurvivesDamage(bytes, { libraries: packetSizes(), runs: 200 });
  });
});

describe.runIf(available("ffmpeg"))("generated MP4 and ADTS", () => {
  test.each([
    ["AAC", "a.m4a", [], 2],
    ["AAC in 5.1", "a.m4a", [], 6],
    ["AAC with a program configuration", "a.m4a", ["-channel_layout", "quad"], 4],
    ["AAC beside video", "a.mp4", VIDEO, 2],
    ["AAC in QuickTime", "a.mov", ["-c:a", "aac"], 1],
    ["ALAC in 5.1", "a.m4a", ["-c:a", "alac"], 6],
    ["ALAC in QuickTime", "a.mov", ["-c:a", "alac"], 2],
  ])("%s is gapless and matches ffmpeg", async (_, name, args, channels) => {
    const decoded = await decodeBytes(encode(name, args, { channels }), libraries);
    const reference = ffmpegDecode(scratch(name), channels).map((samples) => samples.subarray(0, FRAMES));
    expect([decoded.frames, decoded.statedFrames, decoded.warnings]).toEqual([FRAMES, FRAMES, []]);
    expectSameAudio(decoded.channels, reference);
  });

  test.each([
    ["ADTS", "a.aac", [], 2],
    ["ADTS in 5.1", "a.aac", [], 6],
    ["ADTS with a program configuration", "a.aac", ["-channel_layout", "quad"], 4],
    ["fragments alone", "a.mp4", fragments("empty_moov+default_base_moof"), 2],
    ["fragments after a table", "a.mp4", fragments("frag_custom"), 2],
    ["fragments shared with video", "a.mp4", [...VIDEO, ...fragments("empty_moov+omit_tfhd_offset")], 2],
  ])("%s matches ffmpeg", async (_, name, args, channels) => {
    const decoded = await decodeBytes(encode(name, args, { channels }), libraries);
    expectSameAudio(decoded.channels, ffmpegDecode(scratch(name), channels));
    expect([decoded.statedFrames, decoded.warnings]).toEqual([decoded.frames, []]);
  });

  test("Opus is gapless, matches ffmpeg and seeks", async () => {
    const bytes = encode("a.mp4", ["-c:a", "libopus"], { channels: 6 });
    const reference = ffmpegDecode(scratch("a.mp4"), 6, ["-c:a", "libopus", "-request_sample_fmt", "flt"]);
    expectSameAudio(
      (await decodeBytes(bytes)).channels,
      reference.map((samples) => samples.subarray(0, FRAMES)),
      1e-4,
    );
    await expectExactSeeks(bytes, { tolerance: 1e-3, seeks: 2 });
  });

  test("AAC with noise substitution gives the same samples after a seek near its start", async () => {
    await expectExactSeeks(encode("a.m4a", ["-b:a", "48k", "-aac_pns", 1]), { libraries, seeks: 2 });
  });

  test.each([
    ["a table", "a.m4a", []],
    ["fragments", "a.mp4", fragments("empty_moov")],
    ["ADTS", "a.aac", []],
  ])("far seeks in %s are exact", async (_, name, args) => {
    const bytes = encode(name, ["-aac_pns", 0, "-aac_coder", "fast", ...args], {
      channels: 1,
      frames: 500_000,
      rate: 8000,
    });
    const [whole] = (await decodeBytes(bytes, libraries)).channels;
    const { decoder } = await openBytes(bytes, libraries);
    for (const frame of [480_001, 300_000]) {
      await decoder.seek(frame);
      expectSameAudio(await readFrames(decoder, 3000), [whole.subarray(frame, frame + 3000)], 1e-6);
    }
    decoder.close();
  });

  test("ALAC files that were joined, with short packets in the middle, seek exactly", async () => {
    encode("a.m4a", ["-c:a", "alac"], { frames: 10_000 });
    ffmpeg(["-stream_loop", 3, "-i", scratch("a.m4a"), "-c", "copy", scratch("joined.m4a")]);
    await expectExactSeeks(readFileSync(scratch("joined.m4a")), { libraries, seeks: 2 });
  });

  test("a decoder that doubles the rate, as for HE-AAC, doubles the delay, length and seeks", async () => {
    const bytes = encode("a.m4a", ["-aac_coder", "fast"], { channels: 1, frames: 400_000, rate: 8000 });
    const [plain, doubled] = [await decodeBytes(bytes, packetSizes()), await decodeBytes(bytes, packetSizes(2))];
    expect([doubled.sampleRate, doubled.frames]).toEqual([16000, 800_000]);
    expectSameAudio([doubled.channels[0].filter((_, i) => i % 2 === 0)], plain.channels);
    await expectExactSeeks(bytes, { libraries: packetSizes(2) });
  });

  test("a header that switches SBR on gives twice the rate, as in ffmpeg", async () => {
    const bytes = encode("a.m4a", [], { rate: 24000 });
    // The last byte of the AudioSpecificConfig: SBR is present, at 48 kHz.
    bytes[bytes.lastIndexOf("56e500", undefined, "hex") + 2] = 0x98;
    writeFileSync(scratch("sbr.m4a"), bytes);
    const { sampleRate, frames, channels } = await decodeBytes(bytes, libraries);
    expect([sampleRate, frames]).toEqual([48000, 2 * FRAMES]);
    const untrimmed = ffmpegDecode(scratch("sbr.m4a"), 2, ["-ignore_editlist", "1"]);
    expectSameAudio(
      channels,
      untrimmed.map((samples) => samples.subarray(2048, 2048 + frames)),
    );
  });

  test("a long file opens and seeks without reading its audio", async () => {
    const bytes = encode("a.m4a", ["-c:a", "alac"], { frames: 1_500_000 });
    const { decoder, traffic } = await openBytes(bytes, packetSizes());
    await decoder.seek(1_400_000);
    expect(await decoder.read()).toBeDefined();
    expect(traffic.bytes).toBeLessThan(bytes.length / 10);
    decoder.close();
  });

  test("reads loop tags with free-form names", async () => {
    const box = (type: string, body: string) => `\0\0\0${String.fromCharCode(8 + body.length)}${type}${body}`;
    const tag = box("----", box("name", "\0\0\0\0LOOPSTART") + box("data", "\0\0\0\x01\0\0\0\x004800"));
    // A title of the right length makes room for it.
    const bytes = encode("a.m4a", ["-metadata", `title=${"x".repeat(tag.length - 24)}`]);
    bytes.write(tag, bytes.lastIndexOf("\xa9nam", undefined, "latin1") - 4, "latin1");
    expect((await decodeBytes(bytes, libraries)).loop).toEqual({ startFrame: 4800, endFrame: FRAMES });
  });

  test.each([
    ["a.m4a", ["-movflags", "faststart"]],
    ["a.mp4", fragments("empty_moov")],
    ["a.aac", []],
  ])("a cut %s plays what it has, with a warning", async (name, args) => {
    const bytes = encode(name, args);
    const whole = await decodeBytes(bytes, libraries);
    const cut = await decodeBytes(bytes.subarray(0, bytes.length >> 1), libraries);
    expect(cut.frames).toBeGreaterThan(FRAMES * 0.4);
    expectSameAudio(
      cut.channels,
      whole.channels.map((samples) => samples.subarray(0, cut.frames)),
    );
    expect(cut.warnings).toEqual([expect.stringMatching(/cut short/)]);
  });

  test("damaged packets give a warning, and the rest plays", async () => {
    const decoded = await decodeBytes(encode("a.m4a", []).fill(0x55, 10000, 11000), libraries);
    expect(decoded.frames).toBeGreaterThan(FRAMES * 0.9);
    expect(decoded.warnings).toContainEqual(expect.stringMatching(/AAC audio is damaged/));
  });

  test("says so when the cut took the index", async () => {
    const error = { code: "damaged-file", message: expect.stringMatching(/moov/) };
    await expect(decodeBytes(encode("a.m4a", []).subarray(0, 5000), libraries)).rejects.toMatchObject(error);
  });

  test.each([
    ["ac3", /AC-3/],
    ["libmp3lame", /MP3/],
  ])("names %s as unsupported", async (codec, message) => {
    const error = { code: "unsupported-format", message: expect.stringMatching(message) };
    await expect(decodeBytes(encode("a.mp4", ["-c:a", codec], { frames: 2000 }), libraries)).rejects.toMatchObject(
      error,
    );
  });

  test.each([
    ["a table", "a.m4a", ["-movflags", "faststart"]],
    ["fragments", "a.mp4", ["-movflags", "empty_moov", "-frag_duration", 50_000]],
    ["ALAC", "a.m4a", ["-c:a", "alac", "-movflags", "faststart"]],
    ["Opus", "a.mp4", ["-c:a", "libopus", "-movflags", "faststart"]],
    ["ADTS", "a.aac", []],
  ])("%s survives damage", async (_, name, args) => {
    const bytes = encode(name, [...args, "-b:a", "24k"], { frames: 10000 });
    await expectSurvivesDamage(bytes, { libraries: packetSizes(), headerBytes: 900, runs: 200 });
  });

  test("damage that reaches ffmpeg ends in audio or an error", async () => {
    const bytes = encode("a.m4a", ["-movflags", "faststart"], { frames: 5000 });
    await expectSurvivesDamage(bytes, { libraries, headerBytes: 900, runs: 10 });
  });
});
