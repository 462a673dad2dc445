import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ID } from "../../src/codecs/matroska/ebml.ts";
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
  run,
  scratchFolder,
  sharedFormat,
  testWav,
} from "./support.ts";

const scratch = scratchFolder();
const FRAMES = 150_001;
const MINUS_60_DB = 1e-3;
const VIDEO = ["-f", "lavfi", "-i", "testsrc=d=3:s=64x64:r=10"];

function encode(args: (string | number)[], { channels = 2, frames = FRAMES } = {}) {
  ffmpeg(["-i", "-", ...args, "-bitexact", "-f", "matroska", scratch("out.mkv")], testWav(channels, frames));
  return readFileSync(scratch("out.mkv"));
}

/** The codec's header and the packets of the latest encoded file, by ffprobe. */
function demux() {
  const args = ["-v", "error", "-show_data", "-show_packets", "-show_streams", "-of", "json", scratch("out.mkv")];
  const { packets, streams } = JSON.parse(run("ffprobe", args).toString());
  const fromDump = (dump: string) =>
    Buffer.from(
      dump
        .split("\n")
        .map((line) => line.slice(10, 50).replaceAll(" ", ""))
        .join(""),
      "hex",
    );
  return { header: fromDump(streams[0].extradata), packets: packets.map(({ data }) => fromDump(data)) };
}

const uint32 = (value: number) => Buffer.from((value >>> 0).toString(16).padStart(8, "0"), "hex");
const idBytes = (id: number) => Buffer.from(id.toString(16), "hex");
const element = (id: number, ...parts) => {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([idBytes(id), uint32(0x10000000 + body.length), body]);
};
const unknownSize = (id: number, ...parts) => Buffer.concat([idBytes(id), Buffer.of(0xff), ...parts]);

/** The flags of a block, and what follows them before the packets. */
const LACINGS = {
  Xiph: (sizes) => [
    2,
    sizes.length,
    ...sizes.flatMap((size) => [...Array(Math.floor(size / 255)).fill(255), size % 255]),
  ],
  fixed: (sizes) => [4, sizes.length],
  EBML: (sizes) => {
    const numbers = sizes.map((size, i) => (i === 0 ? size : size - sizes[i - 1] + 8191));
    return [6, sizes.length, ...numbers.flatMap((number) => [0x40 | (number >> 8), number & 0xff])];
  },
};

/** Opus as a live recorder writes it: no sizes, duration or cues. Five packets share a block. */
function liveOpus({ header, packets }, lacing, { tail = [] } = {}) {
  const clusters = [];
  for (let i = 0; i < packets.length; i += 5) {
    const laced = packets.slice(i, i + 5);
    const head = [0x81, 0, 0, ...LACINGS[lacing](laced.slice(0, -1).map(({ length }) => length))];
    const last = i + 5 >= packets.length;
    const block = last
      ? element(ID.blockGroup, ...tail, element(ID.block, head, ...laced))
      : element(ID.simpleBlock, head, ...laced);
    clusters.push(unknownSize(ID.cluster, element(ID.timestamp, uint32(i * 20)), block));
  }
  const fields = [
    element(ID.trackNumber, [1]),
    element(ID.trackType, [2]),
    element(ID.codecId, "A_OPUS"),
    element(ID.codecPrivate, header),
  ];
  return Buffer.concat([
    element(ID.ebml),
    unknownSize(ID.segment, element(ID.tracks, element(ID.trackEntry, ...fields)), ...clusters),
  ]);
}

describe.runIf(available("shared"))("public Matroska files", () => {
  test.each(available("shared") ? manifest(/\.(webm|mka)$/) : [])("$file", async (entry) => {
    const { statedFrames, warnings } = await expectManifest(entry);
    expect([statedFrames, warnings]).toEqual([entry.frames, []]);
    await expectExactSeeks(sharedFormat(entry.file), { tolerance: MINUS_60_DB, seeks: 4 });
  });
});

