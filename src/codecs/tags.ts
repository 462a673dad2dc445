// Metadata that bears on the sound: loop tags, chapters, and the tags that are not to be played.

import type { LoopPoints, Marker } from "../protocol/pcm.ts";
import { Fields, hasText, textAt, viewOf } from "./byte-source.ts";
import type { ByteSource, Decoder } from "./codec.ts";

export type Timing = Pick<Decoder, "loop" | "markers">;
export type Tag = readonly [name: string, value: string];

/** Longer tags, such as cover art, are stepped over unread. */
export const MAX_TAG_BYTES = 1024;
const ID3_HEADER_BYTES = 10;
const MAX_ID3_FRAMES = 1024;

/**
 * The tags of a Vorbis comment block, as Vorbis, Opus and FLAC all store it. `block` starts at the vendor string's
 * length, after any magic. A block that is cut short gives what it has.
 */
export function parseComments(block: Uint8Array): Tag[] {
  const fields = new Fields(block, true);
  const tags: Tag[] = [];
  let offset = 4 + fields.uint32(0);
  let count = fields.uint32(offset);
  for (offset += 4; count > 0 && offset + 4 < block.length; count--) {
    const length = fields.uint32(offset);
    if (length <= MAX_TAG_BYTES && offset + 4 + length <= block.length) {
      const [name, ...value] = textAt(block, offset + 4, length).split("=");
      tags.push([name, value.join("=")]);
    }
    offset += 4 + length;
  }
  return tags;
}

const sizeIn = (bytes: Uint8Array, base: number): number => bytes.reduce((sum, byte) => sum * base + (byte % base), 0);

/** The whole length of the ID3v2 tag that starts here, or 0. */
export function id3Length(head: Uint8Array): number {
  if (head.length < ID3_HEADER_BYTES || !hasText(head, 0, "ID3")) return 0;
  const hasFooter = head[3] >= 4 && (head[5] & 0x10) !== 0;
  return sizeIn(head.subarray(6, 10), 128) + ID3_HEADER_BYTES * (hasFooter ? 2 : 1);
}

/**
 * The user-defined text and the comments of the ID3v2 tag at `start`, each as a comment that holds its own name, and
 * its chapters. Loop tags are ASCII, so leaving out all other bytes serves for every text encoding.
 */
export async function readId3(file: ByteSource, start: number): Promise<Tag[]> {
  const head = await file.read(start, ID3_HEADER_BYTES + 4);
  const [version, , flags] = head.subarray(3);
  const end = start + id3Length(head);
  const [idBytes, headerBytes] = version < 3 ? [3, 6] : [4, 10];
  const base = version < 4 ? 256 : 128;
  const comment = (bytes: Uint8Array): Tag => ["comment", textAt(bytes, 0, bytes.length).replace(/[^ -~]/g, "")];
  // Before version 4, "unsynchronisation" adds bytes that the frames' sizes do not count.
  if (version < 4 && flags & 0x80) return [comment(await file.read(start, Math.min(end - start, 16 * MAX_TAG_BYTES)))];

  const tags: Tag[] = [];
  let at = start + ID3_HEADER_BYTES;
  if (flags & 0x40) at += sizeIn(head.subarray(ID3_HEADER_BYTES), base) + (version < 4 ? 4 : 0); // An extended header
  for (let count = 0; count < MAX_ID3_FRAMES && at + headerBytes <= end; count++) {
    const header = await file.read(at, headerBytes);
    if (!header[0]) break;
    const size = sizeIn(header.subarray(idBytes, 2 * idBytes), base);
    const wanted = /TXX|COM/.test(textAt(header, 0, 3)) && size <= MAX_TAG_BYTES;
    if (hasText(header, 0, "CHAP"))
      tags.push(...chapterTags(count, await file.read(at + headerBytes, Math.min(size, MAX_TAG_BYTES)), base));
    if (wanted) tags.push(comment(await file.read(at + headerBytes, size)));
    at += headerBytes + size;
  }
  return tags;
}

