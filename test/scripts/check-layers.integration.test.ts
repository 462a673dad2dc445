import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { workshop } from "../cli/support.ts";

/** The exit code and the lines that the check prints for a tree of these sources. */
async function check(files) {
  const { at, start } = workshop();
  for (const [name, source] of Object.entries(files)) {
    mkdirSync(dirname(at(`src/${name}`)), { recursive: true });
    writeFileSync(at(`src/${name}`), source);
  }
  const { code, stdout } = await start([resolve("node_modules/.bin/tsx"), resolve("scripts/check-layers.ts")]).done;
  return [code, ...stdout.trim().split("\n")];
}

test("imports that point the right way pass, also when two of them meet", async () => {
  const result = await check({
    "index.ts": 'import "./platform/node/addon.ts"; import "./dsp/a.ts";',
    "dsp/a.ts": 'import "valibot"; // import "../index.ts";',
    "platform/addon.ts": 'export * from "../dsp/a.ts";',
    "platform/node/addon.ts": 'export * from "../addon.ts";',
    "voip/chat/a.ts": 'import "../../platform/addon.ts"; import "../../platform/node/addon.ts"; import "../b.ts";',
    "voip/b.ts": 'import "../platform/web/addon-worker.ts"; import "ws";',
  });
  expect(result).toEqual([0, "The imports of 6 files all point the right way, with no cycle."]);
});

test("an import from below, across platforms or past voice chat's interface fails", async () => {
  const result = await check({
    "dsp/a.ts": 'import type { X } from "../render/a.ts";',
    "platform/a.ts": 'import "./web/b.ts";',
    "platform/web/a.ts": 'await import("../node/a.ts");',
    "stray/a.ts": "",
    "voip/a.ts": 'import "../dsp/a.ts"; import type { X } from "../index.ts"; import "../platform/a.ts";',
  });
  expect(result).toEqual([
    1,
    "dsp/a.ts must not import render/a.ts",
    "platform/a.ts must not import platform/web/b.ts",
    "platform/web/a.ts must not import platform/node/a.ts",
    "stray/a.ts: its folder is not in the table of layers",
    "voip/a.ts must not import dsp/a.ts",
    "voip/a.ts must not import index.ts",
    "voip/a.ts must not import platform/a.ts",
  ]);
});

test("a cycle fails once with its files, whatever kind of import closes it", async () => {
  const result = await check({
    "dsp/a.ts": 'import "./b.ts";',
    "dsp/b.ts": 'import type { C } from "./c.ts";',
    "dsp/c.ts": 'export const load = () => import("./deep/d.ts");',
    "dsp/deep/d.ts": 'export * as e from "../e.ts";',
    "dsp/e.ts": 'export type B = import("./b.ts").B;',
    "render/self.ts": 'import "./self.ts"; import "../dsp/a.ts";',
  });
  expect(result).toEqual([
    1,
    "Import cycle: dsp/b.ts -> dsp/c.ts -> dsp/deep/d.ts -> dsp/e.ts -> dsp/b.ts",
    "Import cycle: render/self.ts -> render/self.ts",
  ]);
});
