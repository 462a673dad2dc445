import type { Codec } from "./codec.ts";

const DEFINED = Symbol.for("tutti-audio.codecs");

/** The codecs defined on this thread. They hang on the global object because a bundled module has no exports to read. */
export function definedCodecs(): Codec[] {
  const holder = globalThis as { [DEFINED]?: Codec[] };
  holder[DEFINED] ??= [];
  return holder[DEFINED];
}

/** Defines a file format, in a module whose URL goes to `addCodec`. It is tried before the built-in formats. */
export function defineCodec(codec: Codec): Codec {
  if (typeof codec?.name !== "string" || typeof codec.detect !== "function" || typeof codec.open !== "function") {
    throw new TypeError("defineCodec: the codec must have a name, and detect and open methods");
  }
  definedCodecs().unshift(codec);
  return codec;
}
