import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { fixture, until } from "./support.ts";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "tutti-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A file of interleaved floats, with the methods of a PulseAudio recording. `output` plays to it through an adapter. */
export function createTape(options = {}) {
  const { sampleRate: rate = 48000, channels = 2 } = options;
  const path = join(scratchFolder(), "tape.raw");
  writeFileSync(path, "");
  const frames = () => Math.floor(statSync(path).size / 4 / channels);
  const tape = {
    rate,
    path,
    output: { module: fixture("tape.js"), options: { ...options, path } },
    channels() {
      const bytes = readFileSync(path);
      const length = Math.floor(bytes.length / 4 / channels);
      return Array.from({ length: channels }, (_, channel) =>
        Float32Array.from({ length }, (_, frame) => bytes.readFloatLE(4 * (frame * channels + channel))),
      );
    },
    async wait(seconds: number) {
      const goal = frames() + seconds * rate;
      await until(() => frames() >= goal);
    },
    async sound(level = 0.01) {
      const from = frames();
      const isLoud = (samples) => samples.subarray(from).some((x) => Math.abs(x) > level);
      await until(() => tape.channels().some(isLoud));
    },
  };
  return tape;
}
