import { hasText, textAt, viewOf } from "./byte-source.ts";
import type { ByteSource } from "./codec.ts";

const ID3V1_BYTES = 128;
const APE_FOOTER_BYTES = 32;
const LYRICS_FOOTER_BYTES = 15;
const MAX_TAGS = 4;

/** Where the ID3v1, APE and Lyrics3 tags at the end of a file begin. Their cover art could pass for frames. */
export async function endOfAudio(file: ByteSource): Promise<number> {
  let end = file.size;
  for (let tags = 0; tags < MAX_TAGS && end > ID3V1_BYTES; tags++) {
    const size = sizeOfLastTag(await file.read(end - ID3V1_BYTES, ID3V1_BYTES));
    if (!(size > 0 && size < end)) break;
    end -= size;
  }
  return end;
}

function sizeOfLastTag(tail: Uint8Array): number {
  const ape = ID3V1_BYTES - APE_FOOTER_BYTES;
  if (hasText(tail, ape, "APETAGEX")) {
    const hasHeader = tail[ape + 23] >= 0x80;
    return viewOf(tail).getUint32(ape + 12, true) + (hasHeader ? APE_FOOTER_BYTES : 0);
  }
  const lyrics = ID3V1_BYTES - LYRICS_FOOTER_BYTES;
  if (hasText(tail, lyrics + 6, "LYRICS200")) return Number(textAt(tail, lyrics, 6)) + LYRICS_FOOTER_BYTES;
  return hasText(tail, 0, "TAG") ? ID3V1_BYTES : 0;
}
