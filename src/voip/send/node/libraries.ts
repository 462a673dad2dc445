import type { SpeechLibraries } from "../libraries.ts";

const FAILURE_EVENTS = ["uncaughtException", "unhandledRejection"];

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
  rnnoise: async () => ({ createRnnoise: (await import("@jitsi/rnnoise-wasm/dist/rnnoise-sync.js")).default }),
};
