import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { Missing, type Runner } from "./race.ts";

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome"];
export const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

/** The page's requests are answered from here, and never leave the browser. */
const ORIGIN = "http://localhost";
const IMPORTS = { "tutti-audio": "/tutti.js", "tutti-audio/effects": "/effects.js" };
const PAGE = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
<script type="module">globalThis.scene = await import("/scene.js");</script>`;

interface Prepared {
  startRendering(): Promise<Pick<AudioBuffer, "getChannelData">>;
}

interface PageGlobals {
  scene: { prepare(Context: typeof OfflineAudioContext, setup: unknown): Prepared | Promise<Prepared> };
  context: Prepared;
  output: Pick<AudioBuffer, "getChannelData">;
}

export function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const { TUTTI_CHROMIUM } = process.env;
  const paths = TUTTI_CHROMIUM ? [TUTTI_CHROMIUM] : PROGRAMS.flatMap((name) => folders.map((at) => join(at, name)));
  const found = paths.find(existsSync);
  if (!found) throw new Missing("put chromium on the PATH, or its path in TUTTI_CHROMIUM");
  return found;
}

/** Renders in a page. `module` exports `prepare(OfflineAudioContext, setup)`, which is not timed. It can import Tutti. */
export async function openChromium(module: URL, setup: unknown, name = ""): Promise<Runner> {
  const executablePath = findChromium();
  const bundle = await build({
    entryPoints: [fileURLToPath(module)],
    bundle: true,
    write: false,
    format: "esm",
    external: Object.keys(IMPORTS),
  });
  const browser = await chromium.launch({ executablePath, args: QUIET });
  const session = await browser.newBrowserCDPSession();
  const page = await browser.newPage();
  await page.route(`${ORIGIN}/**`, (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ body: PAGE, contentType: "text/html" });
    if (pathname === "/scene.js")
      return route.fulfill({ body: bundle.outputFiles[0].text, contentType: "text/javascript" });
    const path = fileURLToPath(new URL(`../../dist/browser${pathname}`, import.meta.url));
    return existsSync(path) ? route.fulfill({ path }) : route.abort();
  });
  await page.goto(ORIGIN);
  await page.waitForFunction(() => "scene" in globalThis);

  const cpuSeconds = async (): Promise<number> => {
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    return processInfo.reduce((sum, { type, cpuTime }) => sum + (type === "renderer" ? cpuTime : 0), 0);
  };
  return {
    name: `${name}${name && " in "}Chromium ${browser.version().split(".")[0]}`,
    async lap() {
      await page.evaluate(async (given) => {
        const globals = globalThis as unknown as PageGlobals;
        globals.context = await globals.scene.prepare(OfflineAudioContext, given);
      }, setup);
      const before = await cpuSeconds();
      await page.evaluate(async () => {
        const globals = globalThis as unknown as PageGlobals;
        globals.output = await globals.context.startRendering();
      });
      const cpuMilliseconds = 1000 * ((await cpuSeconds()) - before);
      const channels = await page.evaluate(() => {
        const { output } = globalThis as unknown as PageGlobals;
        return [output.getChannelData(0), output.getChannelData(1)];
      });
      return { channels, cpuMilliseconds };
    },
    close: () => browser.close(),
  };
}
