/** What voice chat uses of libopus-wasm. Each platform loads the copy that Opus files use. */
export type OpusLibrary = Pick<typeof import("libopus-wasm"), "createEncoder" | "createDecoder">;

/** In hertz. Every count of frames and every sample position in voice chat is at this rate. */
export const VOIP_RATE = 48000;
