// EBML (RFC 8794), the tree of tagged elements that Matroska and WebM are written in.

import { textAt, viewOf } from "../byte-source.ts";
import { MAX_TAG_BYTES } from "../tags.ts";

/** The longest id and size. */
export const ELEMENT_HEADER_BYTES = 12;

export interface ElementHeader {
  id: number;
  /** The offsets of the body. An element of unknown size, as a live recording has, ends at `Infinity`. */
  start: number;
  end: number;
}

/** An integer whose leading zeros tell its length, or `undefined` if it is malformed or cut. */
export function readVarint(bytes: Uint8Array, at: number): { value: number; length: number } | undefined {
  const length = Math.clz32(bytes[at]) - 23;
  if (length > 8 || at + length > bytes.length) return undefined;
  let value = bytes[at] & (0xff >> length);
  for (let i = 1; i < length; i++) value = value * 256 + bytes[at + i];
  return { value, length };
}

/** The header at the start of `bytes`, which themselves begin at `offset`. */
export function parseElementHeader(bytes: Uint8Array, offset: number): ElementHeader | undefined {
  const id = readVarint(bytes, 0);
  const size = id && id.length <= 4 ? readVarint(bytes, id.length) : undefined;
  if (!id || !size) return undefined;
  const start = offset + id.length + size.length;
  const unknown = size.value >= 2 ** (7 * size.length) - 1;
  const end = unknown ? Number.POSITIVE_INFINITY : start + size.value;
  return { id: id.value + 2 ** (7 * id.length), start, end };
}

/** The body of an element that is in memory. */
export class EbmlElement {
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  /** The children with this id, as far as they can be read. */
  all(id: number): EbmlElement[] {
    const found: EbmlElement[] = [];
    for (let at = 0; at < this.bytes.length; ) {
      const child = parseElementHeader(this.bytes.subarray(at, at + ELEMENT_HEADER_BYTES), at);
      if (!child || child.end > this.bytes.length) break;
      if (child.id === id) found.push(new EbmlElement(this.bytes.subarray(child.start, child.end)));
      at = child.end;
    }
    return found;
  }

  first(id: number): EbmlElement | undefined {
    return this.all(id)[0];
  }

  get unsigned(): number {
    return this.bytes.subarray(0, 8).reduce((value, byte) => value * 256 + byte, 0);
  }

  get signed(): number {
    return this.bytes.subarray(0, 8).reduce((value, byte) => value * 256 + byte, this.bytes[0] >= 0x80 ? -1 : 0);
  }

  get float(): number {
    if (this.bytes.length === 4) return viewOf(this.bytes).getFloat32(0);
    return this.bytes.length === 8 ? viewOf(this.bytes).getFloat64(0) : 0;
  }

  get text(): string {
    return textAt(this.bytes, 0, MAX_TAG_BYTES).split("\0")[0];
  }
}

/** The Matroska elements that matter to audio (RFC 9559, section 5.1). */
export const ID = {
  ebml: 0x1a45dfa3,
  segment: 0x18538067,
  void: 0xec,
  crc32: 0xbf,

  seekHead: 0x114d9b74,
  seek: 0x4dbb,
  seekId: 0x53ab,
  seekPosition: 0x53ac,

  info: 0x1549a966,
  timestampScale: 0x2ad7b1,
  duration: 0x4489,

  tracks: 0x1654ae6b,
  trackEntry: 0xae,
  trackNumber: 0xd7,
  trackType: 0x83,
  flagDefault: 0x88,
  codecId: 0x86,
  codecPrivate: 0x63a2,
  codecDelay: 0x56aa,
  contentEncodings: 0x6d80,

  tags: 0x1254c367,
  tag: 0x7373,
  simpleTag: 0x67c8,
  tagName: 0x45a3,
  tagString: 0x4487,

  cluster: 0x1f43b675,
  timestamp: 0xe7,
  position: 0xa7,
  previousSize: 0xab,
  silentTracks: 0x5854,
  simpleBlock: 0xa3,
  blockGroup: 0xa0,
  block: 0xa1,
  discardPadding: 0x75a2,

  cues: 0x1c53bb6b,
  chapters: 0x1043a770,
  attachments: 0x1941a469,
} as const;
