import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";

/** Runs a module in plain Node, since a loader would slow the start of every thread, and gives the JSON that it prints. */
export async function runGame<Result>(module: URL, args: readonly string[], env = process.env): Promise<Result> {
  const options = { bundle: true, write: false, platform: "node", format: "esm", packages: "external" } as const;
  const [{ text }] = buildSync({ entryPoints: [fileURLToPath(module)], ...options }).outputFiles;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", text, ...args], { env });
  return JSON.parse(stdout);
}
