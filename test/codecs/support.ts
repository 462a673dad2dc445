import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect } from "vitest";
import { bytesSource } from "../../src/codecs/byte-source.ts";
import type { CodecLibraries } from "../../src/codecs/codec.ts";
import { openDecoder } from "../../src/codecs/open.ts";
import { encodeWav } from "../../src/control/sounds/encode-wav.ts";
import { decodeWhole } from "../../src/platform/decode/decode-whole.ts";
import { TuttiError } from "../../src/protocol/errors.ts";
import { sharedPath, sized } from "../support/requirements.ts";
import { maxDifference, noise, rms } from "../support/signals.ts";

export const FILE_NAME = "sound.bin";

/** Libraries to use in place of the real ones. */
type Overrides = Partial<CodecLibraries>;

/** A context with the real libraries, which keeps its warnings. */
export function testContext(overrides: Overrides = {}) {
  const warnings: string[] = [];
  const libraries = {
    vorbis: () => import("../../dist/platform/node/vorbis.js"),
    opus: () => import("libopus-wasm"),
    formats: () => import("../../src/codecs/rare-formats.ts"),
    mp3: () => import("../../src/codecs/mpeg/minimp3.generated.ts"),
    platform: () => Promise.reject(new Error("this test has no platform decoders")),
    ...overrides,
  };
  return { warnings, libraries, warn: (message: string) => void warnings.push(message) };
}

/** Opens bytes through a source that counts what is read. */
export async function openBytes(bytes: Uint8Array, libraries?: Overrides) {
  const context = testContext(libraries);
  const source = bytesSource(FILE_NAME, bytes);
  const traffic = { reads: 0, bytes: 0 };
  const read = async (offset: number, length: number) => {
    const piece = await source.read(offset, length);
    traffic.reads++;
    traffic.bytes += piece.length;
    return piece;
  };
  return { decoder: await openDecoder({ ...source, read }, context), warnings: context.warnings, traffic };
}

export async function decodeBytes(bytes: Uint8Array, libraries?: Overrides) {
  const { decoder, warnings } = await openBytes(bytes, libraries);
  const statedFrames = decoder.frames;
  const { sampleRate, frames, loop, markers, channels } = await decodeWhole(decoder, { storage: "float32" });
  const floats = channels.map((buffer) => new Float32Array(buffer).slice());
  return { sampleRate, frames, loop, markers, channels: floats, statedFrames, warnings };
}

/** The next `frames` of a decoder, or fewer at its end. */
export async function readFrames(decoder, frames: number) {
  const channels = Array.from({ length: decoder.channels }, () => new Float32Array(frames));
  let filled = 0;
  while (filled < frames) {
    const piece = await decoder.read();
    if (!piece) break;
    for (const [c, samples] of channels.entries()) samples.set(piece[c].subarray(0, frames - filled), filled);
    filled += piece[0].length;
  }
  return channels.map((samples) => samples.subarray(0, filled));
}

export function expectSameAudio(actual: Float32Array[], expected: Float32Array[], tolerance = 0, label = "") {
  const lengths = (channels: Float32Array[]) => channels.map((samples) => samples.length);
  expect(lengths(actual), label).toEqual(lengths(expected));
  for (const [c, samples] of actual.entries()) {
    expect(maxDifference(samples, expected[c]), `${label} channel ${c}`).toBeLessThanOrEqual(tolerance);
  }
}

export const sharedFormat = (file: string) => readFileSync(sharedPath("formats", file));

/** The manifest's entries whose file names match. */
export function manifest(pattern: RegExp) {
  return JSON.parse(sharedFormat("manifest.json").toString()).filter(({ file }) => pattern.test(file));
}

export async function expectManifest(entry, { frameSlack = 0, rmsTolerance = 1e-4, libraries = {} } = {}) {
  const decoded = await decodeBytes(sharedFormat(entry.file), libraries);
  expect(decoded.sampleRate).toBe(entry.sampleRate);
  expect(decoded.channels).toHaveLength(entry.channels);
  expect(Math.abs(decoded.frames - entry.frames), `${decoded.frames} frames`).toBeLessThanOrEqual(frameSlack);
  expect(decoded.loop).toEqual(entry.loop && { startFrame: entry.loop.start, endFrame: entry.loop.end });
  for (const [c, level] of entry.rms.entries()) {
    const error = Math.abs(rms(decoded.channels[c]) - level);
    expect(error, `level of channel ${c}`).toBeLessThanOrEqual(level * rmsTolerance + 1e-8);
  }
  return decoded;
}

/** Seeks back and forth, to both ends and past the end, and compares what follows with a whole decode. */
export async function expectExactSeeks(bytes: Uint8Array, { tolerance = 0, libraries = {}, seeks = 8 } = {}) {
  const { channels, frames } = await decodeBytes(bytes, libraries);
  const { decoder } = await openBytes(bytes, libraries);
  const scattered = Array.from(noise(seeks, { seed: frames }), (x) => Math.floor((x + 0.5) * frames));
  for (const frame of [...scattered, frames - 1, 0, frames, 1, frames + 5000, Math.max(0, frames - 3000), 0]) {
    await decoder.seek(frame);
    const expected = channels.map((samples) => samples.subarray(frame, frame + 6000));
    expectSameAudio(await readFrames(decoder, 6000), expected, tolerance, `after a seek to ${frame},`);
  }
  decoder.close();
}

