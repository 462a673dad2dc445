// Writes dist/browser: a bundle for each of a browser's threads, and the library for pages that have no bundler.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { minify } from "terser";

const WEB = "src/platform/web";
const VOIP_THREADS = "src/voip/threads/web";
const FOLDER = "dist/browser";
const EMBEDDED = "dist/platform/web/embedded";
/** By the name of the file that a plain module script imports. */
const PAGE_ENTRIES = {
  tutti: "src/index.web.ts",
  effects: "src/effects.ts",
  sources: "src/sources.ts",
  codecs: "src/codecs.ts",
  spatial: "src/spatial.ts",
  voip: "src/voip/index.web.ts",
};
/** Terser is slow, but takes 6% more off, which is worth it for these. */
const ALWAYS_FETCHED = ["worklet", "render", "decode"];
const OPTIONS = { bundle: true, minify: true, format: "esm", target: "es2022", charset: "utf8" } as const;

/** Changes the text of the project's files as they are read. */
function rewrite(filter: RegExp, change: (text: string, path: string) => string): Plugin {
  return {
    name: "rewrite",
    setup: (bundler) =>
      bundler.onLoad({ filter }, ({ path }) => ({ contents: change(readFileSync(path, "utf8"), path), loader: "ts" })),
  };
}

/** A thread's bundle imports nothing, since it may be copied anywhere or run from a blob. */
async function buildThread(name: string, options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({ ...OPTIONS, ...options, write: false });
  let { text } = outputFiles[0];
  if (ALWAYS_FETCHED.includes(name))
    text = (await minify(text, { module: true, compress: { passes: 2 } })).code as string;
  // Minifying drops the comment that keeps Vite from warning of imports by URL.
  text = text.replace(/\bimport\((?=[\w$]+\))/g, "import(/* @vite-ignore */");
  writeFileSync(`${FOLDER}/${name}.thread.js`, text);
  writeFileSync(`${EMBEDDED}/${name}.text.js`, `export default ${JSON.stringify(text)};\n`);
}

const firstBuiltInsOnly: Plugin = {
  name: "first-built-ins",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/builtin\/index\.ts$/ }, () => ({ path: resolve(WEB, "first-built-ins.ts") })),
};

/** The speech libraries ask for these only in Node, and a game's bundler must not find them named. */
const withoutNode: Plugin = {
  name: "without-node",
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:module|fs|path)$/ }, ({ path }) => ({ path, namespace: "absent" }));
    bundler.onLoad({ filter: /./, namespace: "absent" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** Whatever the decode thread imports on demand goes into one second bundle, "formats". */
async function buildDecodeThread(): Promise<void> {
  const exports: string[] = [];
  const onDemand = rewrite(/\.ts$/, (text, importer) => {
    const changed = text.replace(/await import\("(\.[^"]+)"\)/g, (_match, specifier: string) => {
      const path = resolve(dirname(importer), specifier);
      const key = JSON.stringify(basename(path, ".ts"));
      exports.push(`export * as ${key} from ${JSON.stringify(path)};`);
      return `(await importLate("formats"))[${key}]`;
    });
    const helper = `import { importAsset as importLate } from ${JSON.stringify(resolve(WEB, "page-requests.ts"))};`;
    return changed === text ? text : `${helper}\n${changed}`;
  });
  await buildThread("decode", { entryPoints: [`${WEB}/threads/decode.ts`], plugins: [onDemand] });
  await buildThread("formats", { stdin: { contents: [...new Set(exports)].sort().join("\n"), resolveDir: "." } });
}

/** These lie beside the threads' files, so they need no embedded copies. */
async function buildPageFiles(): Promise<void> {
  const besideThreads = rewrite(/asset-table\.ts$/, (text) =>
    text.replace(/(\.\.\/)+browser\//g, "./").replace(/import\("[^"]+\.text\.js"\)/g, "Promise.reject()"),
  );
  await build({ ...OPTIONS, entryPoints: PAGE_ENTRIES, outdir: FOLDER, splitting: true, plugins: [besideThreads] });
}

export async function buildBrowserFiles(): Promise<void> {
  for (const folder of [FOLDER, EMBEDDED]) mkdirSync(folder, { recursive: true });
  for (const file of readdirSync(`${WEB}/threads`)) {
    const name = basename(file, ".ts");
    const plugins = name === "worklet" || name === "render" ? [firstBuiltInsOnly] : [];
    if (name === "decode") await buildDecodeThread();
    else await buildThread(name, { entryPoints: [`${WEB}/threads/${file}`], plugins });
  }
  for (const file of readdirSync(VOIP_THREADS))
    await buildThread(basename(file, ".ts"), { entryPoints: [`${VOIP_THREADS}/${file}`], plugins: [withoutNode] });
  await buildPageFiles();
}
