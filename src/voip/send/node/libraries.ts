import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { SpeechLibraries } from "../libraries.ts";

type RnnoiseFile = typeof import("@jitsi/rnnoise-wasm/dist/rnnoise-sync.js");

const FAILURE_EVENTS = ["uncaughtException", "unhandledRejection"];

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

/**
 * As it starts, the library adds handlers to the process which throw every uncaught error again. They would overrule the
 * thread's own, and keep each canceller's memory alive.
 */
function withoutProcessHandlers<T>(start: () => T): T {
  const emitter: NodeJS.EventEmitter = process;
  const before = new Set(FAILURE_EVENTS.flatMap((event) => emitter.listeners(event)));
  const started = start();
  for (const event of FAILURE_EVENTS) {
    for (const handler of emitter.listeners(event)) if (!before.has(handler)) emitter.off(event, handler as () => void);
  }
  return started;
}

export const nodeSpeechLibraries: SpeechLibraries = {
  async aec3() {
    const library = await import("@ennuicastr/webrtcaec3.js");
    return { createAec3: () => withoutProcessHandlers(library.default) };
  },
  rnnoise: async () => ({ createRnnoise: (await importRnnoise()).default }),
};
