// Writes the game's side for browsers: dist/page for bundlers, and from that the page's files in dist/browser.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { build, type Plugin } from "esbuild";
import { anyOf, inputsOf, OPTIONS, sources } from "./bundling.ts";
import type { NameFinder } from "./internal-names.ts";

export const PAGE_FOLDER = "dist/page";

const inPageFolder = (source: string): string => source.replace(/^src/, PAGE_FOLDER).replace(/\.ts$/, ".js");

/** Modules that a browser does without, by the specifier that imports each. */
const STAND_INS = {
  "audio-buffer": "../platform/web/native-audio-buffer.ts",
  "./file-recording.ts": "../platform/web/no-file-recording.ts",
};
/** It is written as a bundle, or what it shares with the game's side would be downloaded whole with that. */
const OFFLINE_HOST = "src/platform/offline-host.ts";

const pageSources = sources((text) =>
  Object.entries(STAND_INS).reduce(
    (changed, [name, path]) => changed.replace(`from "${name}"`, `from "${path}"`),
    text,
  ),
);

const withoutTexts: Plugin = {
  name: "without-texts",
  setup: (bundler) => bundler.onResolve({ filter: /\.text\.js$/ }, () => ({ external: true })),
};

/** One file for each source file, so that a game's bundler drops what it does not use. Internal names are shortened. */
export async function buildPageModules(entries: readonly string[], names: NameFinder): Promise<void> {
  const graph = { entryPoints: [...entries], packages: "external" as const, plugins: [withoutTexts, pageSources] };
  const files = await inputsOf(graph);
  const options = { ...OPTIONS, minify: false, outbase: "src", outdir: PAGE_FOLDER, plugins: [pageSources] };
  const { mangleProps, mangleCache } = await shortNames(entries, files, names);
  const modules = await build({
    ...options,
    entryPoints: files,
    bundle: false,
    mangleProps,
    mangleCache,
    write: false,
  });
  const known = { mangleProps, mangleCache: modules.mangleCache };
  const offlineHost = await build({ ...options, ...known, entryPoints: [OFFLINE_HOST], write: false });
  for (const { path, text } of [...modules.outputFiles, ...offlineHost.outputFiles]) {
    mkdirSync(dirname(path), { recursive: true });
    // The folder lies one deeper than the compiler's output, which the URLs of the threads' files are written for.
    const moved = text.replace(/("(\.\.\/)+)browser\//g, "$1../browser/");
    writeFileSync(path, moved.replace(/((?:from |import ?\(?)"\.[^"]*)\.ts"/g, '$1.js"'));
  }
  for (const entry of entries.filter((name) => name.endsWith(".web.ts"))) {
    const path = entry.replace(/^src/, "dist").replace(/\.ts$/, ".js");
    const target = relative(dirname(path), inPageFolder(entry)).replaceAll("\\", "/");
    writeFileSync(path, `export * from "./${target}";\n`);
  }
}

/** The shortest go to the names that the first entry uses most, as every page downloads that. */
async function shortNames(entries: readonly string[], files: readonly string[], names: NameFinder) {
  const internal = names.of(files, entries);
  const words = new Set(files.flatMap((file) => readFileSync(file, "utf8").match(/[\w$]+/g) ?? []));
  const taken = [...words].filter((word) => word.length <= 3 && !internal.has(word));
  const mangleProps = anyOf(internal);
  const staticOnly: Plugin = {
    name: "static-only",
    setup: (bundler) =>
      bundler.onResolve({ filter: /./ }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined)),
  };
  const { mangleCache } = await build({
    ...OPTIONS,
    entryPoints: [entries[0]],
    packages: "external",
    plugins: [staticOnly],
    mangleProps,
    mangleCache: Object.fromEntries(taken.map((word) => [word, false as const])),
    write: false,
  });
  return { mangleProps, mangleCache };
}

/** `entries` are by the name of the file that a plain module script imports. Resolves with the files that it read. */
export async function buildPageScripts(entries: Record<string, string>, folder: string): Promise<string[]> {
  // These lie beside the threads' files, so they need no embedded copies.
  const besideThreads: Plugin = {
    name: "beside-threads",
    setup: (bundler) =>
      bundler.onLoad({ filter: /asset-table\.js$/ }, ({ path }) => ({
        contents: readFileSync(path, "utf8")
          .replace(/(\.\.\/)+browser\//g, "./")
          .replace(/import\("[^"]+\.text\.js"\)/g, "Promise.reject()"),
      })),
  };
  const entryPoints = Object.entries(entries).map(([out, source]) => ({ in: inPageFolder(source), out }));
  const options = { ...OPTIONS, entryPoints, outdir: folder, splitting: true, plugins: [besideThreads] };
  return Object.keys((await build({ ...options, metafile: true })).metafile.inputs);
}
