// Copies two libraries into Tutti's package for Node. As dependencies, the Vorbis decoder would install LGPL code, and
// libopus-wasm, which runs on Node 20 but asks for 22, would make npm warn there and Yarn refuse.
import { build } from "esbuild";

const ENTRIES = ["dist/platform/node/addon-opus.js", "dist/platform/node/vorbis.js"];
const STAND_IN = "./scripts/vorbis-stand-in.ts";

export const VORBIS_ALIASES = { "codec-parser": STAND_IN, "@eshaz/web-worker": STAND_IN };

export async function buildLibraries(): Promise<void> {
  await build({
    entryPoints: ENTRIES,
    outdir: "dist/platform/node",
    allowOverwrite: true,
    bundle: true,
    platform: "node",
    format: "esm",
    charset: "utf8",
    alias: VORBIS_ALIASES,
    banner: { js: "/*! The licences of the libraries in this file are in dist/THIRD-PARTY-NOTICES.txt. */" },
  });
}
