import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { openDecoder } from "../../src/codecs/open.ts";
import { wavHeader } from "../../src/codecs/wav-writer.ts";
import { available } from "../support/requirements.ts";
import { bytesOf, chunk, le, rampSamples } from "./chunk-files.ts";
import {
  decodeBytes,
  expectExactSeeks,
  expectSameAudio,
  expectSurvivesDamage,
  ffmpeg,
  ffmpegDecode,
  readFrames,
  run,
  scratchFolder,
  soxDecode,
  testContext,
  testWav,
} from "./support.ts";

const scratch = scratchFolder();
const { integers, floats } = rampSamples(500, 2);
const samples = le(2, ...integers);
const data = chunk("data", samples);

function fmt({ tag = 1, channels = 2, rate = 44100, byteRate = 176400, blockBytes = 4, bits = 16, extra = [] } = {}) {
  return chunk("fmt ", [...le(2, tag, channels), ...le(4, rate, byteRate), ...le(2, blockBytes, bits), ...extra]);
}
const smpl = (start: number, last: number) => chunk("smpl", le(4, 0, 0, 0, 60, 0, 0, 0, 1, 0, 0, 0, start, last, 0, 0));
const riff = (...chunks) => chunk("RIFF", bytesOf("WAVE", ...chunks));

describe.skipIf(!available("ffmpeg", "sox"))("WAV files that other tools write", () => {
  const source = (channels: number) => {
    writeFileSync(scratch("source.wav"), testWav(channels, 70_001));
    return scratch("source.wav");
  };
  async function expectSameAs(reference, channels: number, tolerance = 0) {
    const bytes = readFileSync(scratch("out.wav"));
    const decoded = await decodeBytes(bytes);
    expectSameAudio(decoded.channels, reference(scratch("out.wav"), channels), tolerance);
    expect(decoded).toMatchObject({ sampleRate: 48000, statedFrames: decoded.frames, warnings: [] });
    await expectExactSeeks(bytes);
  }

  test.each([
    ["pcm_u8", 1],
    ["pcm_s16le", 2],
    ["pcm_s16le", 8],
    ["pcm_s24le", 3],
    ["pcm_s32le", 2],
    ["pcm_s64le", 1],
    ["pcm_f32le", 6],
    ["pcm_f64le", 2],
    ["pcm_alaw", 2],
    ["pcm_mulaw", 6],
  ])("%s with %i channels gives ffmpeg's samples", async (codec, channels) => {
    ffmpeg(["-i", source(channels), "-c:a", codec, scratch("out.wav")]);
    await expectSameAs(ffmpegDecode, channels);
  });

  test("RF64 gives ffmpeg's samples", async () => {
    ffmpeg(["-i", source(2), "-rf64", "always", scratch("out.wav")]);
    await expectSameAs(ffmpegDecode, 2);
  });

  test.each([
    ["-e ima-adpcm", 1],
    ["-e ima-adpcm", 2],
    ["-e ms-adpcm", 1],
    ["-e ms-adpcm", 2],
    ["-B -b 16", 2],
    ["-B -b 24", 3],
    ["-B -e float -b 32", 2],
  ])("sox %s with %i channels gives sox's samples", async (options, channels) => {
    run("sox", [source(channels), ...options.split(" "), scratch("out.wav")]);
    // sox can't read its own extensible RIFX, but that one is lossless.
    await expectSameAs(
      options.startsWith("-B -b 24") ? () => soxDecode(scratch("source.wav"), 3) : soxDecode,
      channels,
    );
  });

  test.each(["adpcm_ima_wav", "adpcm_ms"])("ffmpeg's %s gives sox's samples", async (codec) => {
    ffmpeg(["-i", source(2), "-c:a", codec, scratch("out.wav")]);
    await expectSameAs(soxDecode, 2);
  });

  test.each(["alaw", "mulaw"])("every %s code has ffmpeg's value", async (law) => {
    const codes = Array.from({ length: 256 }, (_, code) => code);
    const format = fmt({ tag: law === "alaw" ? 6 : 7, channels: 1, rate: 48000, blockBytes: 1, bits: 8 });
    writeFileSync(scratch("out.wav"), riff(format, chunk("data", codes)));
    await expectSameAs(ffmpegDecode, 1);
  });

  test("MP3 inside WAV gives ffmpeg's samples", async () => {
    ffmpeg(["-i", source(2), "-c:a", "libmp3lame", scratch("out.wav")]);
    const { channels, warnings } = await decodeBytes(readFileSync(scratch("out.wav")));
    expectSameAudio(channels, ffmpegDecode(scratch("out.wav"), 2), 1e-4);
    expect(warnings).toEqual([]);
  });

  test("files written to a pipe have all their frames and no warning", async () => {
    const raw = Buffer.from(samples);
    const fromSox = run("sh", ["-c", "sox -t s16 -r 44100 -c 2 - -t wav - | cat"], raw);
    const fromFfmpeg = ffmpeg(["-f", "s16le", "-ar", 44100, "-ac", 2, "-i", "-", "-f", "wav", "-"], raw);
    for (const bytes of [fromSox, fromFfmpeg]) {
      expect(await decodeBytes(bytes)).toMatchObject({ channels: floats, warnings: [] });
    }
  });

  test.each(["adpcm_ima_wav", "adpcm_ms"])("%s plays the part of a block that a cut leaves", async (codec) => {
    ffmpeg(["-i", source(2), "-c:a", codec, scratch("out.wav")]);
    const bytes = readFileSync(scratch("out.wav"));
    const whole = await decodeBytes(bytes);
    const cut = await decodeBytes(bytes.subarray(0, -80));
    expect(cut.frames).toBe(whole.frames - 80);
    expectSameAudio(
      cut.channels,
      whole.channels.map((samples) => samples.subarray(0, cut.frames)),
    );
  });

  test.each(["adpcm_ima_wav", "adpcm_ms", "pcm_f64le"])("damaged %s ends in audio or a TuttiError", async (codec) => {
    await expectSurvivesDamage(
      ffmpeg(["-i", "-", "-c:a", codec, "-rf64", "always", "-f", "wav", "-"], testWav(2, 3000)),
    );
  });
});

