import type { Codec } from "./codec.ts";

/** In the order of detection: formats with a signature come before those told only by a frame's sync word. */
export const BUILT_IN_CODECS: readonly Codec[] = [];
