import { execFileSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PROJECT } from "./browser.ts";

/** A project with the built package installed, and with the files that the tutorial ends with. */
export function tutorialProject() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tutti-vite-")));
  const path = (name: string) => join(root, name);
  function write(name: string, contents) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), contents);
  }
  for (const name of ["package.json", "dist"])
    cpSync(join(PROJECT, name), path(`node_modules/tutti-audio/${name}`), { recursive: true });
  for (const name of ["audio-buffer", "valibot", "vite"])
    symlinkSync(join(PROJECT, "node_modules", name), path(`node_modules/${name}`), "junction");
  write("package.json", '{ "type": "module", "dependencies": { "tutti-audio": "*" } }');

  // The sentence before a file's block ends with its name.
  const page = readFileSync(join(PROJECT, "docs/tutorial.md"), "utf8");
  for (const [, name, text] of page.matchAll(/`([\w./-]+)`:\n\n```\w+\n(.*?)```/gs)) write(name, text);
  const node = (...args: string[]) => execFileSync(process.execPath, args, { cwd: root, encoding: "utf8" });
  node("make-sounds.js");
  return { root, path, write, node, page, remove: () => rmSync(root, { recursive: true, force: true }) };
}
