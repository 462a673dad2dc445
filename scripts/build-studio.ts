// Bundles the studio's page and its views with their libraries, so that none of those is a dependency of the package.
import { copyFileSync, rmSync } from "node:fs";
import { type BuildOptions, build, type Plugin } from "esbuild";

const FOLDER = "dist/studio";

/** The page has the package's own build for browsers beside it. */
const servedMixer: Plugin = {
  name: "served-mixer",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/index\.web\.ts$/ }, () => ({ path: "/tutti/tutti.js", external: true })),
};

const OPTIONS = {
  entryPoints: { page: "src/studio/page/main.tsx", views: "src/studio/views.ts" },
  outdir: FOLDER,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  loader: { ".css": "text" },
  plugins: [servedMixer],
  metafile: true,
} satisfies BuildOptions;

/** Resolves with the files read. */
export async function buildStudio(): Promise<string[]> {
  rmSync(`${FOLDER}/page`, { recursive: true, force: true });
  copyFileSync("src/studio/page/index.html", `${FOLDER}/index.html`);
  return Object.keys((await build(OPTIONS)).metafile.inputs);
}
