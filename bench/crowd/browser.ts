import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { serveTutti } from "../../test/support/browser.ts";
import { BROWSERS, drive } from "../../test/support/drivers.ts";
import { findProgram } from "../../test/support/requirements.ts";
import { Missing, type Runner } from "../support/race.ts";

/** In the page. */
async function timeScene(setup: unknown) {
  const url = "/scene.js";
  const prepared = await (await import(url)).prepare(OfflineAudioContext, setup);
  const began = performance.now();
  const output: AudioBuffer = await prepared.startRendering();
  const milliseconds = performance.now() - began;
  return { milliseconds, channels: [0, 1].map((channel) => [...output.getChannelData(channel)]) };
}

/** As `openChromium`, for Firefox and WebKit. They don't tell their CPU time, so a lap counts the time that passes. */
export async function openBrowser(browserName: string, module: URL, setup: unknown, name: string): Promise<Runner> {
  const kind = BROWSERS.find((browser) => browser.name === browserName);
  if (!kind?.programs.every(findProgram)) throw new Missing(`it needs ${kind?.programs.join(" and ")} on the PATH`);
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(module)],
    bundle: true,
    write: false,
    format: "esm",
    alias: { "tutti-audio": "/tutti/tutti.js" },
    external: ["/tutti/*"],
  });
  const server = await serveTutti({ files: { "/scene.js": outputFiles[0].text } });
  const browser = await drive(kind, process.env);
  await browser.open(server.url);
  return {
    name: `${name} in ${browserName}`,
    async lap() {
      const { milliseconds, channels } = await browser.evaluate(timeScene, setup);
      return { channels: channels.map((side: number[]) => Float32Array.from(side)), cpuMilliseconds: milliseconds };
    },
    async close() {
      await browser.close();
      await server.close();
    },
  };
}
