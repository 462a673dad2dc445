// libopus-wasm runs on Node 20, but its package asks for 22. As a dependency it would make npm warn there, and Yarn
// refuse to install. So Tutti's package holds a copy.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const ENTRY = "dist/platform/node/addon-opus.js";
const NOTICES = ["LICENSE", "THIRD_PARTY_NOTICES.md"];

export async function buildLibopus(): Promise<void> {
  const notices = NOTICES.map((name) => readFileSync(`node_modules/libopus-wasm/${name}`, "utf8"));
  await build({
    entryPoints: [ENTRY],
    outfile: ENTRY,
    allowOverwrite: true,
    bundle: true,
    platform: "node",
    format: "esm",
    charset: "utf8",
    banner: { js: `/*!\nHolds libopus-wasm.\n\n${notices.join("\n")}*/` },
  });
}
