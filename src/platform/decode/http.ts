import { bytesSource, joinBytes } from "../../codecs/byte-source.ts";
import type { ByteSource } from "../../codecs/codec.ts";
import { MAX_DECODED_BYTES } from "../../codecs/limits.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";

export async function request(name: string, url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch((cause: unknown) => {
    const detail = messageOf((cause as Error)?.cause ?? cause);
    throw new TuttiError("read-failed", `${name}: the request failed (${detail})`, { cause });
  });
  // A server can't give the first bytes of an empty file.
  if (response.status === 416) throw new TuttiError("empty-file", `${name}: the file is empty`);
  if (response.ok) return response;
  void response.body?.cancel();
  const code = response.status === 404 || response.status === 410 ? "not-found" : "read-failed";
  throw new TuttiError(code, `${name}: the server answered ${response.status} ${response.statusText}`.trim());
}

export async function readBody(
  name: string,
  response: Response,
  onProgress?: (fraction: number) => void,
): Promise<Uint8Array> {
  const expected = Number(response.headers.get("content-length"));
  const reader = response.body?.getReader();
  const parts: Uint8Array[] = [new Uint8Array(0)];
  for (let size = 0; reader; ) {
    if (Math.max(size, expected) > MAX_DECODED_BYTES) {
      void reader.cancel();
      throw new TuttiError(
        "limit-exceeded",
        `${name}: it is over 1 GiB; stream it from a server that takes range requests`,
      );
    }
    const { done, value } = await reader.read().catch((cause: unknown) => {
      throw new TuttiError("read-failed", `${name}: the download broke off (${messageOf(cause)})`, { cause });
    });
    if (done) break;
    parts.push(value);
    size += value.length;
    if (expected > 0) onProgress?.(Math.min(1, size / expected));
  }
  return joinBytes(parts);
}

/** Downloads a whole file. */
export async function download(
  name: string,
  url: string,
  signal: AbortSignal,
  onProgress: (fraction: number) => void,
): Promise<ByteSource> {
  return bytesSource(name, await readBody(name, await request(name, url, { signal }), onProgress));
}
