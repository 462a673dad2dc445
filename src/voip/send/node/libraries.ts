import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { SpeechLibraries } from "../libraries.ts";

type RnnoiseFile = typeof import("@jitsi/rnnoise-wasm/dist/rnnoise-sync.js");

/** The file is an ES module in a package that doesn't say so, which Node finds out for itself only from 20.19 on. */
async function importRnnoise(): Promise<RnnoiseFile> {
  try {
    return await import("@jitsi/rnnoise-wasm/dist/rnnoise-sync.js");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const path = createRequire(import.meta.url).resolve("@jitsi/rnnoise-wasm/dist/rnnoise-sync.js");
    return import(`data:text/javascript;base64,${await readFile(path, "base64")}`);
  }
}

export const nodeSpeechLibraries: SpeechLibraries = {
  aec3: async () => ({ createAec3: (await import("@ennuicastr/webrtcaec3.js")).default }),
  rnnoise: async () => ({ createRnnoise: (await importRnnoise()).default }),
};
