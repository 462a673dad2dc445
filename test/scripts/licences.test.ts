import { readdirSync, readFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const lines = readFileSync("docs/licences.md", "utf8").split("\n");
// A `devOptional` package is a dependency's optional peer, which npm does not install for a game.
const installed = Object.keys(packages).filter((path) => path && !packages[path].dev && !packages[path].devOptional);

test("the page of licences has every package that a game installs, beside the licence that it states", () => {
  const peers = Object.keys(packages[""].peerDependencies ?? {}).map((name) => `node_modules/${name}`);
  const missing = [...installed, ...peers].filter((path) => {
    // A package's addons share its row.
    const name = path
      .replace(/.*node_modules\//, "")
      .replace(/^(?:(@audio\/speaker)-|@(node-datachannel)\/).*/, "$1$2");
    return !lines.some((line) => line.includes(`\`${name}\``) && line.includes(packages[path]?.license ?? ""));
  });
  expect(installed).toContain("node_modules/valibot");
  expect(missing).toEqual([]);
});

test("no package that a game installs, or that Tutti bundles, is under a GPL or holds a library that is", () => {
  const notices = readFileSync("dist/THIRD-PARTY-NOTICES.txt", "utf8");
  const bundled = notices.match(/(?<=^- )\S+(?= \d\S*: )/gm).map((name) => `node_modules/${name}`);
  expect(bundled).toContain("node_modules/@wasm-audio-decoders/ogg-vorbis");
  expect([...installed, ...bundled].filter((path) => /GPL/.test(packages[path].license))).toEqual([]);
  expect(notices).not.toMatch(/General Public License/i);
});

test("no file that a page downloads or Node loads holds the LGPL parser that the Vorbis decoder comes with", () => {
  const mark = "Unsupported Codec";
  const asItComes = buildSync({ entryPoints: ["src/platform/web/threads/vorbis.ts"], bundle: true, write: false });
  expect(asItComes.outputFiles[0].text).toContain(mark);
  const files = readdirSync("dist", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".js"));
  expect(files.filter((name) => readFileSync(`dist/${name}`, "utf8").includes(mark))).toEqual([]);
});
