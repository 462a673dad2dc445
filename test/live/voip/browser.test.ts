import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import webpack from "webpack";
import { launchChromium, openPage, PROJECT, serve, serveTutti } from "../../support/browser.ts";
import { available, sized } from "../../support/requirements.ts";
import { CENTRE, expectTone, useRoom } from "./support.ts";

/** It loads every speech library, and then switches them off, since they would take a tone for noise. */
const GAME = `
  import { createMixer } from "tutti-audio";
  import { joinVoip } from "tutti-audio/voip";
  globalThis.talk = async (ticket) => {
    const mixer = await createMixer();
    const warnings = [];
    const chat = await joinVoip(mixer, { ticket, transmit: "off" });
    chat.on("warning", ({ message }) => warnings.push(message));
    await chat.playInput({ type: "oscillator", frequency: 400 }, { volume: 0.25 });
    await chat.configure({ transmit: "open", processing: false });
    return warnings;
  };`;
const PAGE = '<!doctype html><script type="module" src="/main.js"></script>';

describe.runIf(available("chromium"))("voice chat in a page", () => {
  let browser = null;
  let root = "";
  const inGame = (...parts) => joinPath(root, ...parts);
  beforeAll(async () => {
    browser = await launchChromium({ args: ["--use-fake-device-for-media-stream", "--deny-permission-prompts"] });
    root = realpathSync(mkdtempSync(joinPath(tmpdir(), "tutti-voip-game-")));
    const copy = (from, to) =>
      cpSync(joinPath(PROJECT, from), inGame(to, from), { recursive: true, dereference: true });
    for (const packed of ["package.json", "dist"]) copy(packed, "node_modules/tutti-audio");
    for (const name of ["audio-buffer", "valibot"]) copy(`node_modules/${name}`, ".");
    writeFileSync(inGame("main.js"), GAME);
    writeFileSync(inGame("index.html"), PAGE);
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(root, { recursive: true, force: true });
  });

  async function visit(site) {
    const page = await openPage(browser, site.url);
    onTestFinished(() => Promise.all([page.close(), site.close()]));
    return page;
  }

  test("a refused microphone is a clear error, listening works, and a profiler sees the named thread's stages", async () => {
    const { relay, hum } = await useRoom();
    await hum("ann", 400);
    const site = await serveTutti();
    const page = await visit(site);
    const ticket = await relay.admit("guest", { channels: ["team"] });
    const result = await page.evaluate(async (ticket) => {
      const mixer = await start();
      const chat = await (await load("/tutti/voip.js")).joinVoip(mixer, { ticket, processing: false, trace: true });
      Object.assign(globalThis, { chat, errors: [] });
      chat.on("error", (error) => errors.push(error));
      const { name, code, message } = await new Promise((resolve) => chat.on("error", resolve));
      let isLoud = false;
      mixer.master.onEnvelope(([left]) => (isLoud ||= left > 0.1));
      await until(() => isLoud);
      return { name, code, message, state: chat.state, kept: chat.microphoneError.code };
    }, ticket);
    const denied = { name: "TuttiError", code: "permission-denied", message: expect.stringMatching(/microphone/i) };
    expect(result).toEqual({ ...denied, state: "connected", kept: "permission-denied" });

    const worker = page.workers().find((each) => each.url().includes("voip.thread.js"));
    const traced = await worker.evaluate(async () => {
      const stages = new Set();
      await new Promise((resolve) => {
        new PerformanceObserver((list) => {
          for (const entry of list.getEntries()) stages.add(entry.name);
          if (stages.size >= 3) resolve();
        }).observe({ type: "measure" });
      });
      return [self.name, ...[...stages].sort()];
    });
    expect(traced).toEqual(["Tutti voip", "Tutti voip: playout", "Tutti voip: receive", "Tutti voip: reference"]);
    expect(site.requests.filter(({ path }) => /rnnoise|aec3/.test(path))).toEqual([]);

    await worker.evaluate(() => void setTimeout(() => missingFunction()));
    const ending = await page.evaluate(async () => [await chat.ended, chat.talkers.size, errors.at(-1).code]);
    expect(ending).toEqual([{ reason: "failed", detail: expect.stringMatching(/missingFunction/) }, 0, "voip-failed"]);
  });

  test("joins before the first gesture, and is heard after it", async () => {
    const locked = await launchChromium({ needsGesture: true });
    onTestFinished(() => locked.close());
    const { relay, hum } = await useRoom();
    const options = { ticket: await relay.admit("guest", { channels: ["team"] }), transmit: "off" };
    // The test's own calls into the page would count as gestures.
    const script = `import { createMixer } from "/tutti/tutti.js"; import { joinVoip } from "/tutti/voip.js";
      globalThis.mixer = await createMixer();
      const routes = { "2d": { effects: [{ type: "chorus", mix: 0 }] } };
      const chat = await joinVoip(mixer, { ...${JSON.stringify(options)}, routes });
      await until(() => chat.talkers.get("ann")?.speaking);
      console.log(mixer.state);`;
    const site = await serveTutti({
      files: {
        "/early.html": `<script type="module" src="/globals.js"></script><script type="module">${script}</script>`,
      },
    });
    onTestFinished(() => site.close());
    const page = await locked.newPage();
    const state = page.waitForEvent("console", { predicate: (message) => message.type() === "log", timeout: 60_000 });
    await page.goto(`${site.url}/early.html`);
    await hum("ann", 400);
    expect((await state).text()).toBe("locked");
    await page.mouse.click(5, 5);
    await page.evaluate(async () => {
      let isLoud = false;
      mixer.master.onEnvelope(([left]) => (isLoud ||= left > 0.1));
      await until(() => isLoud);
    });
  });

  const serveBuilt = (folder) =>
    serve({ files: folder === "vite" ? {} : { "/index.html": PAGE }, folders: { "/": inGame(folder) } });
  const SITES = {
    async "Vite's build"() {
      await vite.build({ root, configFile: false, logLevel: "error", build: { outDir: "vite", minify: false } });
      return serveBuilt("vite");
    },
    async "Vite's dev server"() {
      const server = await vite.createServer({
        root,
        configFile: false,
        logLevel: "error",
        server: { host: "127.0.0.1", port: 0, watch: null },
      });
      await server.listen();
      return { url: server.resolvedUrls.local[0], close: () => server.close() };
    },
    async webpack() {
      const config = { mode: "production", context: root, entry: inGame("main.js"), performance: false };
      const stats = await promisify(webpack)({
        ...config,
        optimization: { minimize: false },
        output: { path: inGame("webpack"), publicPath: "/" },
      });
      expect(stats.toString("errors-warnings")).toBe("webpack compiled successfully");
      return serveBuilt("webpack");
    },
    async esbuild() {
      await esbuild.build({
        entryPoints: [inGame("main.js")],
        bundle: true,
        format: "esm",
        splitting: true,
        outdir: inGame("esbuild"),
      });
      return serveBuilt("esbuild");
    },
  };

  test.each(sized(["esbuild"], Object.keys(SITES)))("talks to Node under %s", async (tool) => {
    const site = await SITES[tool]();
    const [{ relay, mixer }, page] = await Promise.all([useRoom(), visit(site)]);
    const ticket = await relay.admit("guest", { channels: ["team"] });
    await page.waitForFunction(() => globalThis.talk);
    const warnings = [];
    page.on("console", (message) => message.text().startsWith("Tutti") && warnings.push(message.text()));
    expect(await page.evaluate((ticket) => talk(ticket), ticket)).toEqual([]);
    await expectTone(mixer, 400, CENTRE);
    expect([page.errors, warnings]).toEqual([[], []]);
  });
});
