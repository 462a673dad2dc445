// Puts a build's files in a folder that may hold anything else, and harms none of that.

import { randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { identityOf } from "../platform/node/file-claims.ts";
import { TuttiError } from "../protocol/errors.ts";
import { isFile } from "./bank-file.ts";

/** Lists what builds have written to its folder, which is all that a later one may replace or delete. */
export const LEDGER = ".tutti-build.json";
/** By the name of a built bank. `source` is relative to the folder. */
type Ledger = Record<string, { source: string; files: string[] }>;

export const refusal = (path: string, reason: string): TuttiError =>
  new TuttiError("write-failed", `${path} is not written, since ${reason}`);

export const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
const holds = (path: string, bytes: Uint8Array): boolean => isFile(path) && readFileSync(path).equals(bytes);

/** Nobody sees half a file, and one that would not change keeps its date. */
export function writeWhole(path: string, contents: Uint8Array | string): void {
  if (holds(path, Buffer.from(contents))) return;
  const draft = join(dirname(path), `.tutti-${randomUUID()}.part`);
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(draft, contents);
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

function readLedger(folder: string): Ledger {
  const path = join(folder, LEDGER);
  try {
    return exists(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  } catch {
    throw refusal(folder, `its ${LEDGER} is damaged. Delete that, and the banks that were built there`);
  }
}

/** Throws if the bank at `source` can't be built into the folder. */
export function checkFolder(folder: string, source: string): void {
  const path = join(folder, basename(source));
  const earlier = readLedger(folder)[basename(source)];
  const other = earlier && resolve(folder, earlier.source);
  if (identityOf(path) === identityOf(source)) throw refusal(path, "it is the bank itself. Choose another folder");
  if (!earlier && exists(path))
    throw refusal(path, "it exists, and no build wrote it. Move it, or choose another folder");
  if (other && isFile(other) && identityOf(other) !== identityOf(source))
    throw refusal(path, `it was built from ${other}. Rename one of the two, or choose another folder`);
}

/** `files` are by name, with the bank last. It never yields, so builds that share a folder take turns. */
export function publish(
  folder: string,
  source: string,
  files: ReadonlyMap<string, Uint8Array>,
  inputs: readonly string[],
): void {
  checkFolder(folder, source);
  const { [basename(source)]: earlier, ...others } = readLedger(folder);
  const ofOthers = new Set(Object.values(others).flatMap((entry) => entry.files));
  const written = new Set([...ofOthers, ...(earlier?.files ?? [])]);
  const sources = new Set(inputs.flatMap((path) => identityOf(path) ?? []));
  const isInput = (name: string): boolean => sources.has(identityOf(join(folder, name)) as string);
  const own = [...files].filter(([name, bytes]) => {
    const path = join(folder, name);
    if (!exists(path) || (written.has(name) && !isInput(name))) return true;
    if (holds(path, bytes)) return false;
    throw refusal(path, isInput(name) ? "it is an input" : "it exists, and no build wrote it");
  });
  const note = (names: readonly string[]): void => {
    const ledger: Ledger = { ...others, [basename(source)]: { source: relative(folder, source), files: [...names] } };
    const sorted = Object.entries(ledger).sort(([a], [b]) => (a < b ? -1 : 1));
    writeWhole(join(folder, LEDGER), JSON.stringify(Object.fromEntries(sorted)));
  };
  const names = own.map(([name]) => name);
  const stale = (earlier?.files ?? []).filter((name) => !files.has(name) && name === basename(name));
  // First, so that a build that fails halfway leaves nothing that the next takes for somebody else's.
  note([...names, ...stale]);
  for (const [name, bytes] of own) writeWhole(join(folder, name), bytes);
  for (const name of stale) if (!ofOthers.has(name) && !isInput(name)) rmSync(join(folder, name), { force: true });
  note(names);
}
