import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const lines = readFileSync("docs/licences.md", "utf8").split("\n");

test("the page of licences has every package that a game installs, beside the licence that it states", () => {
  // A `devOptional` package is a dependency's optional peer, which npm does not install for a game.
  const installed = Object.keys(packages).filter((path) => path && !packages[path].dev && !packages[path].devOptional);
  const peers = Object.keys(packages[""].peerDependencies ?? {}).map((name) => `node_modules/${name}`);
  const missing = [...installed, ...peers].filter((path) => {
    // The default output's addons share one row.
    const name = path.replace(/.*node_modules\//, "").replace(/^(@audio\/speaker)-.*/, "$1");
    return !lines.some((line) => line.includes(`\`${name}\``) && line.includes(packages[path]?.license ?? ""));
  });
  expect(installed).toContain("node_modules/codec-parser");
  expect(missing).toEqual([]);
});
