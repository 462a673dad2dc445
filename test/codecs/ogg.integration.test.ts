import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { available } from "../support/requirements.ts";
import { peak, rms } from "../support/signals.ts";
import { bytesOf, le } from "./chunk-files.ts";
import { putTogether, repairChecksums, splitPages, takeApart } from "./ogg-files.ts";
import {
  decodeBytes,
  deinterleave,
  expectExactSeeks,
  expectSameAudio,
  expectSurvivesDamage,
  ffmpeg,
  ffmpegDecode,
  openBytes,
  readFrames,
  run,
  scratchFolder,
  testWav,
} from "./support.ts";

const tools = available("ffmpeg", "oggenc", "opusenc", "opusdec", "flac");
const scratch = scratchFolder();
const FRAMES = 200_003;
/** 80 dB down. Only Opus needs any tolerance, since its state never quite forgets. */
const SEEK_TOLERANCE = { vorbis: 0, opus: 1e-4, flac: 0 };
/** Between builds of one decoder. The WebAssembly build of libopus is itself 6e-5 from the native one. */
const DECODER_TOLERANCE = { vorbis: 2e-5, opus: 1e-4, flac: 0 };
const CODECS = Object.keys(SEEK_TOLERANCE);

function encode(codec: string, { channels = 2, frames = FRAMES, rate = 48000, serial = 1, tags = [], args = [] } = {}) {
  const [input, output] = [scratch("in.wav"), scratch("out.ogg")];
  writeFileSync(input, testWav(channels, frames, rate));
  const comments = (option: string) => tags.flatMap((tag) => [option, tag]);
  if (codec === "vorbis") run("oggenc", ["-s", serial, ...comments("-c"), ...args, input, "-o", output]);
  if (codec === "opus") run("opusenc", ["--serial", serial, ...comments("--comment"), ...args, input, output]);
  if (codec === "flac")
    run("flac", ["-f", "--ogg", `--serial-number=${serial}`, ...comments("-T"), input, "-o", output]);
  return readFileSync(output);
}

/** By ffmpeg, which gives WAV order. It may keep a Vorbis file's padding, so lengths are checked apart. */
function reference(bytes: Uint8Array, codec: string, channels: number, frames: number) {
  writeFileSync(scratch("reference.ogg"), bytes);
  const decoder = codec === "opus" ? ["-c:a", "libopus", "-request_sample_fmt", "flt"] : [];
  return slice(ffmpegDecode(scratch("reference.ogg"), channels, decoder), 0, frames);
}

const slice = (channels: Float32Array[], from: number, to?: number) => channels.map((x) => x.subarray(from, to));
const join = (...sounds) => sounds[0].map((_, c) => Float32Array.from(sounds.flatMap((sound) => [...sound[c]])));
const audioOf = async (bytes: Uint8Array) => (await decodeBytes(bytes)).channels;

async function expectSound(bytes: Uint8Array, codec: string, expected: Float32Array[], tolerance = 0) {
  const decoded = await decodeBytes(bytes);
  expectSameAudio(decoded.channels, expected, tolerance);
  expect(decoded).toMatchObject({ statedFrames: expected[0].length, warnings: [] });
  await expectExactSeeks(bytes, { tolerance: SEEK_TOLERANCE[codec], seeks: 4 });
}

