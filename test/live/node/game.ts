// Builds and runs fixtures/game.ts in a folder of its own.
import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { encodeWav } from "tutti-audio";
import { expect } from "vitest";
import { audioOf } from "../../support/mixing.ts";
import { fitTone } from "../../support/signals.ts";
import { fixture } from "./support.ts";

/** Bundles a fixture. Unless told otherwise it leaves Tutti out, and the folder needs that in its node_modules. */
export function bundle(name: string, outfile: string, options = {}) {
  const entryPoints = [fileURLToPath(fixture(name))];
  const common = { bundle: true, platform: "node", format: "esm", logLevel: "error", external: ["tutti-audio"] };
  buildSync({ entryPoints, outfile, ...common, ...options });
  return outfile;
}

export function writeWav(folder: string, name: string, channels: Float32Array[]) {
  const path = join(folder, name);
  writeFileSync(path, encodeWav(audioOf(channels)));
  return path;
}

/** `command` ends with the bundled game, which has to exit by itself and print no complaint. */
export async function runJob([program, ...args]: string[], job: object, env = {}) {
  const options = { env: { ...process.env, ...env }, timeout: 100_000, killSignal: "SIGKILL" };
  const { stdout, stderr } = await promisify(execFile)(program, [...args, JSON.stringify(job)], options);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

/** Makes the project the folder's installed package. */
export function linkTutti(folder: string) {
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(process.cwd(), join(folder, "node_modules/tutti-audio"));
  return folder;
}

/** Whether, in some fiftieth of a second, each channel has its own tone at half scale and nothing else. */
export function hasOwnTones(channels: Float32Array[], tones: number[]) {
  const starts = Array.from({ length: Math.floor(channels[0].length / 960) }, (_, i) => 960 * i);
  return starts.some((start) =>
    tones.every((hertz, i) => {
      const { amplitude, residual } = fitTone(channels[i].subarray(start, start + 960), hertz);
      return Math.abs(amplitude - 0.5) < 0.005 && residual < 0.001;
    }),
  );
}
