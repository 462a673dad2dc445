import { describe, expect, test, vi } from "vitest";
import { bytesSource } from "../../src/codecs/byte-source.ts";
import { openDecoder } from "../../src/codecs/open.ts";
import { encodeWav } from "../../src/control/sounds/encode-wav.ts";
import { TuttiError } from "../../src/protocol/errors.ts";
import { bytesOf } from "./chunk-files.ts";
import { asAudioBuffer, decodeBytes, testAudio, testContext } from "./support.ts";

const audio = testAudio(2, 300);
const wav = encodeWav(asAudioBuffer(audio));
const rejection = (promise: Promise<unknown>) => promise.then(expect.unreachable, (error) => error);

function id3(size: number, { footer = false } = {}) {
  const sizeBytes = [21, 14, 7, 0].map((shift) => (size >> shift) & 0x7f);
  return bytesOf("ID3", [4, 0, footer ? 0x10 : 0], sizeBytes, new Uint8Array(size + (footer ? 10 : 0)).fill(0xff));
}

/** Opens a file with a user's codec that claims every file. */
function openCustom(overrides = {}, context = testContext()) {
  const decoder = { sampleRate: 8000, channels: 1, frames: 100, read() {}, seek() {}, close() {}, ...overrides };
  return openDecoder(bytesSource("a.xyz", wav), context, [
    { name: "xyz", detect: () => true, open: async () => decoder },
  ]);
}

describe("openDecoder", () => {
  test.each([
    ["a tag larger than the first read", id3(300_000)],
    ["two tags, one with a footer", bytesOf(id3(50, { footer: true }), id3(7))],
    ["a tag with padding that it does not count", bytesOf(id3(50), new Uint8Array(9000))],
  ])("steps over %s", async (_, tags) => {
    expect((await decodeBytes(bytesOf(tags, wav))).channels).toEqual(audio);
  });

  test.each([
    ["", "empty-file", "the file is empty"],
    [id3(20), "empty-file", "ID3 tag and no audio"],
    ["\xef\xbb\xbf\n<!DOCTYPE html><title>404</title>", "unsupported-format", "an HTML page"],
    ['<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "unsupported-format", "an XML document"],
    ['{ "error": "not found" }', "unsupported-format", "JSON"],
    ["version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "unsupported-format", "git lfs pull"],
    ["Not Found\n", "unsupported-format", '"Not Found"'],
    ["MThd\0\0\0\x06", "unsupported-format", "MIDI"],
    [bytesOf("song".padEnd(44, "\0"), "SCRM"), "unsupported-format", "a tracker module"],
    [bytesOf("song".padEnd(20, "\0"), "!Scream!"), "unsupported-format", "a tracker module"],
    [bytesOf("song".padEnd(1080, "\0"), "16CH"), "unsupported-format", "a tracker module"],
    // Its samples hold a chain of MP3 headers.
    [
      bytesOf("song".padEnd(1080, "\0"), "M.K.", "\xff\xfb\x90".padEnd(417, "\0").repeat(4)),
      "unsupported-format",
      "a tracker module",
    ],
    [[1, 2, 0xfe], "unsupported-format", "starts with 01 02 fe"],
  ])("refusal %# names the file and the cause", async (content, code, cause) => {
    const error = await rejection(decodeBytes(bytesOf(content)));
    expect(error).toBeInstanceOf(TuttiError);
    expect(error.code).toBe(code);
    expect(error.message).toMatch(/^sound\.bin: /);
    expect(error.message).toContain(cause);
  });

  test("tries a user's codecs before its own", async () => {
    expect((await openCustom()).sampleRate).toBe(8000);
  });

  test.each([{ sampleRate: 2999 }, { sampleRate: 768_001 }, { channels: 33 }])(
    "refuses %o and closes it",
    async (format) => {
      const close = vi.fn();
      expect((await rejection(openCustom({ ...format, close }))).code).toBe("limit-exceeded");
      expect(close).toHaveBeenCalledOnce();
    },
  );

  test("does not blame the file for what a decoder throws", async () => {
    const fail = () => Promise.reject(new RangeError("out of bounds"));
    const decoder = await openCustom({ read: fail, seek: fail });
    for (const error of [await rejection(decoder.read()), await rejection(decoder.seek(1))]) {
      expect(error).toBeInstanceOf(TuttiError);
      expect(error).toMatchObject({
        code: "decoder-failed",
        message: expect.stringMatching(/^a\.xyz: its decoder failed.*out of bounds/),
      });
    }
  });

  test("tells a failing source from a damaged file, and names the file once", async () => {
    const openFailing = (thrown: Error) =>
      rejection(openDecoder({ name: "a.wav", size: 99, read: () => Promise.reject(thrown) }, testContext()));
    expect(await openFailing(new Error("EIO"))).toMatchObject({
      code: "read-failed",
      message: expect.stringContaining("EIO"),
    });
    expect(await openFailing(new TuttiError("not-found", "a.wav: 404"))).toMatchObject({
      code: "not-found",
      message: "a.wav: 404",
    });
  });

  test("tells a library that fails to load from a damaged file", async () => {
    const context = testContext({ opus: () => Promise.reject(new Error("blocked")) });
    const codec = { name: "xyz", detect: () => true, open: (_, { libraries }) => libraries.opus() };
    const error = await rejection(openDecoder(bytesSource("a.xyz", wav), context, [codec]));
    expect(error).toMatchObject({ code: "module-failed", message: expect.stringMatching(/^a\.xyz: .*opus.*blocked/) });
  });

  test("refuses a piece of the wrong shape, and reads after closing", async () => {
    const decoder = await openCustom({ channels: 2, read: async () => [new Float32Array(4), new Float32Array(3)] });
    expect((await rejection(decoder.read())).code).toBe("decoder-failed");
    decoder.close();
    expect((await rejection(decoder.read())).code).toBe("closed");
  });

  test("silences samples that are not finite with one warning, and keeps peaks above 1", async () => {
    const samples = Float32Array.of(2.5, Number.NaN, Number.NEGATIVE_INFINITY, -3);
    const { channels, warnings } = await decodeBytes(encodeWav(asAudioBuffer([samples, samples])));
    expect([...channels[1]]).toEqual([2.5, 0, 0, -3]);
    expect(warnings).toEqual([expect.stringMatching(/^sound\.bin: .*NaN/)]);
  });

  test.each([
    [-5, 500, { startFrame: 0, endFrame: 100 }],
    [100, 200, undefined],
    [30, 20, undefined],
    [Number.NaN, 20, undefined],
  ])("fits a loop from %d to %d into the sound", async (startFrame, endFrame, loop) => {
    expect((await openCustom({ loop: { startFrame, endFrame } })).loop).toEqual(loop);
  });
});
