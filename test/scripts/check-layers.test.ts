import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

test("the check of import direction catches an import from below, and one across platforms", () => {
  const root = mkdtempSync(join(tmpdir(), "tutti-layers-"));
  const files = {
    "render/fine.ts": 'import "../dsp/bad.ts";',
    "dsp/bad.ts": 'import type { X } from "../render/fine.ts";',
    "platform/web/bad.ts": 'await import("../node/x.ts");',
  };
  for (const [name, source] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), source);
  }
  const { status, stdout } = spawnSync(process.execPath, ["--import=tsx", "scripts/check-layers.ts", root], {
    encoding: "utf8",
  });
  rmSync(root, { recursive: true });
  expect([status, ...stdout.trim().split("\n").sort()]).toEqual([
    1,
    "dsp/bad.ts must not import render/fine.ts",
    "platform/web/bad.ts must not import platform/node/x.ts",
  ]);
});