describe("messy WAV files", () => {
  const list = chunk("LIST", "INFOISFT\x05\0\0\0tool\0");
  const unsized = (size: number) => chunk("data", samples, { size });

  test.each([
    ["odd and unknown chunks", riff(chunk("abcd", "odd"), fmt(), chunk("zero", []), list, data, chunk("last", "x"))],
    ["a missing pad byte", riff(fmt(), chunk("note", "odd", { pad: [] }), data)],
    ["junk in a pad byte", riff(chunk("note", "odd", { pad: [0x20] }), fmt(), data)],
    ["a chunk whose size is too small", riff(fmt(), chunk("LIST", new Array(40).fill(1), { size: 30 }), data)],
    ["a chunk whose size is too large", riff(fmt(), chunk("LIST", "INFO", { size: 1e6 }), data)],
    ["the data before the format", riff(data, fmt())],
    ["a RIFF size of 0", chunk("RIFF", bytesOf("WAVE", fmt(), data), { size: 0 })],
    ["a data size of 0", riff(fmt(), unsized(0))],
    ["a data size of 0xFFFFFFFF", riff(fmt(), unsized(0xffffffff))],
    ["tags after data of unknown size", riff(fmt(), unsized(0x7fff0000), list, chunk("id3 ", "ID3"))],
    ["an ID3v1 tag after data of unknown size", bytesOf(riff(fmt(), unsized(0)), "TAG".padEnd(128))],
    ["a wrong fact chunk", riff(fmt(), chunk("fact", le(4, 7)), data)],
    ["a wrong byte rate and block size", riff(fmt({ byteRate: 1, blockBytes: 2 }), data)],
    ["half a frame at the end", riff(fmt(), chunk("data", [...samples, 1, 2]))],
    ["junk after the last chunk", bytesOf(riff(fmt(), data), new Array(99).fill(0xee))],
    [
      "24 bits in four bytes",
      riff(fmt({ bits: 24, blockBytes: 8 }), chunk("data", le(4, ...integers.map((x) => x << 16)))),
    ],
  ])("a file with %s loads like a clean one", async (_, bytes) => {
    const decoded = await decodeBytes(bytes);
    expectSameAudio(decoded.channels, floats);
    expect(decoded).toMatchObject({ sampleRate: 44100, statedFrames: 500, warnings: [] });
  });

  test("a cut file plays what it has, with a warning", async () => {
    const { channels, warnings } = await decodeBytes(riff(fmt(), data).subarray(0, -401));
    expectSameAudio(
      channels,
      floats.map((samples) => samples.subarray(0, 399)),
    );
    expect(warnings).toEqual([expect.stringMatching(/^sound\.bin: .*cut short/)]);
  });

  test("audio beyond the size that a recorder last wrote is named in a warning", async () => {
    const { frames, warnings } = await decodeBytes(bytesOf(riff(fmt(), data), ...new Array(3).fill(samples)));
    expect([frames, warnings]).toEqual([500, [expect.stringContaining("6000 bytes follow")]]);
  });

  const cues = chunk(
    "cue ",
    bytesOf(le(4, 2), le(4, 1, 0), "data", le(4, 0, 0, 10), le(4, 2, 0), "data", le(4, 0, 0, 200)),
  );
  const region = (id: number) => chunk("ltxt", bytesOf(le(4, id, 90), "rgn ", le(4, 0, 0)));
  const label = (id: number, text: string) => chunk("labl", bytesOf(le(4, id), text, [0]));
  test.each([
    ["the only region", [label(1, "Hit!"), region(2)], { startFrame: 200, endFrame: 290 }],
    ["the region labelled so", [region(2), label(1, "Loop"), region(1)], { startFrame: 10, endFrame: 100 }],
    ["none of several slices", [region(1), region(2)], undefined],
  ])("the loop is %s", async (_, notes, loop) => {
    const bytes = riff(fmt(), data, list, cues, chunk("LIST", bytesOf("adtl", ...notes)));
    expect((await decodeBytes(bytes)).loop).toEqual(loop);
  });

  test.each([
    ["is inclusive in the file", smpl(10, 99), { startFrame: 10, endFrame: 100 }],
    ["is clamped to the sound", smpl(10, 9999), { startFrame: 10, endFrame: 500 }],
    ["is dropped when it lies past the sound", smpl(500, 900), undefined],
    ["is dropped when left at zero", smpl(0, 0), undefined],
  ])("a loop %s", async (_, loopChunk, loop) => {
    for (const bytes of [
      riff(loopChunk, fmt(), data),
      riff(fmt(), data, loopChunk),
      riff(fmt(), unsized(0), loopChunk),
    ]) {
      expect((await decodeBytes(bytes)).loop).toEqual(loop);
    }
  });

  test.each([
    [riff(fmt({ tag: 0x31 }), data), "unsupported-format", /GSM 6\.10/],
    [riff(fmt({ tag: 0x1234 }), data), "unsupported-format", /0x1234/],
    [riff(fmt({ tag: 3, bits: 16 }), data), "unsupported-format", /16-bit float/],
    [riff(fmt({ channels: 0 }), data), "damaged-file", /0 channels/],
    [riff(fmt({ channels: 65535 }), data), "limit-exceeded", /65535 channels/],
    [riff(fmt({ rate: 4e9 }), data), "limit-exceeded", /4000000000 Hz/],
    [riff(fmt()), "damaged-file", /no "data" chunk/],
    [riff(data), "damaged-file", /no "fmt" chunk/],
    [riff(fmt(), chunk("data", []), list), "empty-file", /no audio/],
  ])("refusal %# gives its cause", async (bytes, code, message) => {
    await expect(decodeBytes(bytes)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test("damage ends in audio or a TuttiError", async () => {
    await expectSurvivesDamage(riff(smpl(1, 99), fmt(), list, data), { runs: 400, headerBytes: 140 });
  });
});

test("a file of 8 GB opens and seeks with a few small reads", async () => {
  const frames = 2 ** 31;
  const header = wavHeader({ sampleRate: 48000, channels: 2, format: "int16" }, frames);
  const lengths: number[] = [];
  // Each frame holds its own number, in its two samples.
  const byteAt = (at: number) => header[at] ?? ((at - header.length) / 4) >>> (8 * ((at - header.length) % 4));
  const read = async (offset: number, length: number) => {
    lengths.push(length);
    return Uint8Array.from({ length }, (_, i) => byteAt(offset + i));
  };
  const decoder = await openDecoder({ name: "long.wav", size: header.length + 4 * frames, read }, testContext());
  expect(decoder.frames).toBe(frames);
  await decoder.seek(0x7654_3210);
  expect((await readFrames(decoder, 1)).map((samples) => samples[0] * 32768)).toEqual([0x3210, 0x7654]);
  expect(lengths.length).toBeLessThanOrEqual(3);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(65536);
});

test.each([
  ["has wrapped round twice", 2 ** 33 + 4000, 4000],
  ["has wrapped round to 0", 2 ** 32, 0],
  ["is a pipe's placeholder", 3e9, 0x7ffff000],
])("a file whose size %s has its whole length", async (_, bytes, stated) => {
  const header = riff(fmt(), chunk("data", [], { size: stated }));
  const read = async (offset: number, length: number) => Uint8Array.from({ length }, (_, i) => header[offset + i] ?? 1);
  const context = testContext();
  const decoder = await openDecoder({ name: "long.wav", size: header.length + bytes, read }, context);
  expect([decoder.frames, context.warnings]).toEqual([bytes / 4, []]);
});
