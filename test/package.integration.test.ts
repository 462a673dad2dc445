// The project as its users get it: cloned, packed, and installed from git.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { decode } from "tutti-audio";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PULSE_PROGRAMS, startPulse } from "./support/pulse.ts";
import { available, sharedPath, sized } from "./support/requirements.ts";
import { RATE, rms } from "./support/signals.ts";

const PROJECT = fileURLToPath(new URL("..", import.meta.url));
/** A fresh clone and an installation from git each install and build everything. */
const CLONES = sized(false, true);
const INSTALL_TIME = 600_000;
const TYPE_SETS = {
  node: { lib: ["ES2022"], types: ["node"], typeRoots: [join(PROJECT, "node_modules/@types")] },
  dom: { lib: ["ES2022", "DOM"], types: [], noEmit: true },
};

/** The design's two examples with the game that they assume around them, and a mix of the whole scene. */
function consumerSources(files: string[]) {
  const design = readFileSync(sharedPath("design.md"), "utf8");
  const [live, offline] = [...design.matchAll(/```ts\n(.*?)```/gs)].map((match) => match[1]);
  const bytes = [...readFileSync(sharedPath("scene", "ui-toggle.ogg"))];
  return {
    "live.ts": `const [enemy, camera] = [{ position: { x: 1, y: 0, z: 0 } }, { position: { x: 0, y: 0, z: 0 } }];
      const [forward, up] = [{ x: 0, y: 0, z: -1 }, { x: 0, y: 1, z: 0 }];
      const hud = { meter(_levels: readonly number[]) {} };
      ${live}
      console.log(reason, recorded.sampleRate, typeof off);`,
    "studio.ts": 'export * from "tutti-audio/studio"; export * from "tutti-audio/studio/views";',
    "offline.ts": `const bytes = Uint8Array.from(${JSON.stringify(bytes)});
      ${offline}
      console.log(audio.length, wav.length > 8 * audio.length, buffer.length > 0, loop);`,
    "scene.ts": `import { createOfflineMixer } from "tutti-audio";
      const mixer = await createOfflineMixer();
      const files: string[] = ${JSON.stringify(files)};
      const sounds = await Promise.all(files.map((file, i) => mixer.load(file, { stream: i % 2 === 0 })));
      const peaks = files.map(() => 0);
      sounds.forEach((sound, i) =>
        mixer.play(sound, { volume: 0.2 }).onEnvelope(([level]) => { peaks[i] = Math.max(peaks[i], level); }, { attack: 0, interval: 0 }));
      const samples = [];
      for (let piece = 0; piece < 20; piece++) samples.push(...(await mixer.render(0.1)).getChannelData(0));
      await mixer.close();
      console.log(JSON.stringify({ peaks, level: Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / samples.length) }));`,
  };
}

