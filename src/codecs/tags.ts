// Metadata that bears on the sound: loop tags, and the tags that are not to be played.

import type { LoopPoints } from "../protocol/pcm.ts";
import { hasText, textAt, viewOf } from "./byte-source.ts";
import type { ByteSource } from "./codec.ts";

/** Longer comments, such as cover art, are stepped over unread. */
const MAX_LOOP_COMMENT_BYTES = 64;

/**
 * The loop in a Vorbis comment block, as Vorbis, Opus and FLAC all store it. `block` starts at the vendor string's
 * length, after any magic. A block that is cut short gives what it has.
 */
export function loopFromComments(block: Uint8Array, sampleRate: number): LoopPoints | undefined {
  const view = viewOf(block);
  const lengthAt = (offset: number) => (offset + 4 <= block.length ? view.getUint32(offset, true) : 0);
  const tags: [string, string][] = [];
  let offset = 4 + lengthAt(0);
  let count = lengthAt(offset);
  for (offset += 4; count > 0 && offset + 4 < block.length; count--) {
    const length = lengthAt(offset);
    if (length <= MAX_LOOP_COMMENT_BYTES && offset + 4 + length <= block.length) {
      const [name, value] = textAt(block, offset + 4, length).split("=");
      if (value) tags.push([name, value]);
    }
    offset += 4 + length;
  }
  return loopFromTags(tags, sampleRate);
}

/**
 * The loop given by LOOPSTART with LOOPLENGTH or LOOPEND (exclusive), in any letter case and with or without a `_` or
 * `-` after LOOP. With no end it runs to `Infinity`, which `openDecoder` clamps.
 */
export function loopFromTags(
  tags: Iterable<readonly [name: string, value: string]>,
  sampleRate: number,
): LoopPoints | undefined {
  const found: Record<string, number | undefined> = {};
  for (const [name, value] of tags) {
    const point = /^loop[_-]?(start|length|end)$/.exec(name.trim().toLowerCase())?.[1];
    if (point) found[point] ??= parseFrames(value.trim(), sampleRate);
  }
  const { start, length, end } = found;
  if (start === undefined && !length && !end) return undefined;
  const startFrame = start ?? 0;
  return { startFrame, endFrame: length ? startFrame + length : end || Number.POSITIVE_INFINITY };
}

/** A whole number counts frames. Anything with a colon or a point is a time: `1:02.5` or `62.5`. */
function parseFrames(value: string, sampleRate: number): number | undefined {
  if (/^\d+$/.test(value)) return Number(value);
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(value)) return undefined;
  return Math.round(value.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0) * sampleRate);
}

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
