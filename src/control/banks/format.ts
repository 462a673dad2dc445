// A bank's file: from its bytes to the things that it declares.

import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { anyObject, choice, isObject, mistake, optional, options, parse, text, where } from "../schema.ts";
import { type BankError, type BankMistake, bankError, findMistakes, MOST_MISTAKES } from "./mistakes.ts";
import {
  type Declaration,
  type Json,
  keyOf,
  SECTIONS,
  type Section,
  type SectionName,
  type SoundSettings,
} from "./sections.ts";

/** The newest version of the format. A release opens this one and all before it. */
export const BANK_VERSION = 1;
export const BANK_LIMITS = {
  bytes: 16 * 2 ** 20,
  /** Of brackets within brackets, and of things that name each other, as a cue within a cue. */
  depth: 32,
  /** Named things, over all sections. */
  names: 100_000,
};

/** Not a path, so that it can't lead out of a folder. */
export const localeName = where(text(), 'a locale such as "de" or "pt-BR"', (name) => /^[\w-]{1,35}$/.test(name));

export const headerOptions = options({
  /** Where an editor finds `bank.schema.json`, to complete and explain each field. */
  $schema: optional(text()),
  /** Of the format. It is 1. */
  version: choice([BANK_VERSION]),
  /** What `{locale}` stands for where the chosen locale has no file, or none is chosen. Default: none. */
  fallbackLocale: optional(localeName),
});

const bankOptions = options({
  ...headerOptions.entries,
  ...Object.fromEntries(Object.keys(SECTIONS).map((name) => [name, optional(anyObject())])),
});

/** What a bank says. */
export interface BankContents {
  readonly json: object;
  readonly fallbackLocale: string | undefined;
  /** By section, and then by name, so that the order in the file never matters. */
  readonly declarations: Declaration[];
  readonly mistakes: BankMistake[];
}

const refuse = (file: string, message: string): BankError => bankError([{ file, path: "", message }]);

function lineOf(text: string, index: number): string {
  const lines = text.slice(0, index).split("\n");
  return `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
}

const STRING_END = /[^"\\]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\]*)*/y;

/** Finds what `JSON.parse` passes over, or names badly. */
function scan(file: string, text: string): BankMistake[] {
  const twice: BankMistake[] = [];
  const open: { keys: Set<string>; key: string }[] = [];
  const fail = (cause: string, index: number): BankError =>
    refuse(file, `It is not JSON: there is ${cause}, at ${lineOf(text, index)}`);
  // Where the last string and the last sign began.
  let [string, sign] = [0, 0];
  for (let i = 0; i < text.length; i++) {
    const letter = text[i];
    if (letter <= " ") continue;
    if (letter === '"') {
      string = STRING_END.lastIndex = i + 1;
      STRING_END.test(text);
      i = STRING_END.lastIndex;
      if (text[i] === "\\") throw fail("a single backslash, where a path takes / or two", i);
    } else if (letter === ":" && open.length > 0) {
      const inner = open[open.length - 1];
      inner.key = text.slice(string, sign);
      const path = inner.keys.has(inner.key) && open.flatMap(({ key }) => key || []).join(".");
      if (path && twice.length < MOST_MISTAKES)
        twice.push({ file, path, message: `${path} is there twice, the second time at ${lineOf(text, string - 1)}` });
      inner.keys.add(inner.key);
    } else if (letter === "{" || letter === "[") {
      if (open.push({ keys: new Set(), key: "" }) > BANK_LIMITS.depth)
        throw new TuttiError("limit-exceeded", `${file}: its brackets are more than ${BANK_LIMITS.depth} deep`);
    } else if (letter === "}" || letter === "]") {
      if (text[sign] === ",") throw fail("a comma before a closing bracket", sign);
      open.pop();
    } else if (letter === "/") throw fail("a comment", i);
    else if (":,[".includes(text[sign]) && !/^(-?\d|true|false|null)/.test(text.slice(i, i + 5)))
      throw fail(`a stray ${text.slice(i, i + 20).split(/(?!^)[\s,]/)[0]}`, i);
    sign = i;
  }
  return twice;
}

/** Windows PowerShell and Notepad write UTF-16, with a byte order mark. */
export const encodingOf = ([first]: Uint8Array): string =>
  first === 0xff ? "utf-16le" : first === 0xfe ? "utf-16be" : "utf-8";

function textOf(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw refuse(file, "It is not text in UTF-8. If it is a bank, save it with that encoding");
  }
}

/** The JSON in a file, and the keys that it has twice. It throws if there is none. */
export function parseJson(file: string, bytes: Uint8Array): { json: unknown; mistakes: BankMistake[] } {
  const text = textOf(file, bytes);
  if (/^\s*</.test(text)) throw refuse(file, "It is a web page, as some servers send for a file that they lack");
  const mistakes = scan(file, text);
  try {
    return { json: JSON.parse(text), mistakes };
  } catch (error) {
    const cause = messageOf(error).replace(/position (\d+).*/, (_, index) => lineOf(text, Number(index)));
    throw refuse(file, `It is not JSON: ${cause}`);
  }
}

/** `file` is what errors call it. It throws if the bank can't be read at all. */
export function parseBank(file: string, bytes: Uint8Array): BankContents {
  const { json, mistakes } = parseJson(file, bytes);
  const { version, ...rest } = Object(json) as Json;
  if (typeof version === "number" && version > BANK_VERSION) {
    const newer = `It has version ${version}, which is newer than this release of Tutti opens (${BANK_VERSION})`;
    throw refuse(file, `${newer}. Update tutti-audio`);
  }
  const header = findMistakes(file, "", json, (given) => parse("bank", bankOptions, given));
  const declarations: Declaration[] = [];
  mistakes.push(...header.mistakes);
  for (const [section, { kind }] of Object.entries(SECTIONS) as [SectionName, Section][]) {
    const things = (isObject(rest[section]) ? rest[section] : {}) as Json;
    for (const name of Object.keys(things).sort()) {
      const [given, path] = [things[name], `${section}.${name}`];
      const options = section === "sounds" && !isObject(given) ? { file: given } : given;
      if (!isObject(options) || name === "") {
        const rest = name === "" ? " has an empty name" : " must be an object of options";
        mistakes.push({ file, path, message: path + rest });
      } else declarations.push({ key: keyOf(kind, name), section, name, json: options as Json, file });
    }
  }
  if (declarations.length > BANK_LIMITS.names)
    throw new TuttiError("limit-exceeded", `${file}: it has more than ${BANK_LIMITS.names} names`);
  return { json: Object(json), fallbackLocale: header.result?.fallbackLocale, declarations, mistakes };
}

/** The paths that a sound may be at, best first. */
export function pathsOf({ file }: SoundSettings, locales: readonly string[]): string[] {
  const paths = [file].flat().map((path) => path.replaceAll("\\", "/"));
  if (!paths.some((path) => path.includes("{locale}"))) return paths;
  if (locales.length === 0)
    throw mistake("file", " has {locale}, so give loadBank a locale, or the bank a fallbackLocale");
  return [...new Set(locales.flatMap((locale) => paths.map((path) => path.replaceAll("{locale}", locale))))];
}
