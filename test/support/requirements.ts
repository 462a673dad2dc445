import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const sharedFolder = fileURLToPath(new URL("../../../shared", import.meta.url));

export const sharedPath = (...parts: string[]) => join(sharedFolder, ...parts);

export function findProgram(name: string) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const SPECIAL_NEEDS = { shared: () => existsSync(sharedFolder), root: () => process.getuid?.() === 0 };

/** Whether "shared" (the folder of public audio), "root" and the named programs are here. Says so if not, and fails in CI. */
export function available(...needs: string[]) {
  const missing = needs.filter((need) => !(SPECIAL_NEEDS[need] ?? findProgram)(need));
  if (missing.length === 0) return true;
  const list = missing.map((need) => (need === "shared" ? "../shared" : need)).join(", ");
  if (process.env.TUTTI_NO_SKIP) throw new Error(`These tests must not skip, and need: ${list}`);
  process.stderr.write(`Skipping tests that need: ${list}\n`);
  return false;
}

/** A count, a length or a list of cases: the short form, or the long one under `npm run test:release`. */
export const sized = <T>(short: T, long: T) => (process.env.TUTTI_RELEASE ? long : short);