const MAX_DAMAGED_BYTES = 64 * 2 ** 20;

/**
 * Overwrites, removes and cuts off bytes, half of the time within the first `headerBytes`. Every result must end in
 * finite audio of a modest size or a `TuttiError` that names the file. `repair` can put checksums right again, so that
 * the damage reaches the code behind them.
 */
export async function expectSurvivesDamage(
  bytes: Uint8Array,
  { runs = 100, headerBytes = 128, libraries = {}, repair = (damaged: Uint8Array) => damaged } = {},
) {
  const place = fc.oneof(fc.nat(Math.min(headerBytes, bytes.length - 1)), fc.nat(bytes.length - 1));
  const extreme = fc.tuple(fc.constantFrom(0, 0x7f, 0x80, 0xff), fc.integer({ min: 1, max: 8 }));
  const patch = fc.oneof(
    fc.uint8Array({ minLength: 1, maxLength: 4 }),
    extreme.map(([value, length]) => new Uint8Array(length).fill(value)),
  );
  const damage = fc.record({
    patches: fc.array(fc.tuple(place, patch), { maxLength: 4 }),
    hole: fc.oneof(
      { arbitrary: fc.constant([0, 0]), weight: 3 },
      { arbitrary: fc.tuple(place, fc.nat(600)), weight: 1 },
    ),
    length: fc.oneof({ arbitrary: fc.constant(bytes.length), weight: 3 }, { arbitrary: place, weight: 1 }),
    seekTo: fc.nat(100_000),
  });
  const survives = async ({ patches, hole: [holeAt, holeLength], length, seekTo }) => {
    const copy = new Uint8Array(bytes);
    for (const [at, values] of patches) copy.set(values.subarray(0, copy.length - at), at);
    copy.copyWithin(holeAt, holeAt + holeLength);
    const damaged = repair(copy.subarray(0, Math.min(length, Math.max(holeAt, copy.length - holeLength))));
    try {
      const { channels, frames } = await decodeBytes(damaged, libraries);
      expect(4 * frames * channels.length).toBeLessThan(MAX_DAMAGED_BYTES);
      expect(channels.every((samples) => samples.every(Number.isFinite))).toBe(true);
      const { decoder } = await openBytes(damaged, libraries);
      await decoder
        .seek(seekTo)
        .then(() => decoder.read())
        .finally(() => decoder.close());
    } catch (error) {
      if (!(error instanceof TuttiError) || error.code === "decoder-failed") throw error;
      expect(error.message.startsWith(`${FILE_NAME}: `), error.message).toBe(true);
    }
  };
  const numRuns = runs * Number(process.env.TUTTI_DAMAGE_FACTOR ?? sized(1, 20));
  await fc.assert(fc.asyncProperty(damage, survives), { seed: 1, numRuns });
}

/** Gives paths in a folder that is removed after the calling file's tests. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "tutti-codecs-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name: string) => join(folder, name);
}

/** Runs a program and returns what it printed. */
export function run(program: string, args: (string | number)[], input?: Uint8Array) {
  return execFileSync(program, args.map(String), { input, maxBuffer: 2 ** 30, stdio: "pipe" });
}

export const ffmpeg = (args: (string | number)[], input?: Uint8Array) =>
  run("ffmpeg", ["-v", "error", "-y", ...args], input);

/** Planar audio from interleaved little-endian floats. */
export function deinterleave(raw: Uint8Array, channels: number) {
  const samples = new Float32Array(new Uint8Array(raw).buffer);
  const length = samples.length / channels;
  return Array.from({ length: channels }, (_, c) => Float32Array.from({ length }, (_, i) => samples[i * channels + c]));
}

export const ffmpegDecode = (path: string, channels: number, inputArgs: string[] = []) =>
  deinterleave(ffmpeg([...inputArgs, "-i", path, "-f", "f32le", "-"]), channels);

export const soxDecode = (path: string, channels: number) =>
  deinterleave(run("sox", [path, "-t", "f32", "-L", "-"]), channels);

/** A different tone on each channel, with bursts of noise that make encoders switch block sizes. */
export function testAudio(channels: number, frames: number, sampleRate = 48000) {
  return Array.from({ length: channels }, (_, c) => {
    const step = (2 * Math.PI * (70 + 43 * c)) / sampleRate;
    return noise(frames, { seed: c + 1 }).map((x, i) => 0.4 * Math.sin(step * i) + x * (i % 9000 < 400 ? 0.5 : 0.02));
  });
}

export function asAudioBuffer(channels: Float32Array[], sampleRate = 48000) {
  const getChannelData = (channel: number) => channels[channel];
  return { sampleRate, numberOfChannels: channels.length, length: channels[0].length, getChannelData };
}

/** `testAudio` as a 24-bit WAV file, to hand to an encoder. */
export const testWav = (channels: number, frames: number, sampleRate = 48000) =>
  encodeWav(asAudioBuffer(testAudio(channels, frames, sampleRate), sampleRate), { format: "int24" });
