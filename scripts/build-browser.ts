// Writes dist/browser: a bundle for each of a browser's threads, and the library for pages that have no bundler.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { minify } from "terser";
import { OPTIONS, sources } from "./browser/bundling.ts";
import { InternalNames, type NameFinder } from "./browser/internal-names.ts";
import { buildPageModules, buildPageScripts, PAGE_FOLDER } from "./browser/page.ts";
import { buildRenderer } from "./browser/renderer.ts";
import { buildNotices } from "./build-notices.ts";

const WEB = "src/platform/web";
const VOIP_THREADS = "src/voip/threads/web";
const FOLDER = "dist/browser";
const EMBEDDED = `${PAGE_FOLDER}/platform/web/embedded`;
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

/** Every file that has gone into a bundle. */
const inputs: string[] = [];

/** A thread's bundle imports nothing, since it may be copied anywhere or run from a blob. */
async function buildThread(name: string, options: BuildOptions): Promise<void> {
  const { outputFiles, metafile } = await build({ ...OPTIONS, ...options, write: false, metafile: true });
  inputs.push(...Object.keys(metafile.inputs));
  writeThread(name, outputFiles[0].text);
}

function writeThread(name: string, code: string): void {
  // Minifying drops the comment that keeps Vite from warning of imports by URL.
  const text = code.replace(/\bimport\((?=[\w$]+\))/g, "import(/* @vite-ignore */");
  writeFileSync(`${FOLDER}/${name}.thread.js`, text);
  writeFileSync(`${EMBEDDED}/${name}.text.js`, `export default ${JSON.stringify(text)};\n`);
}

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
  const onDemand = sources((text, importer) => {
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

async function buildRenderThread(name: string, names: NameFinder): Promise<void> {
  const { first, rest, files } = await buildRenderer(`${WEB}/threads/${name}.ts`, names);
  inputs.push(...files);
  writeThread(name, first);
  writeThread(`${name}-rest`, rest);
}

/** Without `squeezes` it takes a fraction of the time, and the files work the same but are an eighth larger. */
export async function buildBrowserFiles(squeezes = false): Promise<void> {
  for (const folder of [FOLDER, EMBEDDED]) mkdirSync(folder, { recursive: true });
  const names: NameFinder = squeezes ? new InternalNames() : { of: () => new Set() };
  for (const file of readdirSync(`${WEB}/threads`)) {
    const name = basename(file, ".ts");
    if (name === "decode") await buildDecodeThread();
    else if (name === "worklet" || name === "render") await buildRenderThread(name, names);
    else await buildThread(name, { entryPoints: [`${WEB}/threads/${file}`], plugins: [sources()] });
  }
  for (const file of readdirSync(VOIP_THREADS))
    await buildThread(basename(file, ".ts"), { entryPoints: [`${VOIP_THREADS}/${file}`], plugins: [withoutNode] });
  for (const name of squeezes ? ALWAYS_FETCHED : []) {
    const text = readFileSync(`${FOLDER}/${name}.thread.js`, "utf8");
    writeThread(name, (await minify(text, { module: true, compress: { passes: 2 } })).code as string);
  }
  await buildPageModules(Object.values(PAGE_ENTRIES), names);
  buildNotices([...inputs, ...(await buildPageScripts(PAGE_ENTRIES, FOLDER))]);
}
