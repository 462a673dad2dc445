import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("a warm renderer with voices starting and stopping allocates nothing, by a measure that catches a planted allocation", async () => {
  // The young generation is large enough that no collection hides garbage, and compiling is in step with running.
  const flags = [
    "--expose-gc",
    "--min-semi-space-size=64",
    "--max-semi-space-size=64",
    "--no-concurrent-recompilation",
    // Code that runs seldom gets compiled within the run. Until then V8 boxes its numbers.
    "--interrupt-budget=4000",
  ];
  const probe = fileURLToPath(new URL("allocation-probe.mjs", import.meta.url));
  const { planted, stretches } = JSON.parse((await promisify(execFile)(process.execPath, [...flags, probe])).stdout);
  // Each stretch has 500 starts.
  expect(stretches.slice(-5)).toEqual([0, 0, 0, 0, 0]);
  expect(planted).toBeGreaterThan(50_000);
}, 300_000);
