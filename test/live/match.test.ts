import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { synthesize } from "../../examples/shared/instruments.ts";
import { babble } from "../../examples/voip/server/babble.ts";
import { BOTS } from "../../examples/voip/server/bots.ts";
import { PowerSpectrum } from "../../src/dsp/spectrum-analyser.ts";
import { workshop } from "../cli/support.ts";
import { PROJECT } from "../support/browser.ts";
import { findAll, likeness, thin } from "../support/likeness.ts";
import { releaseTest } from "../support/release.ts";
import { available } from "../support/requirements.ts";
import { RATE, rms } from "../support/signals.ts";

const SERVER = [
  process.execPath,
  "--import",
  join(PROJECT, "node_modules/tsx/dist/loader.mjs"),
  join(PROJECT, "examples/match/main.ts"),
];
/** A shell would run a part of it, and ffmpeg would take it for an option or a protocol. */
const ODD_NAME = "-a:b $(touch c);.flac";
const WINDOW = Float64Array.from({ length: 4096 }, (_, i) => Math.sin((Math.PI * i) / 4096) ** 2);
const analyser = new PowerSpectrum(WINDOW.length);

/** Amplitudes up to 3 kHz. */
function spectrumAt(samples: Float32Array, start: number) {
  analyser.measure(WINDOW.map((weight, i) => weight * samples[start + i]));
  return Float32Array.from(analyser.powers.subarray(0, 256), Math.sqrt);
}

const spectraOf = (samples: Float32Array) =>
  Array.from({ length: (samples.length - WINDOW.length) / 1024 }, (_, hop) => spectrumAt(samples, 1024 * hop));

function probe(path: string) {
  const flags = ["-v", "error", "-show_streams", "-of", "json"];
  return JSON.parse(execFileSync("ffprobe", [...flags, path], { encoding: "utf8" })).streams[0];
}

describe.runIf(available("ffmpeg", "ffprobe"))("the match server", () => {
  releaseTest("writes a file that holds each bot's speech and each shot, from their own sides", async () => {
    const { start, at, list, read } = workshop();
    expect(await start([...SERVER, ODD_NAME, "10"]).done).toMatchObject({ code: 0, stderr: "" });
    expect(list()).toEqual([ODD_NAME]);
    const { duration, ...format } = probe(at(ODD_NAME));
    expect(format).toMatchObject({ codec_name: "flac", sample_rate: "48000", channels: 2 });
    // The final bell rings for 2.4 s.
    expect(Number(duration)).toBeGreaterThan(12.4);

    const [left, right] = await read(ODD_NAME);
    const sides = { blue: spectraOf(left), red: spectraOf(right) };
    /** How many of a sentence's syllables are found on a side. Opus changes their phases, so spectra are compared. */
    const syllablesOf = ({ hertz, team }) => {
      const speech = babble(hertz, 0).getChannelData(0);
      const middles = Array.from({ length: 11 }, (_, i) => spectrumAt(speech, Math.round((0.22 * i + 0.07) * RATE)));
      return middles.filter((middle) => sides[team].some((heard) => likeness(heard, middle, 0) > 0.9)).length;
    };
    // Shots may cover a few.
    for (const bot of BOTS) expect(syllablesOf(bot), bot.name).toBeGreaterThanOrEqual(7);
    expect(syllablesOf({ hertz: 290, team: "red" })).toBeLessThan(3);

    // The chirp is found in the samples' slopes, where speech is weak.
    const slopes = (samples) => thin(samples, 4).map((x, i, all) => x - (all[i - 1] ?? 0));
    const chirp = slopes(
      synthesize()
        .laser.getChannelData(0)
        .subarray(0, 0.05 * RATE),
    );
    const shots = findAll(slopes(left.map((x, i) => x + right[i])), chirp, 0.4);
    const sideOf = ({ start }) => {
      const [onLeft, onRight] = [left, right].map((side) => {
        const heard = slopes(side.subarray(4 * start, 4 * (start + chirp.length)));
        return likeness(heard, chirp, 0) * rms(heard);
      });
      return onLeft > onRight ? "blue" : "red";
    };
    expect(shots.map(sideOf)).toEqual(["red", "blue", "red", "blue", "red", "blue", "red"]);
  });

  test("finishes the file on Ctrl+C", async () => {
    const { start, at } = workshop();
    const { child, done } = start([...SERVER, "short.opus", "600"]);
    for (let text = ""; !text.includes("Mixing"); ) text += (await once(child.stdout, "data"))[0];
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 0, stderr: "" });
    const { codec_name, duration } = probe(at("short.opus"));
    expect([codec_name, Number(duration) > 2.4]).toEqual(["opus", true]);
  });

  releaseTest.each([
    ["a length that is no number", ["a.opus", "soon"], process.env.PATH, 'not "soon"'],
    ["a format that ffmpeg does not know", ["a.unknown", "600"], process.env.PATH, "could not write a.unknown"],
    ["no ffmpeg", ["a.opus", "600"], "/nowhere", "needs ffmpeg"],
  ])("stops and says why, given %s", async (_, args, PATH, message) => {
    const { done } = workshop({ ...process.env, PATH }).start([...SERVER, ...args]);
    expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});
