import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { buildBrowserFiles } from "./build-browser.ts";
import { buildKernels } from "./build-kernels.ts";
import { buildLibraries } from "./build-libraries.ts";
import { buildNotices } from "./build-notices.ts";
import { buildSignatures } from "./build-signatures.ts";
import { buildStudio } from "./build-studio.ts";
import { buildThreads } from "./build-threads.ts";

await buildKernels();
await buildSignatures();
// Imported late, as it needs what those two write.
await (await import("./build-warm-up.ts")).buildWarmUp();
rmSync("dist", { recursive: true, force: true });

// One file for each source file: stack traces stay readable, and a game's bundler drops what it does not use.
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--noEmit", "false", "--declaration", "--noCheck"], { stdio: "inherit" });
chmodSync("dist/cli/main.js", 0o755);

await buildLibraries();
buildNotices([...(await buildThreads()), ...(await buildBrowserFiles()), ...(await buildStudio())]);