describe.skipIf(!tools).each(CODECS)("%s in Ogg", (codec) => {
  test.each([1, 2, 3, 4, 5, 6, 7, 8])("%i channels match ffmpeg, at the encoder's input length", async (channels) => {
    const frames = channels <= 2 ? FRAMES : 20_001;
    const bytes = encode(codec, { channels, frames });
    await expectSound(bytes, codec, reference(bytes, codec, channels, frames), DECODER_TOLERANCE[codec]);
  });

  test.each([1, 100, 1500])("a sound of %i frames keeps its length", async (frames) => {
    expect(await decodeBytes(encode(codec, { frames }))).toMatchObject({ frames, statedFrames: frames, warnings: [] });
  });

  test("ffmpeg's encoding keeps its length, and seeks", async () => {
    const encoder = codec === "flac" ? codec : `lib${codec}`;
    const bytes = ffmpeg(["-i", "-", "-c:a", encoder, "-f", "ogg", "-"], testWav(2, FRAMES));
    expect(await decodeBytes(bytes)).toMatchObject({ frames: FRAMES, statedFrames: FRAMES, warnings: [] });
    await expectExactSeeks(bytes, { tolerance: SEEK_TOLERANCE[codec], seeks: 20 });
  });

  test("loop tags are read", async () => {
    const bytes = encode(codec, { frames: 9000, tags: ["TITLE=x", "LoopStart=1000", "looplength=2000"] });
    expect((await decodeBytes(bytes)).loop).toEqual({ startFrame: 1000, endFrame: 3000 });
  });

  test.each([
    ["packets that span pages", { segments: 1 }],
    ["the largest pages", { segments: 255 }],
    ["a start at a later granule", { shift: 2 ** 33 + 5 }],
    ["audio on the last page of headers", { audioOnHeaderPage: true, segments: 40 }],
  ])("a stream with %s gives the same sound", async (_, layout) => {
    const bytes = encode(codec);
    await expectSound(putTogether(await takeApart(bytes), layout), codec, await audioOf(bytes));
  });

  test("a chain plays end to end, and seeks", async () => {
    const links = [
      encode(codec),
      encode(codec, { serial: 2, frames: 777 }),
      encode(codec, { serial: 3, frames: 90_000 }),
    ];
    await expectSound(Buffer.concat(links), codec, join(...(await Promise.all(links.map(audioOf)))));
  });

  test("files joined with one serial number all play", async () => {
    const links = [
      encode(codec, { frames: 70_000 }),
      encode(codec, { frames: 9000 }),
      encode(codec, { frames: 60_000 }),
    ];
    const { channels, warnings } = await decodeBytes(Buffer.concat(links));
    expectSameAudio(channels, join(...(await Promise.all(links.map(audioOf)))));
    expect(warnings).toEqual([]);
  });

  test("a cut file plays what it has, even of its last page, with a warning", async () => {
    const bytes = putTogether(await takeApart(encode(codec)), { segments: 255 });
    const [whole, cut] = [await decodeBytes(bytes), await decodeBytes(bytes.subarray(0, bytes.length * 0.6))];
    expect(cut.frames / whole.frames).toBeGreaterThan(0.5);
    expectSameAudio(cut.channels, slice(whole.channels, 0, cut.frames));
    expect(cut.warnings).toEqual([expect.stringContaining("cut short")]);
  });

  test("a damaged page becomes silence, and what follows keeps its place", async () => {
    const bytes = putTogether(await takeApart(encode(codec)), { segments: 8 });
    const whole = await audioOf(bytes);
    const pages = splitPages(bytes);
    pages[pages.length >> 2][40] ^= 1;
    const { channels, warnings } = await decodeBytes(bytes);
    expectSameAudio(slice(channels, 0, 20_000), slice(whole, 0, 20_000));
    expectSameAudio(slice(channels, 130_000), slice(whole, 130_000), SEEK_TOLERANCE[codec]);
    expect(channels[0].filter((sample) => sample === 0).length).toBeGreaterThan(900);
    expect(warnings).toEqual([expect.stringContaining("replaced with silence")]);
  });

  test("junk between pages and after the last loses nothing", async () => {
    const bytes = encode(codec);
    const junk = "OggS\0junk".padEnd(5000, "x");
    await expectSound(bytesOf(...splitPages(bytes).flatMap((page) => [page, junk])), codec, await audioOf(bytes));
  });

  test.each([
    ["that checksums catch", undefined],
    ["behind valid checksums", repairChecksums],
  ])("damage %s ends in audio or a TuttiError", async (_, repair) => {
    const small = putTogether(await takeApart(encode(codec, { frames: 6000, channels: codec === "opus" ? 3 : 2 })), {
      segments: 4,
    });
    await expectSurvivesDamage(small, { repair, runs: 150 });
  });
});

