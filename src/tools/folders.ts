// Finds the audio in a folder, and what was meant by a path that is not there.

import { dirname, extname, isAbsolute, join, parse } from "node:path";
import { didYouMean } from "../control/schema.ts";
import { identityOf } from "../platform/node/file-claims.ts";
import { isFile, namesIn } from "./bank-file.ts";
import { LEDGER } from "./output-folder.ts";

/** Best first: those with no loss are the best to build from, and MP3 and AAC seldom loop exactly. */
export const AUDIO_EXTENSIONS = ".flac .wav .aiff .aif .aifc .opus .ogg .oga .webm .mka .m4a .mp4 .mp3 .aac".split(" ");

export const isAudio = (path: string): boolean => AUDIO_EXTENSIONS.includes(extname(path).toLowerCase());
export const isJson = (path: string): boolean => /\.json$/i.test(path);

/** The files in and under a folder, but for those that are hidden, installed or built. */
export function filesUnder(root: string): string[] {
  const files: string[] = [];
  // By identity, since a link may lead back up.
  const folders = new Map([[identityOf(root), root]]);
  for (const folder of folders.values()) {
    const names = namesIn(folder);
    if (folder !== root && names.includes(LEDGER)) continue;
    for (const name of names) {
      const path = join(folder, name);
      if (name.startsWith(".") || name === "node_modules" || name === "dist") continue;
      if (isFile(path)) files.push(path);
      else if (!folders.has(identityOf(path))) folders.set(identityOf(path), path);
    }
  }
  return files;
}

/** Compares paths with the disk letter by letter, as a server does, whatever this machine's file system forgives. */
export class Speller {
  /** By folder. */
  readonly #names = new Map<string, Set<string>>();

  /** What is wrong with a path in a bank, if anything. */
  faultOf(bank: string, path: string): string | undefined {
    let folder = isAbsolute(path) ? parse(path).root : dirname(bank);
    const exists = isFile(isAbsolute(path) ? path : join(folder, path));
    const steps = path.slice(parse(path).root.length).split("/");
    const missing = `there is no file "${path}"`;
    const found: string[] = [];
    for (const step of steps) {
      const name = ["", ".", ".."].includes(step) ? step : this.#nearest(folder, step);
      if (name === undefined) return missing;
      found.push(name);
      folder = join(folder, name);
    }
    const meant = parse(path).root + found.join("/");
    if (!isFile(folder)) return missing;
    // macOS composes and decomposes accents as it likes.
    if (exists && meant.normalize() === path.normalize()) return undefined;
    if (meant.toLowerCase() !== path.toLowerCase()) return `${missing}. Did you mean "${meant}"?`;
    return `"${path}" is "${meant}" on disk, and a server tells capitals apart`;
  }

  #nearest(folder: string, step: string): string | undefined {
    const names = this.#names.get(folder) ?? new Set(namesIn(folder));
    this.#names.set(folder, names);
    if (names.has(step)) return step;
    const plain = (name: string): string => name.toLowerCase().normalize();
    const all = [...names];
    const hint = didYouMean(step, all);
    return (
      all.find((name) => plain(name) === plain(step)) ??
      all.find((name) => isAudio(name) && plain(parse(name).name) === plain(parse(step).name)) ??
      all.find((name) => hint !== "" && didYouMean(step, [name]) === hint)
    );
  }
}
