import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Mixer } from "tutti-audio";

/** Pipes the mix into ffmpeg until the mixer closes. The extension chooses the format, and a file there is refused. */
export async function encode(mixer: Mixer, path: string): Promise<void> {
  const input = ["-f", "f32le", "-ar", `${mixer.sampleRate}`, "-ac", `${mixer.channels}`, "-i", "pipe:0"];
  // With `file:`, no name is taken for an option or a URL.
  const ffmpeg = spawn("ffmpeg", ["-loglevel", "error", "-probesize", "32", ...input, "-n", `file:${resolve(path)}`], {
    stdio: ["pipe", "ignore", "inherit"],
    // Ctrl+C must reach only this process, which then lets ffmpeg finish the file.
    detached: process.platform !== "win32",
  });
  const [exit, piping] = await Promise.allSettled([
    once(ffmpeg, "close"),
    pipeline(mixer.master.stream({ format: "float32" }), ffmpeg.stdin),
  ]);
  if (exit.status === "rejected") throw new Error(`This example needs ffmpeg on the PATH: ${exit.reason.message}`);
  if (exit.value[0] !== 0) throw new Error(`ffmpeg could not write ${path}`);
  if (piping.status === "rejected") throw piping.reason;
}
