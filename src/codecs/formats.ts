import { adts } from "./adts.ts";
import { aiff } from "./aiff.ts";
import type { Codec } from "./codec.ts";
import { flac } from "./flac.ts";
import { matroska } from "./matroska.ts";
import { mp3 } from "./mp3.ts";
import { mp4 } from "./mp4.ts";
import { ogg } from "./ogg.ts";
import { wav } from "./wav.ts";

/** In the order of detection: formats with a signature come before those told only by a frame's sync word. */
export const BUILT_IN_CODECS: readonly Codec[] = [wav, aiff, ogg, flac, matroska, mp4, adts, mp3];
