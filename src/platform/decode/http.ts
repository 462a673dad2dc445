// Files from a server: whole for a load, and in pieces by range requests for a stream.

import { bytesSource, joinBytes, PIECE_BYTES, textAt } from "../../codecs/byte-source.ts";
import type { ByteSource } from "../../codecs/codec.ts";
import { changedFile } from "../../codecs/errors.ts";
import { MAX_DECODED_BYTES } from "../../codecs/limits.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";

/** A server is given up after this long without a byte, and so is a response that shows no sign of being a file. */
const PATIENCE_SECONDS = 28;
/** A request for a piece of a stream is made again sooner, since a new connection often gets through. */
const PIECE_SECONDS = 8;
const MAX_RETRY_MILLISECONDS = 2000;
/** How much of its start, and of its latest piece, is compared where a server names no version of a file. */
const SAMPLE_BYTES = 4096;

/** A file on a server. `signal` ends every request for it. */
interface RemoteFile {
  name: string;
  url: string;
  signal: AbortSignal;
  /** Whether a browser must ask the server, whatever its cache holds. */
  fresh?: boolean;
  /** The most bytes that it may have. */
  limit?: number;
}

export const tooLarge = (name: string, limit: number): TuttiError =>
  new TuttiError("limit-exceeded", `${name}: it is over ${limit / 2 ** 20} MiB`);

type BodyReader = (onProgress?: (fraction: number) => void) => Promise<Uint8Array>;

/** The requests under way on this thread, oldest first. */
const openRequests = new Set<{ origin: string; answered: boolean; silentSeconds: number }>();

/** Hands the response to `use`, and drops whatever that leaves unread. It fails with a `TuttiError`, also on silence. */
async function request<Result>(
  { name, url, signal, fresh, limit = Infinity }: RemoteFile,
  init: RequestInit,
  use: (response: Response, body: BodyReader) => Promise<Result>,
  patienceSeconds = PATIENCE_SECONDS,
): Promise<Result> {
  const own = { origin: url.split("/", 3).join(), answered: false, silentSeconds: 0 };
  // For a response that may be endless.
  let secondsLeft = Number.POSITIVE_INFINITY;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timeOut = (reason: string): void => controller.abort(new DOMException(reason, "TimeoutError"));
  // Ticks are counted, so that time in which this thread did not run is not held against the server.
  const timer = setInterval(() => {
    if (++own.silentSeconds >= patienceSeconds) timeOut(`the server sent nothing for ${patienceSeconds} s`);
    if (--secondsLeft <= 0) timeOut("the response does not end, like a live broadcast");
  }, 1000);

  /** A browser opens few connections to a server, so later requests may only be waiting for this one. */
  function noteProgress(): void {
    own.silentSeconds = 0;
    let isLater = false;
    for (const other of openRequests) {
      if (isLater && !other.answered && other.origin === own.origin) other.silentSeconds = 0;
      isLater ||= other === own;
    }
  }

  async function readBody(response: Response, onProgress?: (fraction: number) => void): Promise<Uint8Array> {
    const expected = Number(response.headers.get("content-length"));
    const reader = response.body?.getReader();
    const parts: Uint8Array[] = [new Uint8Array(0)];
    for (let size = 0; reader; ) {
      if (limit > 0 && Math.max(size, expected) > limit) throw tooLarge(name, limit);
      if (Math.max(size, expected) > MAX_DECODED_BYTES) {
        const advice = "stream it from a server that takes range requests";
        throw new TuttiError("limit-exceeded", `${name}: it is over 1 GiB; ${advice}`);
      }
      const { done, value } = await reader.read();
      if (done) break;
      noteProgress();
      parts.push(value);
      size += value.length;
      if (expected > 0) onProgress?.(Math.min(1, size / expected));
    }
    return joinBytes(parts);
  }

  signal.addEventListener("abort", abort);
  openRequests.add(own);
  try {
    signal.throwIfAborted();
    const response = await fetch(url, { ...(fresh && { cache: "no-cache" }), ...init, signal: controller.signal });
    own.answered = true;
    noteProgress();
    if (mayBeEndless(response)) secondsLeft = PATIENCE_SECONDS;
    if (response.ok || response.status === 416)
      return await use(response, (onProgress) => readBody(response, onProgress));
    const code = response.status === 404 || response.status === 410 ? "not-found" : "read-failed";
    throw new TuttiError(code, `${name}: the server answered ${response.status} ${response.statusText}`.trim());
  } catch (thrown) {
    if (thrown instanceof TuttiError) throw thrown;
    const cause = controller.signal.reason ?? (thrown as Error)?.cause ?? thrown;
    const what = own.answered ? "the download broke off" : "the request failed";
    throw new TuttiError("read-failed", `${name}: ${what} (${messageOf(cause)})`, { cause });
  } finally {
    clearInterval(timer);
    signal.removeEventListener("abort", abort);
    openRequests.delete(own);
    abort();
  }
}

