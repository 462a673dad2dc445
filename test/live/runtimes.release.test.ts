// The packed package in each runtime. Node comes from conda-forge, and Bun and Deno from their makers' npm packages.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { sine } from "../support/signals.ts";
import { bundle, hasOwnTones, runJob, writeWav } from "./node/game.ts";
import { TONE, toneIn, useDevice } from "./node/support.ts";

const RUNTIMES = {
  "Node 20": ["node20/bin/node"],
  "Node 24": ["node24/bin/node"],
  Bun: ["node_modules/.bin/bun"],
  Deno: ["node_modules/.bin/deno", "run", "--allow-all"],
};

describe.runIf(available("shared", "micromamba", "ffmpeg", ...PULSE_PROGRAMS))("a game", () => {
  let folder = "";
  let expected = {};
  const at = (name) => join(folder, name);
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd: folder });
  const offlineJob = () => {
    const names = readdirSync(sharedPath("formats")).filter((name) => name !== "manifest.json");
    return { job: "offline", files: names.map((name) => sharedPath("formats", name)), effect: at("halve.js") };
  };

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "tutti-runtimes-"));
    writeFileSync(at("package.json"), '{ "type": "module", "private": true }');
    const { stdout } = await promisify(execFile)("npm", ["pack", "--ignore-scripts", "--pack-destination", folder]);
    await run("npm", "install", "--no-audit", "--no-fund", at(stdout.trim().split("\n").at(-1)), "bun", "deno");
    for (const version of [20, 24]) {
      await run("micromamba", "create", "-qy", "-c", "conda-forge", "-p", at(`node${version}`), `nodejs=${version}`);
    }
    bundle("game.ts", at("game.js"));
    bundle("halve.ts", at("halve.js"));
    writeWav(folder, "tone.wav", [sine(TONE, 20), sine(TONE, 20)]);
    await run("ffmpeg", "-i", "tone.wav", "-b:a", "320k", "tone.m4a");
    expected = await runJob([process.execPath, at("game.js")], offlineJob());
  });

  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  describe.each(Object.entries(RUNTIMES))("in %s", (_name, [program, ...flags]) => {
    const play = (job) => runJob([at(program), ...flags, at("game.js")], job, { DENO_NO_UPDATE_CHECK: "1" });

    it("renders every format offline, to the same bits", async () => {
      const results = await play(offlineJob());
      expect(Object.values(results).filter(([, peak]) => peak > 0).length).toBeGreaterThan(100);
      expect(results).toEqual(expected);
    });

    it("streams AAC through its own effect to the default device, and records it", async () => {
      const device = await (await useDevice()).record();
      const recording = at(`${program.replaceAll("/", "-")}.wav`);
      const result = await play({ job: "live", file: at("tone.m4a"), effect: at("halve.js"), recording, seconds: 2 });
      expect(result).toEqual({
        output: { name: "default", sampleRate: 48000, channels: 2, device: "out" },
        warnings: [],
        recorded: expect.closeTo(0.25, 1),
      });
      expect(toneIn(device.channels()[0], { level: 0.25 }).seconds).toBeGreaterThan(1.5);
    });

    it("lists the devices, and plays 5.1 in order on the one that it chooses", async () => {
      const device = await (await useDevice([{ name: "desk" }, { name: "room", channels: 6 }])).record("room");
      expect(await play({ job: "devices" })).toContainEqual(expect.objectContaining({ id: "room", channels: 6 }));
      const tones = [300, 500, 700, 100, 1100, 1300];
      const planes = tones.map((hertz) => sine(hertz, 3));
      const options = { channels: 6, output: { type: "default", device: "room" } };
      const { output } = await play({ job: "live", file: writeWav(folder, "tones.wav", planes), options });
      expect(output).toMatchObject({ channels: 6, device: "room" });
      expect(hasOwnTones(device.channels(), tones)).toBe(true);
    });

    it("runs a relay and chats through it", async () => {
      const file = writeWav(folder, "speech.wav", [sine(TONE, 1)]);
      expect((await play({ job: "chat", file, hertz: TONE })).amplitude).toBeCloseTo(0.5, 1);
    });
  });
});
