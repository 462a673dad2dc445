// Windows and macOS, by stand-ins that behave as the sources of their libraries say.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { sine } from "../support/signals.ts";
import { bundle, hasOwnTones, linkTutti, runJob, writeWav } from "./node/game.ts";
import { built, fixture, TONE, toneIn } from "./node/support.ts";
import { createTape, scratchFolder } from "./node/tape.ts";

/** Runs a job with a file that has one tone on each channel. The tape is what the device played. */
async function runOn(system: string, job, { tones = [TONE, TONE], channels = 4, sampleRate = 48000 } = {}) {
  const folder = linkTutti(scratchFolder());
  const tape = createTape({ channels, sampleRate });
  const file = writeWav(
    folder,
    "tones.wav",
    tones.map((hertz) => sine(hertz, 3)),
  );
  const preload = fileURLToPath(fixture("other-system.cjs"));
  const command = [process.execPath, "--require", preload, bundle("game.ts", join(folder, "game.mjs"))];
  // With no PATH there is no sound server to ask.
  const result = await runJob(command, { file, ...job }, { STAND_IN: system, STAND_IN_TAPE: tape.path, PATH: "" });
  return { result, heard: tape.channels() };
}

describe("on Windows", () => {
  it("the default output plays a stream at 96 kHz, though timers tick more slowly than the renderer's lead lasts", async () => {
    const sampleRate = 96000;
    const { result, heard } = await runOn("win32-x64", { job: "live", options: { sampleRate } }, { sampleRate });
    expect(result).toEqual({ output: { name: "default", sampleRate, channels: 2 }, warnings: [] });
    expect(toneIn(heard[0], { rate: sampleRate }).seconds).toBeGreaterThan(0.5);
  });

  it("quad reaches the back speakers", async () => {
    const tones = [300, 500, 1100, 1300];
    const { heard } = await runOn("win32-x64", { job: "live", options: { channels: 4 } }, { tones });
    expect(hasOwnTones(heard, tones)).toBe(true);
  });

  it("the system's own choice is listed, and can be chosen", async () => {
    const [{ type, id, isDefault }] = (await runOn("win32-x64", { job: "devices" })).result;
    const { result, heard } = await runOn("win32-x64", { job: "live", options: { output: { type, device: id } } });
    expect([isDefault, result.warnings]).toEqual([true, []]);
    expect(toneIn(heard[0]).seconds).toBeGreaterThan(0.4);
  });

  it("choosing another device of the default output names the way that works", async () => {
    const { result } = await runOn("win32-x64", { job: "live", options: { output: { type: "default", device: "a" } } });
    expect(result).toEqual({ code: "device-failed", message: expect.stringMatching(/can't choose.*"naudiodon"/) });
  });

  it.skipIf(!built("speaker", "binding"))("`speaker` is given 16-bit samples", async () => {
    // At this rate its buffer lasts under a second.
    const sampleRate = 192000;
    const job = { job: "live", options: { output: "speaker", sampleRate }, seconds: 0 };
    const { result, heard } = await runOn("win32-x64", job, { channels: 2, sampleRate });
    expect(result).toMatchObject({ output: { name: "speaker" }, warnings: [] });
    expect(toneIn(heard[0], { rate: sampleRate }).seconds).toBeGreaterThan(0.5);
  });

  it("voice chat is heard", async () => {
    const { result } = await runOn("win32-x64", { job: "chat", hertz: TONE }, { tones: [TONE] });
    expect(result.amplitude).toBeCloseTo(0.5, 1);
  });
});

it("on Apple Silicon, PortAudio is asked of naudiodon2 even where naudiodon is installed", async () => {
  const { result } = await runOn("darwin-arm64", { job: "live", options: { output: "naudiodon" } });
  expect(result).toEqual({ code: "device-failed", message: expect.stringContaining('"npm install naudiodon2"') });
});
