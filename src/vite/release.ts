// Builds the imported banks into a release.

import { readFile } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import type { Rollup } from "vite";
import { filesOf, readBank } from "../tools/bank-file.ts";
import { type BuildOptions, buildBank } from "../tools/build.ts";
import { hashOf } from "../tools/converter.ts";

/** What stands for a bank's URL until all are known, since one bank's cues decide how another's sounds are encoded. */
export const placeholderOf = (bank: string): string => `__TUTTI_BANK_${hashOf(bank).slice(0, 16)}__`;
export const PLACEHOLDERS = /__TUTTI_BANK_\w{16}__/g;

/** Returns each built bank's name in the output, by its placeholder. */
export async function emitBanks(
  context: Rollup.PluginContext,
  banks: readonly string[],
  encoding: Pick<BuildOptions, "normalize" | "bitrate">,
): Promise<Map<string, string>> {
  const { cacheDir, build } = context.environment.config;
  const names = new Map<string, string>();
  // Equal names hold equal bytes, so banks share the files that they have in common.
  const sources = new Map<string, Uint8Array>();
  for (const bank of banks) {
    context.addWatchFile(bank);
    for (const { path } of filesOf(await readBank(bank))) context.addWatchFile(path);

    const outDir = join(cacheDir, "tutti", "built", hashOf(bank).slice(0, 16));
    const others = banks.filter((other) => other !== bank);
    const built = await buildBank({ ...encoding, bank, others, outDir, cacheDir: join(cacheDir, "tutti", "encoded") });
    for (const file of built.files) {
      const source = await readFile(join(outDir, file));
      const stem = basename(file, ".bank.json").replace(/[^\w-]+/g, "-");
      const name = file === built.bank ? `${stem}-${hashOf(source).slice(0, 10)}.bank.json` : file;
      const fileName = posix.join(build.assetsDir, name);
      sources.set(fileName, source);
      if (file === built.bank) names.set(placeholderOf(bank), fileName);
    }
  }
  for (const [fileName, source] of sources) context.emitFile({ type: "asset", fileName, source });
  return names;
}

/** Code for the URL of a file of the output. It is relative to its chunk wherever a chunk can know its own. */
export function urlCode(fileName: string, chunkName: string, format: string, base: string): string {
  if (format !== "es") return JSON.stringify(base + fileName);
  return `new URL(${JSON.stringify(posix.relative(posix.dirname(chunkName), fileName))}, import.meta.url).href`;
}
