import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { decode, encodeWav } from "tutti-audio";
import { onTestFinished } from "vitest";
import { audioOf, channelsOf } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

export const TUTTI = [process.execPath, fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url))];

/** An empty folder to run the command in, which goes when the test ends. */
export function workshop(env = process.env) {
  const folder = mkdtempSync(join(tmpdir(), "tutti-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const at = (name: string) => join(folder, name);

  function start([program, ...args]: string[]) {
    const child = spawn(program, args, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const text = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (more) => {
        text[name] += more;
      });
    }
    return { child, done: once(child, "close").then(([code]) => ({ code, ...text })) };
  }

  return {
    folder,
    at,
    start,
    tutti: (...args: string[]) => start([...TUTTI, ...args]).done,
    list: () => readdirSync(folder).sort(),
    save: (name: string, channels, rate = RATE) => writeFileSync(at(name), encodeWav(audioOf(channels, rate))),
    read: async (name: string) => channelsOf((await decode(at(name))).buffer),
  };
}
