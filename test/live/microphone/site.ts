import { join } from "node:path";
import { build } from "esbuild";
import { PROJECT, serveTutti } from "../../support/browser.ts";

/** Serves the usual test page. Loading "/game/page.js" there adds the globals of `fixtures/page.js`. */
export async function serveMicrophonePage(headers = {}) {
  const entryPoints = [join(PROJECT, "test/live/microphone/fixtures/page.js")];
  const { outputFiles } = await build({
    entryPoints,
    bundle: true,
    format: "esm",
    write: false,
    external: ["*.text.js"],
  });
  const folders = { "/browser/": join(PROJECT, "dist/browser") };
  return serveTutti({ files: { "/game/page.js": outputFiles[0].text }, folders, headers });
}
