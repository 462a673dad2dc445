// One scene in every browser, on the default options, heard at a device.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { createOfflineMixer, encodeWav } from "tutti-audio";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ISOLATED, PROJECT, serveTutti } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { BROWSERS, drive } from "../support/drivers.ts";
import { audioOf } from "../support/mixing.ts";
import { PULSE_PROGRAMS, startPulse } from "../support/pulse.ts";
import { available } from "../support/requirements.ts";
import { recordScript, SCRIPT_OPTIONS } from "../support/script.ts";
import { peak, RATE } from "../support/signals.ts";
import { TONE, toneIn } from "./node/support.ts";

const STALL_SECONDS = 3;
/** Long enough that no stream has read its whole file when the stall begins. What is loaded whole lasts a second. */
const FILE_SECONDS = 10;
const LEVEL = 0.05;
/** Each file holds a tone of its own, so one recording shows a gap in any of them. */
const FILES = Object.entries({
  "pcm.wav": "pcm_s24le",
  "pcm.aiff": "pcm_s16be",
  "flac.flac": "flac",
  "vorbis.ogg": "libvorbis",
  "opus.opus": "libopus",
  "opus.webm": "libopus",
  "mp3.mp3": "libmp3lame",
  "aac.m4a": "aac",
  "aac.aac": "aac",
  "alac.m4a": "alac",
}).map(([name, codec], i) => ({ name, codec, hertz: 500 + 200 * i }));

const isLevel = (level) => Math.abs(level - LEVEL) < 0.1 * LEVEL;
const uneven = (sounds) => sounds.filter(({ levels }) => !levels.every(isLevel));

describe.runIf(available("ffmpeg", ...PULSE_PROGRAMS))("the scene", () => {
  let folder = "";
  let pulse = null;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "tutti-scene-"));
    // The sine source has a level of 1/8.
    const toneOf = (hertz) => `sine=${hertz}:r=${RATE}:d=${FILE_SECONDS},volume=${8 * LEVEL}`;
    const inputs = FILES.flatMap(({ hertz }) => ["-f", "lavfi", "-i", toneOf(hertz)]);
    const outputs = FILES.flatMap(({ name, codec }, i) =>
      `-map ${i} -c:a ${codec} ${name} -map ${i} -c:a ${codec} -t 1 short-${name}`.split(" "),
    );
    execFileSync("ffmpeg", ["-v", "error", ...inputs, ...outputs], { cwd: folder });
    const entryPoints = ["test/fixtures/web/scene.ts", "test/live/node/fixtures/halve.ts"];
    buildSync({ absWorkingDir: PROJECT, entryPoints, entryNames: "[name]", bundle: true, outdir: folder });
    const script = await recordScript(await createOfflineMixer(SCRIPT_OPTIONS));
    writeFileSync(join(folder, "script.wav"), encodeWav(audioOf(script)));
    pulse = await startPulse();
  });
  afterAll(async () => {
    await pulse?.stop();
    rmSync(folder, { recursive: true });
  });

  for (const kind of BROWSERS) {
    describe.runIf(available(...kind.programs))(`in ${kind.name}`, () => {
      const files = FILES.filter(({ codec }) => codec !== "alac" || kind.name === "WebKit");
      let browser = null;
      beforeAll(async () => {
        browser = await drive(kind, pulse.env);
      });
      afterAll(() => browser?.close());
      const call = (step, ...args) => browser.evaluate((step, args) => scene[step](...args), step, args);

      test.each([false, true])("plays on a page whose isolation is %s", async (isolated) => {
        const server = await serveTutti({ headers: isolated ? ISOLATED : {}, folders: { "/": folder } });
        await browser.open(server.url);
        const device = await pulse.record();
        onTestFinished(() => Promise.all([device.stop(), server.close()]));
        /** A busy machine breaks the sound up at times, and a wrong lead does so all the time. */
        function hearWholeTone(seconds) {
          const from = device.frames;
          return until(async () => {
            await device.wait(0.1);
            const latest = device.channels()[1].subarray(Math.max(from, device.frames - seconds * RATE));
            return toneIn(latest, { level: 0.25 }).seconds === seconds;
          });
        }
        await browser.evaluate(async () => void (await load("/scene.js")));

        const locked = await call("prepare", files, TONE);
        expect(locked).toEqual({ isolated, thread: "worklet", state: "locked", oneShot: "refused", heardTime: 0 });
        const decoded = await call("decodeEach", files);
        expect(decoded.map(({ seconds }) => Math.round(seconds))).toEqual(files.map(() => 1));
        expect(uneven(decoded)).toEqual([]);
        expect(peak(device.channels()[1])).toBe(0);

        await browser.click();
        expect(await call("hearClick")).toBe("finished");
        await hearWholeTone(0.5);

        await call("interrupt");
        await browser.click();
        expect(await call("hearClick")).toBe("finished");

        const { seconds, heard } = await call("stall", files, STALL_SECONDS);
        // Of the recording, 0.4 s lie outside the stall.
        expect(seconds).toBeGreaterThan(STALL_SECONDS / 2);
        expect(uneven(heard)).toEqual([]);
        await hearWholeTone(0.2);
        const states = ["running", "locked", "running", "closed"];
        expect(await call("close")).toEqual({ state: states, warning: [], error: [] });
        // Firefox on Linux can deadlock there, though seldom in a scene as light as this.
        expect(await call("hasAskedLatency")).toBe(kind.name !== "Firefox");

        // Only WebKit wants a recent gesture for each new context.
        expect(await call("startLate")).toEqual(
          kind.name === "WebKit" ? ["locked", "refused"] : ["running", "finished"],
        );
        await browser.click();
        const script = await call("strayFrom", "script.wav");
        expect(script.peak).toBeGreaterThan(0.3);
        expect(script.stray).toBeLessThan(1e-6);
      });
    });
  }
});
