// Next.js compiles a client component twice: for the browser, and with the package's Node entry for the server.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, PROJECT, serve } from "../support/browser.ts";
import { available, sharedPath } from "../support/requirements.ts";

const FILES = {
  "package.json": '{ "private": true }',
  "next.config.mjs": 'export default { output: "export", serverExternalPackages: ["tutti-audio"] };',
  "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;",
  "app/page.js": `"use client";
    import { useEffect, useState } from "react";
    import { createMixer } from "tutti-audio";
    import { delay } from "tutti-audio/effects";

    async function play() {
      const mixer = await createMixer();
      const take = mixer.master.record();
      const shot = await mixer.load("/sounds/vorbis-game-effect.ogg");
      await mixer.play(shot, { position: { x: 1, y: 0, z: -1 }, effects: [delay({ time: 0.2 })] }).ended;
      return (await take.stop()).getChannelData(1).reduce((most, x) => Math.max(most, x));
    }

    export default function Game() {
      const [outcome, setOutcome] = useState();
      useEffect(() => void play().catch(String).then(setOutcome), []);
      return outcome === undefined ? <p>Loading</p> : <output>{outcome}</output>;
    }`,
};

describe.runIf(available("chromium", "shared"))("a Next.js site", () => {
  let root = "";
  async function run(program, ...args) {
    const env = { ...process.env, NODE_ENV: "production", NEXT_TELEMETRY_DISABLED: "1" };
    const { stdout, stderr } = await promisify(execFile)(program, args, { cwd: root, env });
    return { stdout, stderr };
  }

  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), "tutti-next-")));
    mkdirSync(join(root, "app"));
    for (const [name, text] of Object.entries(FILES)) writeFileSync(join(root, name), text);
    const { stdout: packed } = await run("npm", "pack", "--ignore-scripts", "--silent", PROJECT);
    await run("npm", "install", "--ignore-scripts", "--no-audit", packed.trim(), "next@16", "react@19", "react-dom@19");
  });
  afterAll(() => rmSync(root, { recursive: true, force: true }));

  test.each(["--turbopack", "--webpack"])("builds with %s and no warning, and plays", async (bundler) => {
    const { stdout, stderr } = await run("npx", "next", "build", bundler);
    expect(stdout + stderr).not.toMatch(/warning/i);
    const server = await serve({ folders: { "/sounds/": sharedPath("formats"), "/": join(root, "out") } });
    const browser = await launchChromium();
    onTestFinished(() => browser.close().then(server.close));
    const page = await openPage(browser, server.url);
    const outcome = await page.textContent("output");
    expect(Number(outcome), outcome).toBeGreaterThan(0.05);
    expect(page.errors).toEqual([]);
  });
});
