import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { builtinEffects } from "../../src/effects/builtin/index.ts";

test("no built-in effect allocates once warm, by a measure that catches one that does", () => {
  const entryPoints = [fileURLToPath(new URL("allocation-probe.ts", import.meta.url))];
  const bundle = buildSync({
    entryPoints,
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    target: "es2022",
  });
  // The young generation is large enough that no collection hides a round's garbage.
  const flags = ["--input-type=module", "--expose-gc", "--min-semi-space-size=64", "--max-semi-space-size=64"];
  const output = execFileSync(process.execPath, flags, { input: bundle.outputFiles[0].text, encoding: "utf8" });
  const { planted, ...bytes } = JSON.parse(output);
  expect(planted).toBeGreaterThan(10_000);
  expect(bytes).toEqual(Object.fromEntries(builtinEffects.map(({ name }) => [name, 0])));
});
