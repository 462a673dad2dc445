import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";

const root = mkdtempSync(join(tmpdir(), "tutti-reference-"));
afterAll(() => rmSync(root, { recursive: true }));

const write = (path: string, text: string): void => writeFileSync(join(root, path), text);

function run(...flags: string[]): { status: number | null; stdout: string } {
  const script = [
    `--import=${pathToFileURL("node_modules/tsx/dist/loader.mjs")}`,
    resolve("scripts/reference.ts"),
    ...flags,
  ];
  return spawnSync(process.execPath, script, { cwd: root, encoding: "utf8" });
}

test("the reference shows what exports lead to, and its check sees that change", { timeout: 120_000 }, () => {
  mkdirSync(join(root, "dist"));
  write("package.json", JSON.stringify({ name: "toy", type: "module", exports: { ".": { types: "./dist/a.d.ts" } } }));
  write("dist/a.d.ts", '/** Plays. */\nexport declare function play(options: import("./b.ts").Options): void;');
  write("dist/b.d.ts", "export interface Options { volume: number }\nexport interface Unused {}");
  run();
  const page = readFileSync(join(root, "docs/reference/mixer.md"), "utf8");
  expect(page).toContain("Plays.\n\n```ts\nfunction play(options: Options): void;");
  expect(page).not.toContain("Unused");
  expect(run("--check").status).toBe(0);

  write("dist/b.d.ts", "export interface Options { volume: string }");
  write("docs/reference/old.md", "");
  const { status, stdout } = run("--check");
  expect(stdout).toContain("+ interface Options { volume: string }");
  expect(stdout).toContain("docs/reference/old.md belongs to no entry");
  expect(status).toBe(1);
});
