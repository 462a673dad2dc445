import { truncateSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { WavSampleEncoder, wavHeader } from "../../src/codecs/wav-writer.ts";
import { encodeWav } from "../../src/control/sounds/encode-wav.ts";
import { available } from "../support/requirements.ts";
import { fitTone, rms, sine } from "../support/signals.ts";
import {
  asAudioBuffer,
  decodeBytes,
  expectSameAudio,
  ffmpegDecode,
  run,
  scratchFolder,
  soxDecode,
  testAudio,
} from "./support.ts";

const scratch = scratchFolder();
const STEP_16 = 2 ** -15;
/** Half a step of rounding, and for 16 bits a step of dither. */
const WORST_ERROR = { float32: 0, int24: 2 ** -24, int16: 1.5 * STEP_16 };
const FORMATS = Object.keys(WORST_ERROR);

const roundTrip = async (channels: Float32Array[], format: string) =>
  (await decodeBytes(encodeWav(asAudioBuffer(channels), { format }))).channels;
const probe = (path: string, field: string) =>
  run("ffprobe", ["-v", "error", "-show_entries", `stream=${field}`, "-of", "csv=p=0", path])
    .toString()
    .trim();

describe.skipIf(!available("ffmpeg", "ffprobe", "sox"))("other tools read what encodeWav writes", () => {
  test.each(FORMATS.flatMap((format) => [1, 2, 6].map((count) => [format, count])))(
    "%s, %i channels",
    (format, count) => {
      const audio = testAudio(count, 4001);
      const bytes = Buffer.from(encodeWav(asAudioBuffer(audio, 44100), { format }));
      const path = scratch("out.wav");
      writeFileSync(path, bytes);
      expectSameAudio(ffmpegDecode(path, count), audio, WORST_ERROR[format]);
      // sox keeps 25 bits of a float.
      expectSameAudio(soxDecode(path, count), audio, WORST_ERROR[format] + 2 ** -24);
      expect(probe(path, "sample_rate")).toBe("44100");
      expect(bytes.length % 2).toBe(0);
      expect(bytes.readUint32LE(4)).toBe(bytes.length - 8);
    },
  );

  test.each([
    [4, "quad"],
    [6, "5.1"],
    [8, "7.1"],
  ])("%i channels are marked as %s", (count, layout) => {
    writeFileSync(scratch("out.wav"), encodeWav(asAudioBuffer(testAudio(count, 100))));
    expect(probe(scratch("out.wav"), "channel_layout")).toBe(layout);
  });

  test("past 4 GB the header becomes RF64 and keeps its length", () => {
    const layout = { sampleRate: 48000, channels: 2, format: "float32" };
    const frames = 600_000_000;
    const header = Buffer.from(wavHeader(layout, frames));
    expect(header.toString("latin1", 0, 4)).toBe("RF64");
    expect(header).toHaveLength(wavHeader(layout, 0).length);
    writeFileSync(scratch("sparse.wav"), header);
    truncateSync(scratch("sparse.wav"), header.length + 8 * frames);
    expect(probe(scratch("sparse.wav"), "duration_ts")).toBe(String(frames));
  });
});

describe("encodeWav", () => {
  test("writes floats by default, exactly", async () => {
    const audio = [Float32Array.of(1.5, -7, 1e-19)];
    expect((await decodeBytes(encodeWav(asAudioBuffer(audio)))).channels).toEqual(audio);
  });

  test.each([
    ["int16", 2 ** -15],
    ["int24", 2 ** -23],
  ])("%s turns down only what is near a peak above full scale, and keeps silence silent", async (format, step) => {
    const audio = new Float32Array(48000).fill(0.5).fill(0, -500);
    audio.set([1, -1], 10);
    audio.set([2, -2, Number.NaN], 1000);
    const [samples] = await roundTrip([audio], format);
    const errorIn = (from, to) => Math.max(...samples.subarray(from, to).map((x, i) => Math.abs(x - audio[from + i])));
    expect(Math.max(errorIn(0, 750), errorIn(20000, 48000))).toBeLessThanOrEqual(1.5 * step);
    expect([...samples.subarray(1000, 1003)]).toEqual([expect.closeTo(0.966, 3), expect.closeTo(-0.966, 3), 0]);
    expect([...samples.subarray(-500)]).toEqual(new Array(500).fill(0));
  });

  test("dither carries a tone smaller than half a step, under independent noise of half a step", async () => {
    const tone = sine(1000, 2, { amplitude: 0.4 * STEP_16, phase: 0.1 });
    const [left, right] = await roundTrip([tone, tone], "int16");
    const { amplitude, residual } = fitTone(left, 1000);
    expect(amplitude / STEP_16).toBeCloseTo(0.4, 1);
    expect(residual / Math.SQRT2 / STEP_16).toBeCloseTo(0.5, 1);
    expect(fitTone(left, 3000).amplitude / STEP_16).toBeLessThan(0.01);
    expect(rms(left.map((x, i) => x - right[i])) / STEP_16).toBeCloseTo(Math.SQRT1_2, 1);
  });

  test.each(FORMATS)("%s gives the same bytes when written in pieces", (format) => {
    const audio = testAudio(3, 1000);
    const layout = { sampleRate: 48000, channels: 3, format };
    const encoder = new WavSampleEncoder(layout);
    const pieces = [0, 300, 600, 900].map((from) => encoder.encode(audio.map((x) => x.subarray(from, from + 300))));
    const whole = Buffer.from(encodeWav(asAudioBuffer(audio), { format }));
    expect(Buffer.concat([wavHeader(layout, 1000), ...pieces]).equals(whole)).toBe(true);
  });

  const good = asAudioBuffer(testAudio(1, 10));
  test.each([
    [undefined, {}, /^audio must/],
    [good, "int16", /^encodeWav's options must/],
    [good, { bitDepth: 16 }, /has no "bitDepth"/],
    [good, { format: "int8" }, /^format must .* got "int8"/],
    [{ ...good, sampleRate: Number.NaN }, {}, /^audio\.sampleRate must/],
    [{ ...good, numberOfChannels: 0 }, {}, /^audio\.numberOfChannels must/],
    [{ ...good, length: 1.5 }, {}, /^audio\.length must/],
    [{ ...good, length: 11 }, {}, /^audio\.getChannelData must/],
  ])("wrong argument %# is named", (audio, options, message) => {
    expect(() => encodeWav(audio, options)).toThrow(message);
  });
});
