import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import webpack from "webpack";
import { ISOLATED, launchChromium, openPage, PROJECT, RENDER_THREADS, serve } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { available, sharedPath, sized } from "../support/requirements.ts";

const EVERY_BUNDLER = sized(false, true);
const STRICT = { "content-security-policy": "default-src 'self'" };
const MODULES = ["crush", "level", "bytes"];
const MP3 = "mp3-id3v2-mono-effect.mp3";

const html = (script, head = "") => `<!doctype html>${head}<script type="module" src="${script}"></script>`;

describe.runIf(available("chromium", "shared"))("the package in a game's build", () => {
  let browser = null;
  let root = "";
  const inGame = (...parts) => join(root, ...parts);
  const entries = (...names) => Object.fromEntries(names.map((name) => [name, inGame(`${name}.ts`)]));

  beforeAll(async () => {
    browser = await launchChromium();
    root = realpathSync(mkdtempSync(join(tmpdir(), "tutti-game-")));
    cpSync(join(PROJECT, "test/fixtures/web/game"), root, { recursive: true });
    const { files } = JSON.parse(readFileSync(join(PROJECT, "package.json"), "utf8"));
    const copy = (from, to) => cpSync(join(PROJECT, from), inGame(to, from), { recursive: true, dereference: true });
    for (const packed of ["package.json", ...files]) copy(packed, "node_modules/tutti-audio");
    for (const name of ["audio-buffer", "valibot"]) copy(`node_modules/${name}`, ".");
    writeFileSync(inGame("package.json"), '{ "type": "module", "dependencies": { "tutti-audio": "*" } }');
  });
  afterAll(async () => {
    await browser.close();
    rmSync(root, { recursive: true, force: true });
  });

  async function resultAt(url) {
    const page = await openPage(browser, url);
    const result = await page.evaluate(() => globalThis.result).finally(() => page.close());
    expect(page.errors).toEqual([]);
    return result;
  }

  async function visit(folder, { headers = {}, query = "", files = {}, folders = {} } = {}) {
    const served = { "/sounds/": sharedPath("formats"), ...folders, "/": inGame(folder) };
    const server = await serve({ headers, files, folders: served });
    return { result: await resultAt(`${server.url}/${query}`).finally(server.close), requests: server.requests };
  }

  function expectPlayed(result, thread) {
    const manifest = JSON.parse(readFileSync(sharedPath("formats/manifest.json"), "utf8"));
    const peaks = { custom: 0.25, crushed: 0.25, shot: expect.closeTo(result.offline.shot, 4) };
    expect(result).toEqual({
      frames: manifest.find(({ file }) => file === MP3).frames,
      live: { ...peaks, thread },
      offline: { ...peaks, thread: "offline" },
    });
    expect(result.offline.shot).toBeGreaterThan(0.1);
  }

  /** The decoders are in files with nothing else of ours, which a page fetches only for their formats. */
  function expectDecodersApart(folder) {
    const names = readdirSync(inGame(folder), { recursive: true }).filter((name) => name.endsWith(".js"));
    const texts = names.map((name) => readFileSync(inGame(folder, name), "utf8"));
    for (const mark of ["minimp3 (CC0)", "create_decoder"]) {
      const holders = texts.filter((text) => text.includes(mark));
      expect(holders.length, mark).toBeGreaterThan(0);
      expect(
        holders.some((text) => text.includes("TuttiError")),
        mark,
      ).toBe(false);
    }
  }

  function buildWithVite(entry) {
    writeFileSync(inGame("index.html"), html(`/${entry}.ts`));
    return vite.build({ root, configFile: false, logLevel: "error", build: { outDir: entry } });
  }

  const buildWithEsbuild = (outdir, options) =>
    esbuild.build({
      entryPoints: entries("with-entries", ...MODULES),
      bundle: true,
      outdir: inGame(outdir),
      ...options,
    });
  const entryPage = { "/index.html": html("/with-entries.js") };

  describe("Vite's build", () => {
    beforeAll(() => buildWithVite("with-vite"));

    test.each(sized(RENDER_THREADS.slice(0, 1), RENDER_THREADS))("plays in a $thread", async ({ thread, headers }) => {
      expectPlayed((await visit("with-vite", { headers })).result, thread);
      expectDecodersApart("with-vite");
    });

    test("plays under default-src 'self'", async () => {
      expectPlayed((await visit("with-vite", { headers: { ...STRICT, ...ISOLATED } })).result, "worker");
    });
  });

  test.runIf(EVERY_BUNDLER).each(RENDER_THREADS)(
    "Vite's dev server plays in a $thread",
    async ({ thread, headers }) => {
      writeFileSync(inGame("index.html"), html("/with-vite.ts"));
      const options = { root, configFile: false, logLevel: "error", publicDir: sharedPath() };
      const server = await vite.createServer({ ...options, server: { host: "127.0.0.1", port: 0, headers } });
      server.httpServer.prependListener("request", (request) => {
        request.url = request.url.replace("/sounds/", "/formats/");
      });
      await server.listen();
      expectPlayed(await resultAt(server.resolvedUrls.local[0]).finally(() => server.close()), thread);
    },
  );

  describe.runIf(EVERY_BUNDLER)("webpack", () => {
    beforeAll(async () => {
      const compiler = JSON.stringify(createRequire(import.meta.url).resolve("esbuild"));
      const loader = inGame("typescript-loader.cjs");
      writeFileSync(
        loader,
        `module.exports = (text) => require(${compiler}).transformSync(text, { loader: "ts" }).code;`,
      );
      const stats = await promisify(webpack)({
        mode: "production",
        context: root,
        entry: entries("with-entries", ...MODULES),
        output: { path: inGame("webpack") },
        module: { rules: [{ test: /\.ts$/, loader }] },
        performance: false,
      });
      expect(stats.toString("errors-warnings")).toBe("webpack compiled successfully");
    });

    test.each(RENDER_THREADS)("plays in a $thread", async ({ thread, headers }) => {
      const files = { "/index.html": '<!doctype html><script defer src="/with-entries.js"></script>' };
      const { result, requests } = await visit("webpack", { headers, files });
      expectPlayed(result, thread);
      expect(requests.filter(({ path, body }) => path.endsWith(".js") && !body)).toEqual([]);
      expectDecodersApart("webpack");
    });
  });

  describe.runIf(EVERY_BUNDLER)("esbuild", () => {
    beforeAll(() =>
      Promise.all([buildWithEsbuild("iife", {}), buildWithEsbuild("split", { format: "esm", splitting: true })]),
    );

    test("plays from one script", async () => {
      expectPlayed((await visit("iife", { files: entryPage })).result, "worklet");
    });

    test("plays from split modules", async () => {
      expectPlayed((await visit("split", { files: entryPage, headers: ISOLATED })).result, "worker");
      expectDecodersApart("split");
    });

    test("under default-src 'self' asks for the folder of copied files, and plays from it", async () => {
      const site = { files: entryPage, headers: STRICT, folders: { "/copy/": join(PROJECT, "dist/browser") } };
      const server = await serve({ ...site, folders: { "/": inGame("iife") } });
      const page = await openPage(browser, server.url);
      await expect(page.evaluate(() => result)).rejects.toThrow(
        /Copy node_modules\/tutti-audio\/dist\/browser.*setAssetFolder/,
      );
      await Promise.all([page.close(), server.close()]);
      expectPlayed((await visit("iife", { ...site, query: "?folder=/copy" })).result, "worklet");
    });
  });

  test.each(sized(RENDER_THREADS.slice(1), RENDER_THREADS))(
    "a plain module script from another origin plays in a $thread",
    async ({ thread, headers }) => {
      const cors = { "access-control-allow-origin": "*" };
      const cdn = await serve({ folders: { "/": join(PROJECT, "dist/browser") }, headers: cors });
      const imports = {
        "tutti-audio": `${cdn.url}/tutti.js`,
        "tutti-audio/effects": `${cdn.url}/effects.js`,
        "tutti-audio/sources": `${cdn.url}/sources.js`,
      };
      await buildWithEsbuild("plain", { entryPoints: entries(...MODULES) });
      await buildWithEsbuild("plain", { entryPoints: entries("with-entries"), format: "esm", packages: "external" });
      const page = html("/with-entries.js", `<script type="importmap">${JSON.stringify({ imports })}</script>`);
      const { result } = await visit("plain", { headers, files: { "/index.html": page } }).finally(cdn.close);
      expectPlayed(result, thread);
    },
  );

  test("importing the browser's files on a server does nothing, and the process exits", () => {
    const script = `
      const globals = () => Reflect.ownKeys(globalThis).length;
      const before = globals();
      for (const file of ["index.web", "effects", "sources", "codecs", "browser/tutti"]) {
        await import("./node_modules/tutti-audio/dist/" + file + ".js");
      }
      const added = globals() - before;
      const { createMixer } = await import("./node_modules/tutti-audio/dist/index.web.js");
      console.log(added, await createMixer().catch((error) => error.code));`;
    const options = { cwd: root, encoding: "utf8", timeout: 60_000, env: { NO_COLOR: "1" } };
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], options)).toBe("0 device-failed\n");
  });

  test("a Vite page sounds after four round trips, with no code that it does not need", async () => {
    await buildWithVite("first-sound");
    // The server answers a round only once it has been asked for all of it, so a page that needs more never sounds.
    const rounds = [[/index.html$/], [/index-/], [/worklet.thread/, /decode.thread/], [/\.ogg$/, /vorbis.thread/]];
    const isAsked = (pattern) => server.requests.some(({ path }) => pattern.test(path));
    async function gate(path) {
      const round = rounds.find((patterns) => patterns.some((pattern) => pattern.test(path))) ?? [];
      await until(() => round.every(isAsked));
    }
    const server = await serve({ folders: { "/sounds/": sharedPath("formats"), "/": inGame("first-sound") }, gate });
    expect(await resultAt(server.url).finally(server.close)).toBeGreaterThan(0.01);
    const requests = server.requests.filter(({ path }) => path !== "/favicon.ico");
    expect(requests.map(({ path }) => path)).toHaveLength(rounds.flat().length);

    const code = requests.filter(({ path }) => !path.startsWith("/sounds/"));
    const sizes = Object.fromEntries(code.map(({ path, body }) => [path, gzipSync(body, { level: 9 }).length]));
    console.info("Bytes before the first sound, gzipped:", sizes);
    // A budget for each release.
    if (sized(false, true)) expect(Object.values(sizes).reduce((sum, size) => sum + size)).toBeLessThan(230_000);
    const texts = code.map(({ body }) => body.toString());
    expect(texts.join().match(/leftEar:\[|WebSocket/g)).toBeNull();
  });
});
