// Joins the files of Node's render thread, since finding and reading some 240 of them is half of the thread's start.
// Its `import.meta.url`s then point elsewhere, which matters only for starting threads, and this one starts none.
import { relative, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

const FOLDER = "dist/platform/node/threads";
const ENTRY = `${FOLDER}/render.js`;
/** What a game's own effect, source or spatializer imports on that thread. */
const MODULE_ENTRIES = ["dist/effects.js", "dist/sources.js", "dist/spatial.js"];
const OPTIONS: BuildOptions = { bundle: true, platform: "node", format: "esm", packages: "external", charset: "utf8" };

/**
 * The files behind those entries stay apart. A second copy would have to load while sound plays, and would define every
 * built-in effect again.
 */
async function sharedFiles(): Promise<Plugin> {
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: MODULE_ENTRIES,
    outdir: "dist",
    write: false,
    metafile: true,
  });
  const shared = new Set(Object.keys(metafile.inputs).map((file) => resolve(file)));
  return {
    name: "shared-files",
    setup: (bundler) =>
      bundler.onResolve({ filter: /^\./ }, ({ path, resolveDir }) => {
        const file = resolve(resolveDir, path);
        return shared.has(file) ? { path: relative(FOLDER, file).replaceAll("\\", "/"), external: true } : undefined;
      }),
  };
}

export async function buildRenderThread(): Promise<void> {
  const plugins = [await sharedFiles()];
  await build({ ...OPTIONS, entryPoints: [ENTRY], outfile: ENTRY, allowOverwrite: true, plugins });
}
