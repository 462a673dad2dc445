import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, RENDER_THREADS, serveTutti } from "../support/browser.ts";
import { available } from "../support/requirements.ts";

describe.runIf(available("chromium"))("analysis in Chromium", () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  test.each(RENDER_THREADS)("a convolved tone is metered and streamed from a $thread", async ({ headers }) => {
    const server = await serveTutti({ headers });
    onTestFinished(() => server.close());
    const page = await openPage(browser, server.url);
    const seen = await page.evaluate(async () => {
      const mixer = await start({ sampleRate: 48000, channels: 1 });
      const response = new AudioBuffer({ length: 20000, sampleRate: 48000 });
      response.getChannelData(0)[17000] = 0.2;
      const effects = [{ type: "convolution", response, normalize: false }];
      mixer.play(await mixer.load(tone(997)), { loop: true, effects });
      const last = {};
      mixer.master.onSpectrum(({ levelsDb }) => Object.assign(last, { levelDb: levelsDb[0] }), { frequencies: [997] });
      mixer.master.onLoudness((loudness) => Object.assign(last, loudness));
      await until(() => last.shortTerm > -28 && last.levelDb > -30);
      const { value } = await mixer.master.stream({ format: "float32" }).getReader().read();
      const peak = new Float32Array(value.buffer).reduce((most, x) => Math.max(most, x));
      const failure = await failureOf((async () => mixer.master.recordToFile("take.wav"))());

      // A delegate that takes three times as long as the gap between reports.
      const slowCalls = [];
      mixer.master.onEnvelope((_, time) => {
        slowCalls.push(time);
        for (const end = performance.now() + 60; performance.now() < end; );
      });
      await until(() => slowCalls.at(-1) > slowCalls[0] + 1);
      const readings = { ...last };
      await mixer.close();
      return { ...readings, peak, failure, slowCalls: slowCalls.length, warnings: mixer.heard.warning };
    });
    expect(seen).toMatchObject({
      levelDb: expect.closeTo(-20, 1),
      momentary: expect.closeTo(-23, 1),
      peak: expect.closeTo(0.1, 2),
      failure: { code: "write-failed" },
      warnings: [],
    });
    expect(seen.slowCalls).toBeLessThan(20);
    expect(page.errors).toEqual([]);
  });
});