export function isTimeout(error: Error | undefined): boolean {
  return (error?.cause as Error | undefined)?.name === "TimeoutError";
}

/** Empty if the server names none. */
function versionOf({ headers }: Response): string {
  return (headers.get("etag") ?? "") + (headers.get("last-modified") ?? "");
}

/** A radio server, which its "icy-" headers give away, may state a length that is made up. */
function mayBeEndless(response: Response): boolean {
  const { headers } = response;
  return headers.has("icy-name") || headers.has("icy-br") || (!headers.has("content-length") && !versionOf(response));
}

/** The size of the whole file. Another origin hides it unless it is told to show it. */
function totalOf({ headers }: Response): string | undefined {
  return headers.get("content-range")?.match(/\/(\d+)$/)?.[1];
}

function rangeOf(offset: number, length: number): RequestInit {
  return { headers: { range: `bytes=${offset}-${offset + length - 1}` } };
}

function startsWith(bytes: Uint8Array, start: Uint8Array): boolean {
  return start.every((byte, i) => byte === bytes[i]);
}

export async function download(file: RemoteFile, onProgress?: (fraction: number) => void): Promise<ByteSource> {
  return bytesSource(file.name, await request(file, {}, (_, body) => body(onProgress)));
}

/** Asks for a file's size and version, and none of its bytes. */
export function describeRemote(file: RemoteFile): Promise<ByteSource & { version: string | undefined }> {
  return request(file, { method: "HEAD" }, async (response) => {
    const size = Number(response.headers.get("content-length"));
    const version = versionOf(response);
    return { ...bytesSource(file.name, new Uint8Array(0)), size, version: version ? `${size} ${version}` : undefined };
  });
}

/** Reads a file in pieces by range requests, or whole from a server that does not serve its bytes so. */
export async function openRanges(file: RemoteFile, warn: (message: string) => void): Promise<ByteSource> {
  const warnIfLarge = (source: ByteSource): ByteSource => {
    if (file.url.startsWith("http") && source.size > 16 * PIECE_BYTES) {
      warn(`${file.name}: its server does not serve it by ranges, so the whole file is held in memory`);
    }
    return source;
  };
  // The ranges of a file that is stored compressed can't be unpacked. Node shows the encoding. A browser may hide it,
  // and then fails the request, or gives another length than the stated one.
  const first = await request(file, rangeOf(0, PIECE_BYTES), async (response, body) => {
    const { status, headers } = response;
    // A server can't give the first bytes of an empty file.
    if (status !== 206) return { response, head: status === 416 ? new Uint8Array(0) : await body() };
    if ((headers.get("content-encoding") ?? "identity") !== "identity") return undefined;
    const head = await body();
    return head.length === Number(headers.get("content-length") ?? head.length) ? { response, head } : undefined;
  }).catch((error: TuttiError) =>
    error.code === "read-failed" && !isTimeout(error) ? undefined : Promise.reject(error),
  );
  if (first && first.response.status !== 206) return warnIfLarge(bytesSource(file.name, first.head));
  const askForSize = async ({ headers }: Response) => headers.get("content-length");
  const size = first && (totalOf(first.response) ?? (await request(file, { method: "HEAD" }, askForSize)));
  if (!first || !size) return warnIfLarge(await download(file));
  return rangeSource(file, Number(size), first.head, first.response, warnIfLarge);
}

