// Builds a render thread as two scripts: a first part that plays plain sounds, and the rest.
import { basename, resolve } from "node:path";
import { build, type Plugin, transform } from "esbuild";
import { anyOf, OPTIONS, sources } from "./bundling.ts";
import type { NameFinder } from "./internal-names.ts";
import { latePartsOf } from "./late-parts.ts";
import { PRIVATE_PREFIX, split } from "./split.ts";

/** What a user's module sees of a renderer is the contracts, which these export. */
const CONTRACTS = ["src/effects.ts", "src/sources.ts", "src/spatial.ts"];

const firstBuiltInsOnly: Plugin = {
  name: "first-built-ins",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/built-ins\.ts$/ }, () => ({
      path: resolve("src/platform/web/first-built-ins.ts"),
    })),
};

export async function buildRenderer(
  entry: string,
  names: NameFinder,
): Promise<{ first: string; rest: string; files: string[] }> {
  const { outputFiles, metafile } = await build({
    ...OPTIONS,
    entryPoints: [entry],
    plugins: [firstBuiltInsOnly, sources()],
    minify: false,
    write: false,
    metafile: true,
  });
  const halves = split(outputFiles[0].text, latePartsOf(basename(entry, ".ts")));
  const whole = halves.first + halves.rest;
  const words = new Set(whole.match(/[\w$]+/g));
  const files = Object.keys(metafile.inputs);
  const internal = names.of(files, CONTRACTS);
  for (const word of words) if (word.startsWith(PRIVATE_PREFIX)) internal.add(word);

  // The first part chooses its short names without seeing the rest, so it is told which of those are taken.
  const taken = [...words].filter((word) => word.length <= 3 && !internal.has(word));
  const { bundle: _, ...options } = { ...OPTIONS, mangleProps: anyOf(internal) };
  const first = await transform(halves.first, {
    ...options,
    mangleCache: Object.fromEntries(taken.map((word) => [word, false as const])),
  });
  const rest = await transform(halves.rest, { ...options, mangleCache: first.mangleCache });
  return { first: first.code, rest: rest.code, files };
}
