// Writes docs/reference from the build. With --check it writes nothing, and fails if the two differ.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readEntries } from "./reference/entries.ts";
import { pageOf } from "./reference/page.ts";
import { readSurfaces } from "./reference/surface.ts";

const FOLDER = "docs/reference";

const pages = new Map(readSurfaces(readEntries()).map((surface) => [surface.entry.page, pageOf(surface)]));
const present = existsSync(FOLDER) ? readdirSync(FOLDER) : [];

function differenceIn(name: string): string[] {
  const path = `${FOLDER}/${name}`;
  const built = pages.get(name)?.split("\n");
  if (!built) return [`${path} belongs to no entry`];
  if (!present.includes(name)) return [`${path} is missing`];
  const committed = readFileSync(path, "utf8").split(/\r?\n/);
  for (let i = 0; i < Math.max(built.length, committed.length); i++) {
    if (built[i] !== committed[i]) return [`${path}:${i + 1}\n- ${committed[i] ?? ""}\n+ ${built[i] ?? ""}`];
  }
  return [];
}

if (process.argv.includes("--check")) {
  const differences = [...new Set([...pages.keys(), ...present])].flatMap(differenceIn);
  const advice = 'The public API differs from its reference. If that is meant, run "npm run reference" and commit.';
  console.log(differences.length > 0 ? [...differences, advice].join("\n") : "The reference matches the build.");
  process.exitCode = differences.length > 0 ? 1 : 0;
} else {
  mkdirSync(FOLDER, { recursive: true });
  for (const name of present) if (!pages.has(name)) rmSync(join(FOLDER, name));
  for (const [name, text] of pages) writeFileSync(join(FOLDER, name), text);
}
