import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bundle, linkTutti, runJob, writeWav } from "../live/node/game.ts";
import { scratchFolder } from "../live/node/tape.ts";
import { sine } from "../support/signals.ts";

describe.each([
  ["esm", "game.mjs"],
  ["cjs", "game.cjs"],
])("a game that esbuild has made one %s file", (format, name) => {
  function build(external) {
    const folder = linkTutti(scratchFolder());
    const command = [process.execPath, bundle("game.ts", join(folder, name), { format, external })];
    return { command, file: writeWav(folder, "tone.wav", [sine(440, 1)]) };
  }

  it("is told to leave Tutti out", async () => {
    // The relay's packages are CommonJS, which is a matter of their own.
    const { command, file } = build(["tutti-audio/voip/relay"]);
    const advice = { code: "module-failed", message: expect.stringContaining("--external:tutti-audio") };
    expect(await runJob(command, { job: "live", file })).toEqual(advice);
    expect(await runJob(command, { job: "offline", files: [file] })).toEqual(advice);
  });

  it("loads a file once it has", async () => {
    const { command, file } = build(["tutti-audio"]);
    const results = await runJob(command, { job: "offline", files: [file] });
    expect(results[`${file}, streamed: true`][1]).toBeGreaterThan(0.1);
  });
});
