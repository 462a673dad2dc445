// What a game meets on installing the package, beside nothing else.
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const read = (path: string) => readFileSync(path, "utf8");
const manifest = JSON.parse(read("package.json"));
const importsOf = (path: string) => ts.preProcessFile(read(path)).importedFiles.map(({ fileName }) => fileName);

test("the declarations of the entries need the types of no other package than valibot, but for the plugin's Vite", () => {
  const files = new Set(Object.values(manifest.exports).flatMap(({ types }) => (types ? [join(types)] : [])));
  const foreign = [];
  for (const file of files) {
    for (const name of importsOf(file)) {
      if (name.startsWith(".")) files.add(join(dirname(file), name).replace(/\.[jt]s$/, ".d.ts"));
      else if (!isBuiltin(name) && name !== "valibot") foreign.push(`${file}: ${name}`);
    }
  }
  expect(files.size).toBeGreaterThan(50);
  expect(foreign).toEqual([`${join("dist/vite.d.ts")}: vite`]);
});

test("no dependency asks for a later Node than Tutti does", () => {
  const oldest = (range = "") => Math.min(...range.split("||").map((part) => Number(part.match(/\d+/)?.[0] ?? 0)));
  const installed = Object.entries(JSON.parse(read("package-lock.json")).packages).filter(([, { dev }]) => !dev);
  expect(installed.length).toBeGreaterThan(10);
  const later = installed.filter(([, { engines }]) => oldest(engines?.node) > oldest(manifest.engines.node));
  expect(later.map(([path]) => path)).toEqual([]);
});

test("voice chat imports no package that only developers have", () => {
  const declared = { ...manifest.dependencies, ...manifest.optionalDependencies, ...manifest.peerDependencies };
  const files = readdirSync("dist/voip", { recursive: true }).filter((name) => /(?<!\bweb\b.*)\.js$/.test(name));
  const packages = files
    .flatMap((name) => importsOf(join("dist/voip", name)))
    .filter((name) => !/^[.#]/.test(name) && !isBuiltin(name))
    .map((name) => name.match(/^(@[^/]+\/)?[^/]+/)[0]);
  expect(packages).toContain("ws");
  expect(packages.filter((name) => !(name in declared))).toEqual([]);
});
