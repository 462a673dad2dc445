// Servers that misbehave, on real sockets. The clock is fake, so that no time limit is waited out.

import { createServer, type ServerResponse } from "node:http";
import { gzipSync } from "node:zlib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { openDecoder } from "../../src/codecs/open.ts";
import { encodeWav } from "../../src/control/sounds/encode-wav.ts";
import { openRanges } from "../../src/platform/decode/http.ts";
import { DecodeService } from "../../src/platform/decode/service.ts";
import { asAudioBuffer, testAudio, testContext } from "./support.ts";

const wavOf = (channels: Float32Array[]) => Buffer.from(encodeWav(asAudioBuffer(channels)));
const [left, right] = testAudio(2, 300_000);
const [file, otherFile] = [wavOf([left]), wavOf([right])];
const PAGE = "<html>Sign in to this network</html>";
const nextTask = () => new Promise<void>((resolve) => setImmediate(resolve));

beforeEach(() => void vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] }));
afterEach(() => void vi.useRealTimers());

/** Answers as a static server does. */
const ranged =
  (bytes: Buffer, headers = {}) =>
  (request, response) => {
    const [, from, to] = request.headers.range?.match(/(\d+)-(\d+)/)?.map(Number) ?? [];
    if (from === undefined) return whole(bytes, headers)(request, response);
    if (from >= bytes.length) return response.writeHead(416).end();
    const part = bytes.subarray(from, to + 1);
    const range = `bytes ${from}-${from + part.length - 1}/${bytes.length}`;
    return response.writeHead(206, { ...headers, "content-length": part.length, "content-range": range }).end(part);
  };
const whole =
  (bytes: Buffer | string, headers = {}) =>
  (_request, response) =>
    response.writeHead(200, { ...headers, "content-length": bytes.length }).end(bytes);

