import type { LoopPoints } from "../protocol/pcm.ts";
import { textAt, viewOf } from "./byte-source.ts";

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
