// Serves a bank's files to a page, for the Vite plugin and the studio.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { sep } from "node:path";
import { pipeline } from "node:stream/promises";

/** As Vite spells paths. */
export const withSlashes = (path: string): string => path.replaceAll(sep, "/");

/**
 * A file's URL ends in its whole path, so a bank's relative paths work as they are, and a file has one URL. It is spelt as
 * a page spells it, which leaves the rest of the escaping to `URL`.
 */
export const urlPathOf = (file: string): string => file.replace(/^\//, "").replace(/[%#?]/g, encodeURIComponent);

/** Undoes `urlPathOf`, if it can. */
export function fileAt(urlPath: string): string | undefined {
  try {
    return (sep === "/" ? "/" : "") + decodeURIComponent(urlPath);
  } catch {
    return undefined;
  }
}

export async function sendFile(
  request: IncomingMessage,
  response: ServerResponse,
  file: string,
  type = "application/octet-stream",
): Promise<void> {
  const facts = await stat(file).catch(() => undefined);
  if (!facts?.isFile()) return void response.writeHead(404).end();
  const { size, mtimeMs } = facts;
  const headers = {
    "content-type": type,
    "accept-ranges": "bytes",
    "cache-control": "no-cache",
    etag: `"${size}-${mtimeMs}"`,
  };
  if (request.headers["if-none-match"] === headers.etag) return void response.writeHead(304, headers).end();
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  const [start, end] = [Number(first ?? 0), Math.min(size - 1, Number(last || size))];
  if (first && start > end) return void response.writeHead(416, { "content-range": `bytes */${size}` }).end();
  if (first) response.setHeader("content-range", `bytes ${start}-${end}/${size}`);
  response.writeHead(first ? 206 : 200, { ...headers, "content-length": end + 1 - start });
  if (request.method === "HEAD" || size === 0) return void response.end();
  // A page drops the requests that it no longer needs.
  await pipeline(createReadStream(file, { start, end }), response).catch(() => {});
}