/** Gives the bytes of the file that was opened, or fails: never those of an error page or of a newer file. */
function rangeSource(
  file: RemoteFile,
  size: number,
  firstBytes: Uint8Array,
  first: Response,
  onWhole: (source: ByteSource) => void,
): ByteSource {
  const { name } = file;
  const source = { name, size, read };
  // Those that have turned out to hold the same bytes. Mirrors, and a new upload of the same file, give other ones.
  const versions = new Set([versionOf(first)]);
  // The start of the file, or all of it once the server has stopped honouring ranges.
  let head = firstBytes;
  const start = { offset: 0, bytes: firstBytes };
  let latest = start;
  // The body of an answer that ignored its range, which all reads wait for.
  let wholeBody: Promise<Uint8Array> | undefined;
  const errorPage = () => new TuttiError("read-failed", `${name}: the server sent a page of text in place of the file`);

  /** Tries again after a failure that may pass, so that a stream outlasts a network's hiccup. */
  async function read(offset: number, length: number): Promise<Uint8Array> {
    const end = Math.min(offset + length, size);
    const deadline = performance.now() + 1000 * PATIENCE_SECONDS;
    const secondsLeft = (): number => Math.ceil((deadline - performance.now()) / 1000);
    for (let delay = 100; ; delay = Math.min(2 * delay, MAX_RETRY_MILLISECONDS)) {
      try {
        return await readChecked(offset, end, Math.min(PIECE_SECONDS, secondsLeft()));
      } catch (error) {
        const mayPass = (error as TuttiError).code === "read-failed" && !file.signal.aborted;
        if (!mayPass || performance.now() + delay >= deadline) throw error;
        await new Promise((resolve) => setTimeout(resolve, delay));
      }
    }
  }

  async function readChecked(offset: number, end: number, seconds: number): Promise<Uint8Array> {
    await wholeBody;
    if (end <= head.length) return head.subarray(offset, end);
    const before = latest;
    const { bytes, version } = await fetchRange(offset, end, seconds);
    if (!version || !versions.has(version)) {
      for (const known of new Set([start, before])) {
        const sample = known.bytes.subarray(0, version ? PIECE_BYTES : SAMPLE_BYTES);
        const again = await fetchRange(known.offset, known.offset + sample.length, seconds, "no-store");
        if (!startsWith(again.bytes, sample)) throw changedFile(name);
      }
      versions.add(version);
    }
    latest = { offset, bytes };
    return bytes;
  }

  async function fetchRange(
    offset: number,
    end: number,
    seconds: number,
    cache?: "no-store",
  ): Promise<{ bytes: Uint8Array; version: string }> {
    if (head.length === size) return { bytes: head.subarray(offset, end), version: "" };
    const use = async (response: Response, body: BodyReader) => {
      const { status, headers } = response;
      const type = headers.get("content-type");
      if (type !== first.headers.get("content-type") && /html|xml|json/.test(type ?? "")) throw errorPage();
      if (status === 416 || Number(totalOf(response) ?? size) !== size) throw changedFile(name);
      const sentFrom = Number(headers.get("content-range")?.match(/(\d+)-/)?.[1] ?? offset);
      if (sentFrom !== offset) throw new TuttiError("read-failed", `${name}: the server sent the wrong range`);
      if (status === 206) return { bytes: await body(), version: versionOf(response) };
      if (head.length < size) wholeBody ??= keepWhole(body());
      return { bytes: ((await wholeBody) ?? head).subarray(offset, end), version: "" };
    };
    const { bytes, version } = await request(file, { ...rangeOf(offset, end - offset), cache }, use, seconds);
    if (bytes.length >= end - offset) return { bytes: bytes.subarray(0, end - offset), version };
    if (bytes.length === 0) throw new TuttiError("read-failed", `${name}: the server sent an empty range`);
    // A server may send less than it was asked for.
    const rest = await fetchRange(offset + bytes.length, end, seconds, cache);
    return { bytes: joinBytes([bytes, rest.bytes]), version: rest.version };
  }

  async function keepWhole(body: Promise<Uint8Array>): Promise<Uint8Array> {
    try {
      const bytes = await body;
      if (bytes.length !== size || !startsWith(bytes, head)) {
        throw /^[\s -~]*$/.test(textAt(bytes, 0, 16)) ? errorPage() : changedFile(name);
      }
      head = bytes;
      onWhole(source);
      return bytes;
    } finally {
      wholeBody = undefined;
    }
  }

  return source;
}