describe.skipIf(!tools)("Ogg", () => {
  test("a first granule that falls short trims the start of Vorbis", async () => {
    const bytes = encode("vorbis");
    await expectSound(putTogether(await takeApart(bytes), { shift: -100 }), "vorbis", slice(await audioOf(bytes), 100));
  });

  test("loop tags are found behind cover art that spans pages", async () => {
    const bytes = encode("vorbis", { frames: 9000 });
    const parts = await takeApart(bytes);
    const tags = ["METADATA_BLOCK_PICTURE=".padEnd(900_000, "A"), "LOOPSTART=5", "LOOPEND=99999"];
    parts[1].packet = bytesOf("\x03vorbis", le(4, 0, 3), ...tags.flatMap((tag) => [le(4, tag.length), tag]), [1]);
    const { channels, loop } = await decodeBytes(putTogether(parts, { segments: 255 }));
    expectSameAudio(channels, await audioOf(bytes));
    expect(loop).toEqual({ startFrame: 5, endFrame: 9000 });
  });

  test("the audio of a video plays", async () => {
    const bytes = encode("vorbis");
    const video = ["-f", "lavfi", "-i", "testsrc=size=160x120:duration=6", "-i", scratch("out.ogg")];
    await expectSound(
      ffmpeg([...video, "-c:v", "libtheora", "-q:v", 10, "-c:a", "copy", "-f", "ogg", "-"]),
      "vorbis",
      await audioOf(bytes),
    );
  });

  test("a chain may change codec, and ends with a warning where the format changes", async () => {
    const links = [encode("vorbis", { frames: 5000 }), encode("opus", { frames: 7000, serial: 2 })];
    const mono = encode("vorbis", { frames: 5000, channels: 1, serial: 3 });
    const { channels, warnings } = await decodeBytes(Buffer.concat([...links, mono]));
    expectSameAudio(channels, join(await audioOf(links[0]), await audioOf(links[1])));
    expect(warnings).toEqual([expect.stringMatching(/stream 3 .* channel count differs/)]);
  });

  test("an unsupported codec is named", async () => {
    const speex = putTogether([{ packet: bytesOf("Speex   1.2") }, { packet: bytesOf("tags") }]);
    const refusal = { code: "unsupported-format", message: expect.stringContaining("holds Speex") };
    await expect(decodeBytes(speex)).rejects.toMatchObject(refusal);
  });

  test("damage to the Vorbis setup header ends in audio or a TuttiError", async () => {
    await expectSurvivesDamage(encode("vorbis", { frames: 3000 }), {
      repair: repairChecksums,
      headerBytes: 4000,
      runs: 300,
    });
  });

  test.each([
    ["2.5 ms packets", ["--framesize", 2.5]],
    ["60 ms packets", ["--framesize", 60, "--bitrate", 256]],
    ["speech coding", ["--speech", "--bitrate", 12]],
    ["hybrid coding", ["--speech", "--bitrate", 28]],
  ])("Opus with %s matches opusdec, and seeks", async (_, args) => {
    const bytes = encode("opus", { channels: 1, args });
    run("opusdec", ["--float", "--rate", 48000, scratch("out.ogg"), scratch("out.raw")]);
    await expectSound(bytes, "opus", deinterleave(readFileSync(scratch("out.raw")), 1), DECODER_TOLERANCE.opus);
  });

  test.each([
    ["two frames a packet", ["--framesize", 40]],
    ["three long frames a packet", ["--framesize", 60, "--bitrate", 900]],
    ["equal frames", ["--framesize", 40, "--hard-cbr"]],
    ["padding", ["--framesize", 60, "--hard-cbr", "--bitrate", 1500]],
  ])("surround Opus with %s matches ffmpeg", async (_, args) => {
    const bytes = encode("opus", { channels: 6, frames: 20_001, args });
    await expectSound(bytes, "opus", reference(bytes, "opus", 6, 20_001), DECODER_TOLERANCE.opus);
  });

  test("Opus packets of 120 ms at the highest bit rate decode", async () => {
    const options = ["-c:a", "libopus", "-b:a", "256k", "-frame_duration", 120];
    const bytes = ffmpeg(["-i", "-", ...options, "-f", "ogg", "-"], testWav(1, FRAMES));
    expect((await takeApart(bytes)).some(({ packet }) => packet.length > 3840)).toBe(true);
    await expectSound(bytes, "opus", reference(bytes, "opus", 1, FRAMES), DECODER_TOLERANCE.opus);
  });

  test("Vorbis whose granules were rounded to milliseconds seeks to the frame", async () => {
    const webm = ffmpeg(["-i", "-", "-c:a", "libvorbis", "-f", "webm", "-"], testWav(2, 3 * FRAMES, 44100));
    await expectExactSeeks(ffmpeg(["-i", "-", "-c:a", "copy", "-f", "ogg", "-"], webm), { seeks: 30 });
  });

  test("far into a stream with inexact granules, a seek lands on the frame without reading up to it", async () => {
    const parts = await takeApart(encode("vorbis", { channels: 8, frames: 7 * FRAMES, args: ["-q", 10] }));
    const rounded = parts.map(({ packet, granule }) => ({ packet, granule: granule && Math.round(granule / 48) * 48 }));
    const bytes = putTogether(rounded, { segments: 100 });
    const whole = await audioOf(bytes);
    const { decoder, traffic } = await openBytes(bytes);
    for (const frame of [1_300_000, 1_100_000, 1_200_000]) {
      traffic.bytes = 0;
      await decoder.seek(frame);
      expectSameAudio(await readFrames(decoder, 2000), slice(whole, frame, frame + 2000));
      expect(traffic.bytes).toBeLessThan(2 ** 19);
    }
  });

  test("Opus applies its output gain", async () => {
    const bytes = encode("opus", { frames: 9000 });
    const before = await audioOf(bytes);
    splitPages(bytes)[0].writeInt16LE(12 * 256, 28 + 16);
    const after = await audioOf(repairChecksums(bytes));
    expect(rms(after[0]) / rms(before[0])).toBeCloseTo(10 ** (12 / 20), 4);
    expect(peak(after[0])).toBeGreaterThan(1);
  });

  test("Opus channels with no stated meaning keep their order", async () => {
    const wav = testWav(6, 20_000);
    const bytes = ffmpeg(["-i", "-", "-c:a", "libopus", "-mapping_family", 255, "-f", "ogg", "-"], wav);
    const [original, decoded] = [await audioOf(wav), await audioOf(bytes)];
    for (const [c, samples] of decoded.entries())
      expect(rms(samples.map((x, i) => x - original[c][i]))).toBeLessThan(0.1);
    expect(decoded).toHaveLength(6);
  });

  test("a ten-minute file opens and seeks with a few reads", async () => {
    // Repeating the packets of a few seconds is much quicker than encoding.
    const [head, tags, ...audio] = await takeApart(encode("opus"));
    const repeated = Array.from({ length: 30_000 }, (_, i) => ({
      packet: audio[i % 200].packet,
      granule: 960 * (i + 1),
    }));
    const bytes = putTogether([head, tags, ...repeated], { segments: 80 });
    const { decoder, traffic } = await openBytes(bytes);
    expect(bytes.length).toBeGreaterThan(5e6);
    expect(decoder.frames / 48000).toBeCloseTo(600, 1);
    expect(traffic.reads).toBeLessThanOrEqual(4);

    await decoder.seek(100_000);
    const expected = await readFrames(decoder, 5000);
    for (const repeats of [140, 30, 77]) {
      traffic.reads = traffic.bytes = 0;
      await decoder.seek(100_000 + repeats * 200 * 960);
      expectSameAudio(await readFrames(decoder, 5000), expected, SEEK_TOLERANCE.opus);
      expect(traffic.reads).toBeLessThanOrEqual(4);
      expect(traffic.bytes).toBeLessThanOrEqual(256 * 1024);
    }
    decoder.close();
  });
});