describe.runIf(available("shared", "git", ...PULSE_PROGRAMS))("the package", () => {
  let [root, clone] = ["", ""];
  let pulse = null;
  let started = null;
  let gitInstall = null;

  // A surrounding `npm test` must not lend its tools or settings. HOME stays, for npm's own configuration.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_[a-z_]+|NODE_PATH|NODE_ENV)$/.test(name));
  const PATH = process.env.PATH.replace(/[^:]*node_modules[^:]*:/g, "");
  const run = async (cwd: string, program: string, ...args: string[]) => {
    const env = { ...Object.fromEntries(inherited), PATH, PULSE_SERVER: pulse.variables.PULSE_SERVER };
    const options = { cwd, env: { ...env, npm_config_prefer_offline: "true" }, timeout: INSTALL_TIME };
    const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  };

  async function install(name: string, source: string) {
    const folder = join(root, name);
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), '{ "type": "module", "private": true }');
    await run(folder, "npm", "install", "--no-audit", "--no-fund", source);
    return folder;
  }

  beforeAll(async () => {
    root = mkdtempSync(join(tmpdir(), "tutti-package-"));
    clone = join(root, "clone");
    pulse = await startPulse();
    if (!CLONES) return;
    // The working tree is what is under test, whether it has been committed or not.
    const names = await run(PROJECT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    for (const name of names.split("\0").filter((name) => name && existsSync(join(PROJECT, name)))) {
      cpSync(join(PROJECT, name), join(clone, name));
    }
    const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    await run(clone, "git", "init");
    await run(clone, "git", "add", ".");
    await run(clone, "git", ...author, "commit", "--no-verify", "-m", "Take a snapshot");

    // The two builds are most of the time, so they run side by side.
    gitInstall = install("from-git", `git+${pathToFileURL(clone)}`);
    const recording = await pulse.record();
    started = run(clone, "npm", "start").then(async (stdout) => ({ stdout, heard: await recording.stop() }));
    await Promise.allSettled([gitInstall, started]);
  }, INSTALL_TIME);

  afterAll(async () => {
    await pulse?.stop();
    rmSync(root, { recursive: true, force: true });
  });

  test.runIf(CLONES)("npm start in a fresh clone writes the demo, and plays the same on the device", async () => {
    const { stdout, heard } = await started;
    const written = (await decode(join(clone, "demo.wav"))).buffer.getChannelData(0);
    const energy = (samples: Float32Array) => rms(samples) ** 2 * samples.length;
    expect(stdout).toContain("Wrote demo.wav");
    expect(written.length / RATE).toBe(12.5);
    expect(rms(written)).toBeGreaterThan(0.05);
    expect(energy(heard[0]) / energy(written)).toBeCloseTo(1, 1);
    expect(await run(clone, "git", "status", "--porcelain")).toBe("");
  });

  const fromPack = async () => {
    await started;
    await run(CLONES ? clone : PROJECT, "npm", "pack", "--ignore-scripts", "--pack-destination", root);
    const tarball = readdirSync(root).find((name) => name.endsWith(".tgz"));
    return install("from-pack", join(root, tarball));
  };

  describe.each([["npm pack", fromPack], ...sized([], [["a git URL", () => gitInstall]])])(
    "installed from %s",
    (_, installed) => {
      let folder = "";
      let files = [];
      const typeErrors = {};

      beforeAll(async () => {
        folder = await installed();
        const audio = readdirSync(sharedPath("scene")).filter((name) => !name.endsWith(".md"));
        files = audio.map((name) => sharedPath("scene", name));
        // Formats are told by content, so the names need only be the design's.
        cpSync(sharedPath("scene", "sfx-glass-breaking.wav"), join(folder, "shot.ogg"));
        cpSync(sharedPath("formats", "opus-stereo.opus"), join(folder, "theme.opus"));
        for (const [name, text] of Object.entries(consumerSources(files))) writeFileSync(join(folder, name), text);
        const checks = Object.entries(TYPE_SETS).map(async ([name, types]) => {
          const compilerOptions = { strict: true, target: "ES2022", module: "NodeNext", skipLibCheck: false, ...types };
          writeFileSync(join(folder, `${name}.json`), JSON.stringify({ compilerOptions, include: ["*.ts"] }));
          const tsc = join(PROJECT, "node_modules/typescript/bin/tsc");
          typeErrors[name] = await run(folder, process.execPath, tsc, "-p", `${name}.json`).catch(String);
        });
        await Promise.all(checks);
      }, INSTALL_TIME);

      test("its declarations check, with and without the DOM's types", () => {
        expect(typeErrors).toEqual({ node: "", dom: "" });
      });

      test("the design's examples run, and their processes exit", async () => {
        expect(await run(folder, process.execPath, "live.js")).toMatch(/^\d+\nstopped 48000 function\n$/);
        expect(await run(folder, process.execPath, "offline.js")).toBe("96000 true true undefined\n");
      });

      test("it mixes every file of the scene", async () => {
        const { peaks, level } = JSON.parse(await run(folder, process.execPath, "scene.js"));
        expect(files.length).toBeGreaterThan(10);
        expect(files.filter((_, i) => !(peaks[i] > 1e-3))).toEqual([]);
        expect(level).toBeGreaterThan(0.02);
      });

      test("its command runs", async () => {
        const tutti = join(folder, "node_modules/.bin/tutti");
        expect(await run(folder, tutti, "mix", ...files, "-d", "2", "-o", "out.wav")).toMatch(/^Wrote out.wav: 0:02.0/);
        expect(rms((await decode(join(folder, "out.wav"))).buffer.getChannelData(0))).toBeGreaterThan(0.05);
      });
    },
  );
});
