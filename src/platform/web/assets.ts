/**
 * The files that run on other threads. Each is a bundle that imports nothing, and is named in the one form that bundlers
 * know to copy as it is.
 */
export const assetUrl = {
  worklet: (): URL => new URL("./threads/worklet.js", import.meta.url),
  decode: (): URL => new URL("./threads/decode.js", import.meta.url),
  vorbis: (): URL => new URL("./threads/vorbis.js", import.meta.url),
  opus: (): URL => new URL("./threads/opus.js", import.meta.url),
  mp3: (): URL => new URL("./threads/mp3.js", import.meta.url),
};

/** The decode worker's first message: where its third-party decoders are. */
export type LibraryUrls = Record<"vorbis" | "opus" | "mp3", string>;
