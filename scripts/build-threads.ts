// Joins the files of each of Node's threads that a mixer starts, since finding and reading them is much of its start.
import { dirname, relative, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

const ENTRIES = ["threads/render", "threads/device", "threads/device-process", "threads/decode", "adapters/miniaudio"];

/** What is imported on demand stays where it is. */
const lazyFiles = (folder: string): Plugin => ({
  name: "lazy-files",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import"
        ? { path: `./${relative(folder, resolve(resolveDir, path)).replaceAll("\\", "/")}`, external: true }
        : undefined,
    ),
});

/** Resolves with the files that went into them. */
export async function buildThreads(): Promise<string[]> {
  const inputs: string[] = [];
  for (const file of ENTRIES.map((entry) => `dist/platform/node/${entry}.js`)) {
    const { metafile } = await build({
      entryPoints: [file],
      outfile: file,
      allowOverwrite: true,
      bundle: true,
      platform: "node",
      format: "esm",
      charset: "utf8",
      metafile: true,
      plugins: [lazyFiles(dirname(file))],
      banner: { js: "/*! The licences of the libraries in this file are in dist/THIRD-PARTY-NOTICES.txt. */" },
    });
    inputs.push(...Object.keys(metafile.inputs));
  }
  return inputs;
}
