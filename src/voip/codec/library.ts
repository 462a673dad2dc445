/** What voice chat uses of libopus-wasm. Each platform loads the copy that Opus files use. */
export type OpusLibrary = Pick<typeof import("libopus-wasm"), "createEncoder" | "createDecoder">;

/** In hertz. Every count of frames and every sample position in voice chat is at this rate. */
export const VOIP_RATE = 48000;

export function joinSamples(pieces: readonly Float32Array[]): Float32Array {
  const joined = new Float32Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}
