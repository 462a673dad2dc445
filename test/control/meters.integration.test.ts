import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { decode, encodeWav } from "tutti-audio";
import { describe, expect, test } from "vitest";
import { audioOf, channelsOf } from "../support/mixing.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { RATE, sine } from "../support/signals.ts";
import { readingsOf } from "./readings.ts";

describe.runIf(available("shared", "ffmpeg"))("agrees with ffmpeg's ebur128", () => {
  async function compare(channels, sampleRate) {
    const readings = await readingsOf("onLoudness", channels, undefined, sampleRate, 0.5);
    const filter = "ebur128=peak=true:metadata=1,ametadata=print:file=-";
    const input = encodeWav(audioOf(readings.heard, sampleRate));
    const { stdout } = spawnSync("ffmpeg", ["-i", "-", "-af", filter, "-f", "null", "-"], {
      input,
      encoding: "utf8",
    });
    const theirs = (key) =>
      Array.from(stdout.matchAll(new RegExp(`r128\\.${key}=(.*)`, "g")), (match) => Number(match[1]));
    const { integrated, truePeakDb } = readings.at(-1);
    expect(Math.abs(Math.max(-70, integrated) - theirs("I").at(-1))).toBeLessThan(0.1);
    expect(Math.abs(truePeakDb - 20 * Math.log10(theirs("true_peak").at(-1)))).toBeLessThan(0.2);
    for (const [key, name, first] of [
      ["M", "momentary", 3],
      ["S", "shortTerm", 29],
    ]) {
      // In digital silence ffmpeg's running sum can dip below zero, and it prints "nan".
      const levels = theirs(key).map((level) => (Number.isNaN(level) ? -Infinity : level));
      for (let step = first; step < readings.length; step++) {
        expect(Math.abs(Math.max(-70, readings[step][name]) - Math.max(-70, levels[step]))).toBeLessThan(0.1);
      }
    }
  }

  const files = available("shared") ? readdirSync(sharedPath("scene")).filter((name) => !name.endsWith(".md")) : [];
  test.each(files)("%s", async (name) => {
    const { buffer } = await decode(sharedPath("scene", name));
    await compare(channelsOf(buffer), buffer.sampleRate);
  });

  test("5.1", () =>
    compare(
      [1, 2, 3, 4, 5, 6].map((n) => sine(150 * n, 3.5, { amplitude: n / 10 })),
      RATE,
    ));
});
