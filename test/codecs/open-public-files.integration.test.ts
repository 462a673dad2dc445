import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { available, sharedPath } from "../support/requirements.ts";
import { peak } from "../support/signals.ts";
import { decodeBytes, expectExactSeeks, expectManifest, manifest, sharedFormat } from "./support.ts";

const shared = available("shared");
const formats = shared ? manifest(/\.(wav|aiff|aifc|ogg|opus)$/) : [];
const scene = shared ? readdirSync(sharedPath("scene")).filter((file) => /\.(wav|ogg)$/.test(file)) : [];

describe.skipIf(!shared)("public WAV, AIFF and Ogg files", () => {
  test.each(formats)("$file matches its manifest, with no warning", async (entry) => {
    const { statedFrames, warnings } = await expectManifest(entry);
    expect(statedFrames).toBe(entry.frames);
    expect(warnings).toEqual([]);
  });

  test.each(formats)("$file seeks to the frame", async ({ file }) => {
    await expectExactSeeks(sharedFormat(file), { tolerance: file.startsWith("opus") ? 1e-4 : 0 });
  });

  test.each(scene)("%s has the format, length and peak that its notes give", async (file) => {
    const notes = readFileSync(sharedPath("scene", "SOURCES.md"), "utf8");
    const { sampleRate, channels, frames, warnings } = await decodeBytes(readFileSync(sharedPath("scene", file)));
    const seconds = (frames / sampleRate).toFixed(2);
    const highest = Math.max(...channels.map(peak)).toFixed(2);
    expect(notes).toContain(`| ${file} | ${sampleRate} Hz, ${channels.length} ch, ${seconds} s, peak ${highest} |`);
    expect(warnings).toEqual([]);
  });
});