/** A chapter frame's start and title, as the tags that a Vorbis comment has for them. */
function chapterTags(number: number, body: Uint8Array, base: number): Tag[] {
  const times = body.indexOf(0) + 1;
  const tags: Tag[] = [[`CHAPTER${number}`, (new Fields(body).uint32(times) / 1000).toFixed(3)]];
  for (let at = times + 16, size = 0; at + ID3_HEADER_BYTES < body.length; at += ID3_HEADER_BYTES + size) {
    size = sizeIn(body.subarray(at + 4, at + 8), base);
    if (!hasText(body, at, "TIT2")) continue;
    const text = body.subarray(at + ID3_HEADER_BYTES + 1, at + ID3_HEADER_BYTES + size);
    const encoding = ["latin1", text[0] === 0xfe ? "utf-16be" : "utf-16le", "utf-16be"][body[at + ID3_HEADER_BYTES]];
    const title = new TextEncoder().encode(new TextDecoder(encoding).decode(text));
    tags.push([`CHAPTER${number}NAME`, textAt(title, 0, title.length)]);
  }
  return tags;
}

/** A marker's name, up to its first zero. Newer programs write UTF-8, and older ones on Windows their own code page. */
export function labelOf(bytes: Uint8Array): string {
  const [text] = new TextDecoder().decode(bytes.slice()).split("\0");
  return (text.includes("\ufffd") ? new TextDecoder("latin1").decode(bytes.slice()).split("\0")[0] : text).trim();
}

/** CHAPTER001 is a time, and CHAPTER001NAME its name. CHAPTER001END is Tutti's own, and makes it a region. */
export function markersFromTags(tags: Iterable<Tag>, sampleRate: number): Marker[] {
  const chapters = new Map<number, Record<string, string | undefined>>();
  for (const [name, value] of tags) {
    const [, number, field] = /^CHAPTER(\d+)(NAME|END|)$/.exec(name.toUpperCase()) ?? [];
    if (number) chapters.set(+number, { ...chapters.get(+number), [field]: value });
  }
  const secondsOf = (time = ""): number => (parseFrames(time.trim(), sampleRate) ?? Number.NaN) / sampleRate;
  return Array.from(chapters.values(), ({ "": start, NAME = "", END }) => ({
    name: labelOf(Uint8Array.from(NAME, (letter) => letter.charCodeAt(0))),
    start: secondsOf(start),
    end: secondsOf(END),
  }));
}

/** All that tags say of a sound's time. */
export function timingFromTags(tags: readonly Tag[], sampleRate: number): Timing {
  return { loop: loopFromTags(tags, sampleRate), markers: markersFromTags(tags, sampleRate) };
}

/**
 * The loop given by LOOPSTART with LOOPLENGTH or LOOPEND (exclusive), in any letter case and with or without a `_` or
 * `-` after LOOP, as tags of their own or within a comment. With no end it runs to `Infinity`.
 */
export function loopFromTags(tags: Iterable<Tag>, sampleRate: number): LoopPoints | undefined {
  const found: Record<string, number | undefined> = {};
  for (const [name, value] of tags) {
    const pattern = /^(comments?|description)$/i.test(name)
      ? /loop[_-]?(start|length|end)[\s=:]*([\d:.]+)/g
      : /^\s*loop[_-]?(start|length|end)\s*=\s*(\S+)\s*$/g;
    for (const [, point, text] of `${name}=${value}`.toLowerCase().matchAll(pattern)) {
      found[point] ??= parseFrames(text, sampleRate);
    }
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
const MAX_END_TAGS = 4;

/** Where the ID3v1, APE and Lyrics3 tags at the end of a file begin. Their cover art could pass for frames. */
export async function endOfAudio(file: ByteSource): Promise<number> {
  let end = file.size;
  for (let tags = 0; tags < MAX_END_TAGS && end > ID3V1_BYTES; tags++) {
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
