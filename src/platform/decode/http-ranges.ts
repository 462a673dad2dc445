import { bytesSource, joinBytes, PIECE_BYTES } from "../../codecs/byte-source.ts";
import type { ByteSource } from "../../codecs/codec.ts";
import type { TuttiError } from "../../protocol/errors.ts";
import { download, readBody, request } from "./http.ts";

/** Milliseconds before each new try at a piece of a stream, so that it outlasts a network's hiccup. */
const RETRY_DELAYS = [100, 300, 1000, 2000, 4000, 8000, 15000];
/** A request for a piece that hangs is given up after this many milliseconds, and tried again. */
const PIECE_TIMEOUT = 15000;

/** Reads a file in pieces by range requests, or whole from a server that ignores them. `signal` ends opening and retries. */
export async function openRanges(
  name: string,
  url: string,
  signal: AbortSignal,
  warn: (message: string) => void,
): Promise<ByteSource> {
  const range = (offset: number, length: number): HeadersInit => ({ range: `bytes=${offset}-${offset + length - 1}` });
  const response = await request(name, url, { signal, headers: range(0, PIECE_BYTES) });
  const head = await readBody(name, response);
  if (response.status !== 206) {
    if (url.startsWith("http") && head.length > 16 * PIECE_BYTES) {
      warn(`${name}: its server takes no range requests, so the whole file is held in memory`);
    }
    return bytesSource(name, head);
  }
  // Another origin hides Content-Range unless it is told to show it.
  const stated =
    response.headers.get("content-range")?.match(/\/(\d+)$/)?.[1] ??
    (await request(name, url, { signal, method: "HEAD" })).headers.get("content-length");
  if (stated === null) return download(name, url, signal, () => {});
  const size = Number(stated);

  const readPiece = async (offset: number, length: number): Promise<Uint8Array> => {
    const timeout = AbortSignal.timeout(PIECE_TIMEOUT);
    const piece = await request(name, url, { signal: timeout, headers: range(offset, length) });
    const bytes = await readBody(name, piece);
    return piece.status === 206 ? bytes : bytes.slice(offset, offset + length);
  };
  const read = async (offset: number, wanted: number): Promise<Uint8Array> => {
    const length = Math.min(wanted, size - offset);
    if (offset + length <= head.length) return head.subarray(offset, offset + length);
    for (let tries = 0; ; tries++) {
      try {
        const bytes = await readPiece(offset, length);
        // A server may send less than it was asked for.
        if (bytes.length === 0 || bytes.length >= length) return bytes.subarray(0, length);
        return joinBytes([bytes, await read(offset + bytes.length, length - bytes.length)]);
      } catch (error) {
        if (signal.aborted || tries === RETRY_DELAYS.length || (error as TuttiError).code !== "read-failed")
          throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS[tries]));
      }
    }
  };
  return { name, size, read };
}
