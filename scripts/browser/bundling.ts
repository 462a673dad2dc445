// What every bundle for a browser has in common.
import { readFileSync } from "node:fs";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { slimSource } from "./slim-source.ts";

export const OPTIONS = { bundle: true, minify: true, format: "esm", target: "es2022", charset: "utf8" } as const;

const slimmed = new Map<string, string>();

/** Reads the project's files slimmed, and then changed by `change`. */
export function sources(change = (text: string, _path: string): string => text): Plugin {
  return {
    name: "sources",
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        if (!slimmed.has(path)) slimmed.set(path, slimSource(path, readFileSync(path, "utf8")));
        return { contents: change(slimmed.get(path) as string, path), loader: "ts" };
      }),
  };
}

/** The files that a build reads. */
export async function inputsOf(options: BuildOptions): Promise<string[]> {
  const { metafile } = await build({ ...OPTIONS, ...options, outdir: "unused", write: false, metafile: true });
  return Object.keys(metafile.inputs);
}

export const anyOf = (names: Iterable<string>): RegExp =>
  new RegExp(`^(${[...names].join("|").replaceAll("$", "\\$")})$`);
