// Copies two libraries into Tutti's package for Node. As dependencies, the Vorbis decoder would install LGPL code, and
// libopus-wasm, which runs on Node 20 but asks for 22, would make npm warn there and Yarn refuse.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import { decode } from "simple-yenc";

const ENTRIES = ["dist/platform/node/addon-opus.js", "dist/platform/node/vorbis.js"];
const STAND_IN = resolve("scripts/vorbis-stand-in.ts");

/** Puts in the stand-in, and holds the decoder's WebAssembly as Base64, since its own yEnc gzips to 9 kB more. */
export const vorbisLibrary: Plugin = {
  name: "vorbis-library",
  setup(bundler) {
    bundler.onResolve({ filter: /^(codec-parser|@eshaz\/web-worker|simple-yenc)$/ }, () => ({ path: STAND_IN }));
    bundler.onLoad({ filter: /@wasm-audio-decoders/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/String\.raw`(dynEncode[^`]*)`/g, (_, text) =>
        JSON.stringify(Buffer.from(decode(text)).toString("base64")),
      ),
    }));
  },
};

export async function buildLibraries(): Promise<void> {
  await build({
    entryPoints: ENTRIES,
    outdir: "dist/platform/node",
    allowOverwrite: true,
    bundle: true,
    platform: "node",
    format: "esm",
    charset: "utf8",
    plugins: [vorbisLibrary],
    banner: { js: "/*! The licences of the libraries in this file are in dist/THIRD-PARTY-NOTICES.txt. */" },
  });
}
