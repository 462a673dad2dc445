import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";

const PAGE = [
  "```ts",
  "mixer.play(shot, { volume: 0.5 });",
  "mixer.play(shot, { volumme: 0.5 }); // wrong",
  "voice.volume = 1; // wrong",
  "nobodyDeclaredThis(); // wrong",
  "mixer.createMix({ eq: { lowDb: 3 } });",
  "mixer.createMix({ eq: { lowdb: 3 } }); // wrong",
  'mixer.createZone({ position, radius: 1, reverb: { preset: "cave", decay: 2, volume: 1 } });',
  'mixer.createZone({ position, radius: 1, reverb: { preset: "cav" } }); // wrong',
  "mixer.createZone({ position, radius: 1, reverb: { decai: 2 } }); // wrong",
  'mixer.play({ type: "noise" }, { effects: [{ type: "delay", time: 0.2 }] });',
  'import { oscillator } from "tutti-audio/sources";',
  "mixer.play(oscillator(), { effects: [compressor()] }).source.frequency.set(1);",
  "mixer.play(compressor()); // wrong",
  "mixer.play(shot, { effects: [oscillator()] }); // wrong",
  "```",
  "```sh",
  "not TypeScript",
  "```",
  "```ts",
  "// one.ts",
  'import { echo } from "tutti-audio/effects"; // wrong',
  "export default 1;",
  "// two.ts",
  'import one from "./one.ts";',
  "await mixer.load(one); // wrong",
  "```",
];

test("the check of samples names the line of each mistake, and no other", { timeout: 120_000 }, () => {
  const folder = mkdtempSync(join(tmpdir(), "tutti-samples-"));
  const page = join(folder, "page.md");
  writeFileSync(page, PAGE.join("\n"));
  const { status, stdout } = spawnSync(process.execPath, ["--import=tsx", "scripts/check-samples.ts", page], {
    encoding: "utf8",
  });
  rmSync(folder, { recursive: true });
  const wrong = PAGE.flatMap((line, index) => (line.endsWith("// wrong") ? [`${page}:${index + 1}`] : []));
  expect(stdout.match(/^\S+:\d+/gm)?.sort()).toEqual(wrong.sort());
  expect(status).toBe(1);
});
