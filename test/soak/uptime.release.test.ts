import { resolve } from "node:path";
import { expect, test } from "vitest";
import { workshop } from "../cli/support.ts";

// The benchmark's goals are all exact, and none depends on the machine's speed.
test("after 2³² frames, which is a day, plays, beats, tweens, loops and recordings are on their frames", async () => {
  const { code, stdout, stderr } = await workshop().start([
    resolve("node_modules/.bin/tsx"),
    resolve("bench/soak/uptime.ts"),
  ]).done;
  expect(stdout).toMatch(/^met +Every beat of the day/m);
  expect(code, stdout + stderr).toBe(0);
});