describe.runIf(available("ffmpeg", "ffprobe"))("generated Matroska", () => {
  test.each([
    ["stereo", [], 2],
    ["5.1", [], 6],
    ["packets of 2.5 ms, which timestamps cannot place", ["-frame_duration", 2.5], 1],
    ["a video track in front", [...VIDEO, "-map", 1, "-map", 0, "-c:v", "libvpx"], 2],
    ["no duration or cues", ["-live", 1], 2],
  ])("Opus with %s is gapless, matches ffmpeg and seeks", async (_, args, channels) => {
    const bytes = encode([...args, "-c:a", "libopus"], { channels });
    const decoded = await decodeBytes(bytes);
    expect([decoded.frames, decoded.statedFrames, decoded.warnings]).toEqual([FRAMES, FRAMES, []]);
    const reference = ffmpegDecode(scratch("out.mkv"), channels, ["-c:a", "libopus", "-request_sample_fmt", "flt"]);
    expectSameAudio(decoded.channels, reference, 1e-4);
    await expectExactSeeks(bytes, { tolerance: MINUS_60_DB, seeks: 4 });
  });

  test.each([1, 6])("Vorbis with %i channels matches ffmpeg and seeks", async (channels) => {
    const bytes = encode(["-c:a", "libvorbis"], { channels });
    expectSameAudio((await decodeBytes(bytes)).channels, ffmpegDecode(scratch("out.mkv"), channels), 1e-5);
    await expectExactSeeks(bytes);
  });

  test("AAC matches ffmpeg", async () => {
    const { channels } = await decodeBytes(encode(["-c:a", "aac"]), { platform: async () => ffmpegDecoders });
    expectSameAudio(channels, ffmpegDecode(scratch("out.mkv"), 2), 1e-6);
  });

  test.each(["Xiph", "EBML", "fixed"])("%s lacing in clusters of unknown size gives the same audio", async (lacing) => {
    const plain = encode(["-c:a", "libopus", "-b:a", "128k", "-vbr", lacing === "fixed" ? "off" : "on"]);
    const track = demux();
    const padding = track.packets.length * 960 - 312 - FRAMES;
    const live = liveOpus(track, lacing, {
      tail: [element(ID.discardPadding, uint32(Math.round((padding * 1e9) / 48000)))],
    });
    const decoded = await decodeBytes(live);
    expectSameAudio(decoded.channels, (await decodeBytes(plain)).channels);
    expect(decoded.warnings).toEqual([]);
    await expectExactSeeks(live, { tolerance: MINUS_60_DB, seeks: 4 });
  });

  test("negative padding drops the start of its block", async () => {
    encode(["-c:a", "libopus"], { channels: 1, frames: 9000 });
    const track = demux();
    const [whole] = (await decodeBytes(liveOpus(track, "Xiph"))).channels;
    const trimmed = await decodeBytes(liveOpus(track, "Xiph", { tail: [element(ID.discardPadding, uint32(-1e6))] }));
    const block = 5 * 960 - 312;
    expectSameAudio(trimmed.channels, [whole.filter((_, i) => i < block || i >= block + 48)]);
  });

  test("reads loop tags", async () => {
    const bytes = encode(["-c:a", "libopus", "-metadata", "loopstart=4800", "-metadata:s:a", "LOOPEND=96000"]);
    expect((await decodeBytes(bytes)).loop).toEqual({ startFrame: 4800, endFrame: 96000 });
  });

  test("finds tags that follow the audio", async () => {
    const bytes = encode(["-c:a", "libopus", "-metadata", "LOOPSTART=4800"]);
    const tagsId = idBytes(ID.tags);
    const [pointer, tags] = [bytes.indexOf(tagsId), bytes.lastIndexOf(tagsId)];
    const moved = Buffer.concat([bytes, bytes.subarray(tags, bytes.indexOf(idBytes(ID.cluster)))]);
    moved.write("LOOPSTOPS", bytes.indexOf("LOOPSTART"));
    // The seek head's entry for the tags holds their position in two bytes, three bytes after their id.
    moved.writeUInt16BE(bytes.readUInt16BE(pointer + 7) + bytes.length - tags, pointer + 7);
    expect((await decodeBytes(moved)).loop).toEqual({ startFrame: 4800, endFrame: FRAMES });
  });

  test("a long file opens from its start, with the length that it states", async () => {
    const bytes = encode(["-c:a", "libopus", "-b:a", "500k", "-compression_level", 0], { frames: 30 * 48000 });
    const { decoder, traffic } = await openBytes(bytes);
    expect(Math.abs(decoder.frames - 30 * 48000)).toBeLessThan(100);
    expect(traffic.bytes).toBeLessThan(bytes.length / 4);
    decoder.close();
  });

  test("a cut file plays what it has, with a warning", async () => {
    const bytes = encode(["-c:a", "libopus"]);
    const [whole, cut] = [await decodeBytes(bytes), await decodeBytes(bytes.subarray(0, bytes.length >> 1))];
    expect(cut.frames).toBeGreaterThan(FRAMES * 0.4);
    expectSameAudio(
      cut.channels,
      whole.channels.map((samples) => samples.subarray(0, cut.frames)),
    );
    expect(cut.warnings).toEqual([expect.stringMatching(/cut short/)]);
  });

  test("damage costs only the rest of its cluster", async () => {
    const bytes = encode(["-c:a", "libopus", "-cluster_time_limit", 200]);
    const decoded = await decodeBytes(bytes.fill(0, 10000, 11000));
    expect(decoded.frames).toBeGreaterThan(FRAMES - 24000);
    expect(decoded.warnings).toContainEqual(expect.stringMatching(/skipped/));
  });

  test.each([
    [["-c:a", "ac3"], /A_AC3/],
    [[...VIDEO, "-an", "-c:v", "libvpx"], /no audio track/],
  ])("says what it cannot play (%#)", async (args, message) => {
    const error = { code: "unsupported-format", message: expect.stringMatching(message) };
    await expect(decodeBytes(encode(args, { frames: 1000 }))).rejects.toMatchObject(error);
  });

  test.each(["libopus", "libvorbis"])("%s survives damage", async (codec) => {
    await expectSurvivesDamage(encode(["-c:a", codec], { frames: 10000 }), { headerBytes: 600 });
  });

  test.each(["Xiph", "EBML"])("%s lacing survives damage", async (lacing) => {
    encode(["-c:a", "libopus", "-b:a", "8k"], { frames: 20000 });
    await expectSurvivesDamage(liveOpus(demux(), lacing));
  });
});
