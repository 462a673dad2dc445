/**
 * What voice chat uses of libopus-wasm. The thread's entry loads it and hands it in, so that in a browser it can be a
 * file of its own. That build must leave `node:module` external: the library imports it, though only under Node.
 */
export type OpusLibrary = Pick<typeof import("libopus-wasm"), "createEncoder" | "createDecoder">;

/** In hertz. Every count of frames and every sample position in voice chat is at this rate. */
export const VOIP_RATE = 48000;
