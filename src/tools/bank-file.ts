// A bank on disk, as the tools read it with no mixer: its JSON, and the files of its sounds.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { is } from "valibot";
import { BANK_LIMITS, localeName, parseBank, parseJson } from "../control/banks/format.ts";
import { type BankMistake, findMistakes } from "../control/banks/mistakes.ts";
import { type Declaration, type Json, parseSound, type SoundSettings } from "../control/banks/sections.ts";
import { openPath } from "../platform/node/file-source.ts";
import { nodeRuntime } from "../platform/node/runtime.ts";
import { TuttiError } from "../protocol/errors.ts";

export const LOCALE = "{locale}";

export interface BankFile {
  /** As it was given. */
  readonly name: string;
  readonly json: Json;
  readonly fallbackLocale: string | undefined;
  readonly declarations: readonly Declaration[];
  /** By name, those whose options are right. */
  readonly sounds: ReadonlyMap<string, SoundSettings>;
  /** Those of its header and its sounds' options. Only a mixer finds the others. */
  readonly mistakes: readonly BankMistake[];
  /** What has been found on disk so far, by folder and by path with `{locale}`. One folder may hold thousands of lines. */
  readonly seen: { readonly folders: Map<string, string[]>; readonly places: Map<string, Place[]> };
}

/** Reads a file of JSON, with a mixer's errors for one that is missing or too large. */
export async function readJsonBytes(name: string): Promise<Uint8Array> {
  const opened = new AbortController();
  try {
    const file = await openPath(name, resolve(name), opened.signal);
    if (file.size <= BANK_LIMITS.bytes) return await file.read(0, file.size);
    throw new TuttiError("limit-exceeded", `${name}: it is larger than ${BANK_LIMITS.bytes / 2 ** 20} MB`);
  } finally {
    opened.abort();
  }
}

/** It rejects if the bank can't be read at all. */
export async function readBank(name: string): Promise<BankFile> {
  const bytes = await readJsonBytes(name);
  const { declarations, fallbackLocale, mistakes } = parseBank(name, bytes);
  const sounds = new Map<string, SoundSettings>();
  for (const { section, name: sound, json } of declarations) {
    if (section !== "sounds") continue;
    const found = findMistakes(name, `sounds.${sound}`, json, parseSound);
    mistakes.push(...found.mistakes);
    if (found.result) sounds.set(sound, found.result);
  }
  const seen = { folders: new Map(), places: new Map() };
  return { name, json: parseJson(name, bytes).json as Json, fallbackLocale, declarations, sounds, mistakes, seen };
}

/** One of the places where a sound may be. */
export interface Place {
  /** As the bank has it, with `/` between folders, and any locale filled in. */
  readonly name: string;
  /** Missing for a URL. */
  readonly path: string | undefined;
  readonly locale?: string;
}

export const isFile = (path: string): boolean => statOf(path)?.isFile() === true;

function statOf(path: string): ReturnType<typeof statSync> {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Nothing, for a folder that can't be listed. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch {
    return [];
  }
}

export function placeIn(bank: BankFile, name: string): Place {
  const [file] = nodeRuntime.locate(name, { name: bank.name, path: resolve(bank.name) });
  return { name, path: "path" in file ? file.path : undefined };
}

/** A sound's paths, best first. */
export const patternsOf = ({ file }: SoundSettings): string[] =>
  [file].flat().map((path) => path.replaceAll("\\", "/"));

/** The one place of a plain path or a URL, whether or not there is a file, or each locale's that has one. */
function placesOf(bank: BankFile, pattern: string): Place[] {
  const place = placeIn(bank, pattern);
  if (!place.path || !pattern.includes(LOCALE)) return [place];
  const steps = pattern.split("/");
  const first = steps.findIndex((step) => step.includes(LOCALE));
  const fixed = steps[first].split(LOCALE);
  const folder = resolve(dirname(bank.name), [...steps.slice(0, first), ""].join("/"));
  const { folders, places } = bank.seen;
  const known = places.get(pattern);
  if (known) return known;
  const names = folders.get(folder) ?? namesIn(folder);
  const found = names
    .filter((entry) => entry.startsWith(fixed[0]) && entry.endsWith(fixed[fixed.length - 1]))
    .flatMap((entry) => {
      const length = (entry.length - fixed.join("").length) / (fixed.length - 1);
      const locale = entry.slice(fixed[0].length, fixed[0].length + length);
      if (!is(localeName, locale) || fixed.join(locale) !== entry) return [];
      const line = placeIn(bank, pattern.replaceAll(LOCALE, locale));
      return isFile(line.path as string) ? { ...line, locale } : [];
    });
  folders.set(folder, names);
  places.set(pattern, found);
  return found;
}

export const placesOfSound = (bank: BankFile, settings: SoundSettings): Place[] =>
  patternsOf(settings).flatMap((pattern) => placesOf(bank, pattern));

/** The places on disk of all its sounds. */
export const filesOf = (bank: BankFile): (Place & { path: string })[] =>
  [...bank.sounds.values()]
    .flatMap((settings) => placesOfSound(bank, settings))
    .flatMap(({ path, ...rest }) => (path ? { path, ...rest } : []));

/** A sound's encoded audio. */
export function bytesOf(path: string, { bytes: range }: SoundSettings): Uint8Array {
  const whole = readFileSync(path);
  if (range && range[1] > whole.length) throw new TuttiError("damaged-file", `it ends before byte ${range[1]}`);
  return whole.subarray(...(range ?? []));
}
