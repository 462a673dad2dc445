import { join } from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, PROJECT, serveTutti } from "../support/browser.ts";
import { available } from "../support/requirements.ts";

test.runIf(available("chromium"))("each speech library loads on demand and works in a Worker", async () => {
  const { outputFiles } = await build({
    entryPoints: [join(PROJECT, "test/fixtures/web/sender-worker.ts")],
    bundle: true,
    format: "esm",
    external: ["node:module"],
    write: false,
  });
  const server = await serveTutti({
    files: { "/worker.js": outputFiles[0].text },
    headers: { "content-security-policy": "default-src 'self' 'wasm-unsafe-eval'" },
  });
  onTestFinished(() => server.close());
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await openPage(browser, server.url);

  async function run(step: object) {
    server.requests.length = 0;
    const processing = { echoCancellation: false, noiseSuppression: false, automaticGain: false, ...step };
    const result: { level: number } = await page.evaluate(
      (processing) =>
        new Promise((resolve) => {
          const worker = new Worker("/worker.js", { type: "module" });
          worker.onmessage = ({ data }) => resolve(data);
          worker.postMessage(processing);
        }),
      processing,
    );
    expect(result).toMatchObject({ packets: 100, warnings: [] });
    return { ...result, fetched: server.requests.flatMap(({ path }) => path.match(/voip-\w+/) ?? []) };
  }

  const plain = await run({});
  expect(plain.fetched).toEqual([]);
  expect(plain.level).toBeCloseTo(1, 1);
  for (const [step, file] of Object.entries({ echoCancellation: "voip-aec3", noiseSuppression: "voip-rnnoise" })) {
    const { fetched, level } = await run({ [step]: true });
    expect(fetched).toEqual([file]);
    expect(level).toBeLessThan(0.1);
  }
});
