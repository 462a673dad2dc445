// Writes dist/browser: a bundle for each of a browser's threads, and the library for pages that have no bundler.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { minifySync } from "vite";
import { vorbisLibrary } from "./build-libraries.ts";

const FOLDER = "dist/browser";
const EMBEDDED = "dist/embedded";
/** Voice chat has a table of its own, since a game's bundler copies every file that a table names. */
const THREAD_FOLDERS = { mixer: "src/platform/web/threads", voip: "src/voip/threads/web" };
/** By the name of the file that a plain module script imports. */
const SCRIPTS = {
  tutti: "dist/index.web.js",
  effects: "dist/effects.js",
  sources: "dist/sources.js",
  codecs: "dist/codecs.js",
  spatial: "dist/spatial.js",
  voip: "dist/voip/index.web.js",
  studio: "dist/studio/index.web.js",
};
const OPTIONS = {
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  outdir: FOLDER,
  metafile: true,
} satisfies BuildOptions;

/** The speech libraries ask for these only in Node, and a game's bundler must not find them named. */
const withoutNode: Plugin = {
  name: "without-node",
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:module|fs|path)$/ }, ({ path }) => ({ path, namespace: "absent" }));
    bundler.onLoad({ filter: /./, namespace: "absent" }, () => ({ contents: "module.exports = {};" }));
  },
};

const threadsIn = (folder: string): string[] => readdirSync(folder).map((file) => basename(file, ".ts"));

/** A thread's bundle imports nothing, since it may be copied anywhere or run from a blob. Resolves with the files read. */
async function buildThreads(): Promise<string[]> {
  const { outputFiles, metafile } = await build({
    ...OPTIONS,
    entryPoints: Object.values(THREAD_FOLDERS).map((folder) => `${folder}/*.ts`),
    entryNames: "[name].thread",
    external: ["#threads/*"],
    plugins: [withoutNode, vorbisLibrary],
    write: false,
  });
  for (const { path, text } of outputFiles) {
    // Vite's minifier takes a further 3% off what every page downloads.
    const minified = minifySync(path, text, {
      module: true,
      compress: { target: OPTIONS.target },
      codegen: { legalComments: "inline" },
    }).code;
    // Minifying drops the comment that keeps Vite from warning of imports by URL.
    const code = minified.replace(/\bimport\((?=[\w$]+\))/g, "import(/* @vite-ignore */");
    writeFileSync(path, code);
    writeFileSync(`${EMBEDDED}/${basename(path)}`, `export default ${JSON.stringify(code)};\n`);
  }
  return Object.keys(metafile.inputs);
}

/**
 * Writes the modules `#threads/*`, which name each bundle in the one form that bundlers know to copy as it is.
 * `?no-inline` keeps Vite from turning a small file into a `data:` URL, which a content security policy may forbid.
 */
function writeTables(withEmbeddedCopies: boolean): void {
  for (const [table, folder] of Object.entries(THREAD_FOLDERS)) {
    const rows = threadsIn(folder).map((name) => {
      const file = `file: () => new URL("./${name}.thread.js?no-inline", import.meta.url)`;
      const text = withEmbeddedCopies ? `, text: () => import("../embedded/${name}.thread.js")` : "";
      return `  "${name}": { ${file}${text} },\n`;
    });
    writeFileSync(`${FOLDER}/${table}.threads.js`, `export default {\n${rows.join("")}};\n`);
  }
}

/** Resolves with the files read. */
export async function buildBrowserFiles(): Promise<string[]> {
  for (const folder of [FOLDER, EMBEDDED]) mkdirSync(folder, { recursive: true });
  const inputs = await buildThreads();
  // Plain scripts lie beside the threads' files, so they need no embedded copies.
  writeTables(false);
  const { metafile } = await build({ ...OPTIONS, entryPoints: SCRIPTS, splitting: true });
  writeTables(true);
  return [...inputs, ...Object.keys(metafile.inputs)];
}
