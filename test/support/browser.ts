import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { findProgram } from "./requirements.ts";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

export const ISOLATED = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".json": "application/json" };
const QUIET_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE 10.77.0.*",
  // WebRTC would announce the page's addresses to the local network.
  "--webrtc-ip-handling-policy=default_public_interface_only",
];

/**
 * Starts Chromium. With a PulseAudio's `env` it plays there, and otherwise it is muted. Unless `needsGesture` is set,
 * sound starts without one.
 */
export function launchChromium({ env = undefined, needsGesture = false, args = [] } = {}) {
  const policy = needsGesture ? "document-user-activation-required" : "no-user-gesture-required";
  return chromium.launch({
    executablePath: findProgram("chromium"),
    args: [...QUIET_FLAGS, `--autoplay-policy=${policy}`, ...args],
    ignoreDefaultArgs: env ? ["--mute-audio"] : [],
    env,
  });
}

function fileIn(folders, path) {
  for (const [prefix, folder] of Object.entries<string>(folders)) {
    const file = join(folder, path.slice(prefix.length));
    const isThere =
      path.startsWith(prefix) && file.startsWith(folder) && statSync(file, { throwIfNoEntry: false })?.isFile();
    if (isThere) return readFileSync(file);
  }
  return undefined;
}

/**
 * Serves `files` (contents by path) and `folders` (by path prefix) on loopback, with `headers` on every response. It
 * takes range requests, and logs each request in `requests`. Each answer waits for `gate(path)`.
 */
export async function serve({ files = {}, folders = {}, headers = {}, gate = (_path) => {} }) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const path = decodeURIComponent(new URL(request.url, "http://host").pathname).replace(/\/$/, "/index.html");
    const contents = files[path] ?? fileIn(folders, path);
    const whole = contents === undefined ? undefined : Buffer.from(contents);
    const [, first, last] = request.headers.range?.match(/^bytes=(\d+)-(\d*)$/) ?? [];
    const body = first ? whole?.subarray(Number(first), last ? Number(last) + 1 : undefined) : whole;
    requests.push({ path, body, ranged: Boolean(first) });
    await gate(path);
    if (!body) return response.writeHead(404, headers).end();
    response.writeHead(first ? 206 : 200, {
      "content-type": TYPES[extname(path)] ?? "application/octet-stream",
      "content-length": body.length,
      "accept-ranges": "bytes",
      ...(first && { "content-range": `bytes ${first}-${Number(first) + body.length - 1}/${whole.length}` }),
      ...headers,
    });
    return response.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Serves the built library under /tutti/, and a page whose globals are those of `test/fixtures/web/globals.js`. */
export function serveTutti({ files = {}, folders = {}, headers = {} } = {}) {
  return serve({
    files: {
      "/index.html": '<!doctype html><title>Test</title><script type="module" src="/globals.js"></script>',
      "/globals.js": readFileSync(join(PROJECT, "test/fixtures/web/globals.js")),
      ...files,
    },
    folders: { "/tutti/": join(PROJECT, "dist/browser"), ...folders },
    headers,
  });
}

/** Opens a page in a context of its own, after one script or several. Uncaught errors gather in `page.errors`. */
export async function openPage(browser, url: string, beforeLoad = []) {
  const page = await browser.newPage();
  page.errors = [];
  page.on("pageerror", (error) => page.errors.push(error.message));
  for (const script of [beforeLoad].flat()) await page.addInitScript(script);
  await page.goto(url);
  return page;
}

/** The two places where a page renders, with the headers that lead a test page's `start` to each. */
export const RENDER_THREADS = [
  { thread: "worklet", headers: {} },
  { thread: "worker", headers: ISOLATED },
];