/** `answer` can be changed at any time. */
async function serve(answer) {
  const site = { answer, requests: 0, url: "" };
  const server = createServer((request, response) => {
    site.requests++;
    site.answer(request, response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  site.url = `http://127.0.0.1:${server.address().port}/a.wav`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return site;
}

async function open(answer) {
  const site = await serve(answer);
  const warnings = [];
  const remote = { name: "a.wav", url: site.url, signal: new AbortController().signal };
  const source = await openRanges(remote, (message) => warnings.push(message));
  const readsRight = async (offset: number) =>
    expect(file.subarray(offset, offset + 65536).equals(await source.read(offset, 65536))).toBe(true);
  return { site, source, warnings, readsRight };
}

/** Resolves with the decode thread's last reply. */
function load(type: string, files: object[]) {
  return new Promise((resolve) => {
    const reply = (message) => (message.type === "done" || message.type === "failed") && resolve(message);
    const open = (source, warn) => openDecoder(source, { ...testContext(), warn });
    const service = new DecodeService({ openDecoder: open, nextTask, reply });
    service.handle({ type, id: 1, files, reduction: {} });
  });
}

async function until(condition: () => boolean) {
  while (!condition()) await nextTask();
}

test.each([
  ["as HTML", whole(PAGE, { "content-type": "text/html" })],
  ["with no type", whole(PAGE)],
  ["by ranges", ranged(Buffer.from(PAGE.repeat(9000)), { "content-type": "text/html" })],
])("a page that comes %s in mid-stream is not taken for the file, which is asked for again", async (_, page) => {
  const { site, readsRight } = await open(ranged(file));
  site.answer = (request, response) => (site.requests < 4 ? page : ranged(file))(request, response);
  await readsRight(200_000);
});

test("a range other than the one asked for is not taken for it", async () => {
  const { site, readsRight } = await open(ranged(file));
  const fromStart = (_request, response) => ranged(file)({ headers: { range: "bytes=0-65535" } }, response);
  site.answer = (request, response) => (site.requests < 3 ? fromStart : ranged(file))(request, response);
  await readsRight(200_000);
});

test.each([
  ["a new size", {}, ranged(Buffer.concat([file, file]))],
  ["a size below the range", {}, ranged(file.subarray(0, 70_000))],
  ["a new version", { etag: '"1"' }, ranged(otherFile, { etag: '"2"' })],
  ["nothing in the headers", {}, ranged(otherFile)],
  ["the whole of it", {}, whole(otherFile)],
])("a change of content that shows by %s fails the read", async (_, headers, answer) => {
  const { site, source } = await open(ranged(file, headers));
  site.answer = answer;
  await expect(source.read(200_000, 65536)).rejects.toMatchObject({ code: "file-changed" });
});

test("so does a change after the start, from a server that names no version", async () => {
  const { site, source, readsRight } = await open(ranged(file));
  await readsRight(100_000);
  site.answer = ranged(Buffer.concat([file.subarray(0, 70_000), otherFile.subarray(70_000)]));
  await expect(source.read(200_000, 65536)).rejects.toMatchObject({ code: "file-changed" });
});

test("the same bytes under a new version go on, and are compared once", async () => {
  const { site, readsRight } = await open(ranged(file, { etag: '"1"' }));
  site.answer = ranged(file, { etag: '"2"' });
  await readsRight(100_000);
  site.requests = 0;
  await readsRight(200_000);
  expect(site.requests).toBe(1);
});

test("a server that stops honouring ranges is asked for the file once", async () => {
  const { site, readsRight, warnings } = await open(ranged(file));
  [site.answer, site.requests] = [whole(file), 0];
  for (let offset = 65536; offset < file.length; offset += 65536) await readsRight(offset);
  expect([site.requests, warnings]).toEqual([1, [expect.stringContaining("held in memory")]]);
});

test("a file that is stored gzipped and served by ranges is fetched whole", async () => {
  const { source, readsRight } = await open(ranged(gzipSync(file), { "content-encoding": "gzip" }));
  expect(source.size).toBe(file.length);
  await readsRight(200_000);
});

test("a request for a piece that hangs is made again, and given up within 30 s", async () => {
  const { site, source } = await open(ranged(file));
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  [site.answer, site.requests] = [() => {}, 0];
  const start = performance.now();
  const failure = source.read(200_000, 65536).catch((error) => error);
  for (const [before, seconds] of [8, 8, 8, 4].entries()) {
    await until(() => site.requests > before);
    vi.advanceTimersByTime(1000 * seconds);
  }
  expect([(await failure).code, performance.now() - start]).toEqual(["read-failed", 28_000]);
});

test.each(["decode", "openStream"])("%s tries the next entry within 30 s of a server's silence", async (type) => {
  const site = await serve(() => {});
  const spelling = { name: "a.wav", url: site.url };
  const reply = load(type, [spelling, spelling, { name: "b.wav", bytes: file }]);
  await until(() => site.requests > 0);
  vi.advanceTimersByTime(29_000);
  expect([(await reply).result.name, site.requests]).toEqual(["b.wav", 1]);
});

/** Sends a little more each second, once the client has read what came before. */
async function trickle(headers: object, seconds: number) {
  let response: ServerResponse;
  const site = await serve((_, given) => {
    response = given.writeHead(200, headers);
    response.write(file.subarray(0, 100));
  });
  const read = vi.spyOn(ReadableStreamDefaultReader.prototype, "read");
  onTestFinished(() => read.mockRestore());
  let last: object | undefined;
  const reply = load("openStream", [{ name: "a.wav", url: site.url }]).then((message) => (last = message));
  for (let second = 1; second <= seconds && !last; second++) {
    await until(() => read.mock.calls.length > second || last !== undefined);
    vi.advanceTimersByTime(1000);
    response.write(file.subarray(100 * second, 100 * (second + 1)));
  }
  response.end(file.subarray(100 * (seconds + 1)));
  return reply;
}

test.each([{}, { "icy-br": 128, "content-length": 2 ** 29 }])(
  "an endless response with %o is refused within 30 s",
  async (headers) => {
    expect((await trickle(headers, 29)).error).toMatchObject({
      code: "read-failed",
      message: expect.stringContaining("does not end"),
    });
  },
);

test("a slow file is waited for", async () => {
  expect((await trickle({ "content-length": file.length }, 90)).result.frames).toBe(300_000);
});
