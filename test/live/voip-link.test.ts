import { join } from "node:path";
import { build } from "esbuild";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, PROJECT, serve } from "../support/browser.ts";
import { available } from "../support/requirements.ts";
import { makeCertificate } from "../voip/link/certificate.ts";
import { frameOf, IN_CHANNEL, SECRET, startRelay, until } from "../voip/link/support.ts";

describe.skipIf(!available("chromium", "openssl"))("the link in a browser's Worker", () => {
  let browser: Browser;
  let site: Awaited<ReturnType<typeof serve>>;

  beforeAll(async () => {
    // For a browser, this fails on any import of Node's.
    const entryPoints = [join(PROJECT, "test/voip/link/fixtures/echo-worker.ts")];
    const { outputFiles } = await build({ entryPoints, bundle: true, write: false, format: "esm" });
    site = await serve({ files: { "/index.html": "<!doctype html>", "/worker.js": outputFiles[0].text } });
    browser = await launchChromium();
  });

  afterAll(async () => {
    await browser?.close();
    await site?.close();
  });

  async function joinInBrowser(ticket: string) {
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    onTestFinished(() => page.close());
    const events = [];
    await page.exposeFunction("report", (event) => void events.push(event));
    await page.goto(site.url);
    await page.evaluate((ticket) => {
      const worker = new Worker("/worker.js", { type: "module" });
      worker.onmessage = ({ data }) => report(data);
      worker.onerror = ({ message }) => report(["error", message]);
      worker.postMessage({ ticket, timeoutSeconds: 60 });
    }, ticket);
    await until(() => events.length);
    return { page, events };
  }

  async function expectEchoes(relay, count: number) {
    const session = await until(() => relay.gateway.sessions.get("ann"));
    const frames = Array.from({ length: count }, (_, index) => frameOf(index, 1 + 9 * index));
    const message = { text: "é🎤".repeat(1000) };
    for (const frame of frames) session.queueFrame(1, frame, IN_CHANNEL);
    session.sendControl(message);
    session.flush();
    await until(() => relay.frames.length >= count && relay.controls.length);
    expect([relay.frames, relay.controls]).toEqual([frames, [message]]);
  }

  test.each(["ws", "wss"])(
    "skips UDP, carries frames and messages in order over %s, and says goodbye",
    async (scheme) => {
      const relay = await startRelay({ listen: scheme === "wss" ? { tls: makeCertificate() } : {} });
      const { events } = await joinInBrowser(relay.gateway.issueTicket("ann"));
      expect(events).toEqual([["connected", relay.gateway.urls[1]]]);
      await expectEchoes(relay, 100);
      relay.opened[0].sendControl("leave");
      expect(await until(() => relay.closed[0])).toEqual(["ann", "left"]);
      expect(Object.values(relay.dropped)).toEqual([0, 0, 0, 0, 0, 0]);
    },
  );

  test("moves to the next relay and carries frames while the page's thread is blocked", async () => {
    const [first, second] = [await startRelay({ secret: SECRET }), await startRelay({ secret: SECRET })];
    const urls = [...first.gateway.urls, ...second.gateway.urls];
    const { page, events } = await joinInBrowser(first.gateway.issueTicket("ann", { urls }));

    // The page spins until a file appears, which it does only after the echoes have come.
    const files = {};
    const gate = await serve({ files, headers: { "access-control-allow-origin": "*", "cache-control": "no-store" } });
    onTestFinished(gate.close);
    const blocked = page.evaluate((url) => {
      for (let status = 0; status !== 200; ) {
        const request = new XMLHttpRequest();
        request.open("GET", url, false);
        request.send();
        status = request.status;
        for (const end = performance.now() + 200; performance.now() < end; );
      }
    }, `${gate.url}/open`);
    await until(() => gate.requests.length);
    await first.gateway.close();
    await expectEchoes(second, 20);
    expect(events.length).toBe(1);
    files["/open"] = "open";
    await blocked;
    await until(() => events.length === 3);
    expect(events.slice(1)).toEqual([
      ["interrupted", "shutdown"],
      ["connected", second.gateway.urls[1]],
    ]);
  });

  test("reads the reason for a kick and for a refusal", async () => {
    const { gateway } = await startRelay();
    const ticket = gateway.issueTicket("ann");
    const { events } = await joinInBrowser(ticket);
    gateway.revoke("ann", "Cheating");
    expect(await until(() => events[1])).toEqual(["ended", "revoked", "Cheating"]);
    expect((await joinInBrowser(ticket)).events).toEqual([["ended", "revoked", "Cheating"]]);
  });
});
