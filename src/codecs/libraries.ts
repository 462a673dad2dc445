import type { PlatformDecoders } from "./platform-decoders.ts";

/**
 * Loads third-party decoders on first use. Each platform supplies its own loaders, so that in a browser every library
 * is a file of its own: pages download only what they play, and LGPL code is never inlined into ours.
 */
export interface CodecLibraries {
  vorbis(): Promise<Pick<typeof import("@wasm-audio-decoders/ogg-vorbis"), "OggVorbisDecoder">>;
  opus(): Promise<Pick<typeof import("opus-decoder"), "OpusDecoder">>;
  mp3(): Promise<Pick<typeof import("mpg123-decoder"), "MPEGDecoder">>;
  platform(): Promise<PlatformDecoders>;
}
