import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { build } from "esbuild";
import { buildKernels } from "./build-kernels.ts";

const WEB_THREADS = "platform/web/threads";

await buildKernels();
rmSync("dist", { recursive: true, force: true });

// One file for each source file: stack traces stay readable, and a game's bundler drops what it does not use.
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--noEmit", "false", "--declaration", "--noCheck"], { stdio: "inherit" });
chmodSync("dist/cli/main.js", 0o755);

// A browser's threads load these by URL, so each must stand alone.
await build({
  entryPoints: readdirSync(`src/${WEB_THREADS}`).map((name) => `src/${WEB_THREADS}/${name}`),
  outdir: `dist/${WEB_THREADS}`,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
});
