// Ogg's framing (RFC 3533): finding pages, forwards, backwards and by bisection.

import { hasText, joinBytes, PIECE_BYTES, viewOf } from "../byte-source.ts";
import type { ByteSource } from "../codec.ts";

export interface OggPage {
  offset: number;
  /** The offset of the byte after the page. */
  end: number;
  /** Which logical stream the page belongs to, and its place in it. */
  serial: number;
  sequence: number;
  /** The stream's position after the last packet that ends on this page, or `undefined` if none does. */
  granule: number | undefined;
  /** Whether the body starts with the rest of a packet. */
  continued: boolean;
  first: boolean;
  last: boolean;
  /** The sizes of the body's segments. One under 255 ends a packet. */
  lacing: Uint8Array;
  body: Uint8Array;
}

const HEADER_BYTES = 27;
const CHECKSUM_OFFSET = 22;
const CAPTURE_PATTERN = "OggS\0";
const SCAN_BYTES = 4096;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  return crc;
});

/** Of a whole page, whose own checksum counts as 0. */
export function pageChecksum(page: Uint8Array): number {
  let crc = 0;
  for (let i = 0; i < page.length; i++) {
    const byte = i >= CHECKSUM_OFFSET && i < CHECKSUM_OFFSET + 4 ? 0 : page[i];
    crc = (crc << 8) ^ CRC_TABLE[(crc >>> 24) ^ byte];
  }
  return crc >>> 0;
}

/**
 * The page at exactly this offset, if it passes its checksum. A page that the end of the file cuts short can't be
 * checked, and is given only with `allowCut`.
 */
async function pageAt(source: ByteSource, offset: number, allowCut = false): Promise<OggPage | undefined> {
  const head = await source.read(offset, HEADER_BYTES + 255);
  const bodyStart = HEADER_BYTES + head[HEADER_BYTES - 1];
  if (!hasText(head, 0, CAPTURE_PATTERN) || !(head.length >= bodyStart)) return undefined;
  const lacing = head.subarray(HEADER_BYTES, bodyStart);
  const size = lacing.reduce((sum, segment) => sum + segment, bodyStart);
  const bytes = await source.read(offset, size);
  const view = viewOf(head);
  const cut = bytes.length < size;
  if (cut ? !allowCut : pageChecksum(bytes) !== view.getUint32(CHECKSUM_OFFSET, true)) return undefined;
  const endsPacket = !cut && lacing.some((segment) => segment < 255);
  const granule = Number(view.getBigInt64(6, true));
  return {
    offset,
    end: offset + bytes.length,
    serial: view.getUint32(14, true),
    sequence: view.getUint32(18, true),
    granule: endsPacket && granule !== -1 ? granule : undefined,
    continued: (head[5] & 1) !== 0,
    first: (head[5] & 2) !== 0,
    last: (head[5] & 4) !== 0 && !cut,
    lacing,
    body: bytes.subarray(bodyStart),
  };
}

/** The intact pages that start from `from` up to `to`, stepping over whatever lies between them. */
export async function* pagesIn(source: ByteSource, from: number, to: number): AsyncGenerator<OggPage, undefined> {
  for (let offset = from; offset < Math.min(to, source.size); ) {
    const page = await pageAt(source, offset);
    if (page) yield page;
    offset = page ? page.end : await nextCapture(source, offset + 1);
  }
}

/** The next place where a page may start. */
async function nextCapture(source: ByteSource, from: number): Promise<number> {
  const bytes = await source.read(from, SCAN_BYTES + CAPTURE_PATTERN.length);
  let at = 0;
  while (at < SCAN_BYTES && !hasText(bytes, at, CAPTURE_PATTERN)) at++;
  return from + at;
}

type PageTest = (page: OggPage) => boolean;

export async function firstPage(source: ByteSource, from: number, to: number, wanted: PageTest = () => true) {
  for await (const page of pagesIn(source, from, to)) if (wanted(page)) return page;
  return undefined;
}

export async function lastPage(source: ByteSource, from: number, to: number, wanted: PageTest = () => true) {
  let found: OggPage | undefined;
  for (let end = to; end > from && !found; end -= PIECE_BYTES) {
    for await (const page of pagesIn(source, Math.max(from, end - PIECE_BYTES), end)) if (wanted(page)) found = page;
  }
  return found;
}

interface PageSearch {
  /** The pages that can be placed. Others are stepped over. */
  wanted: PageTest;
  /** True up to some page, and false from there on. */
  isBefore: PageTest;
  /** Guesses how far the goal lies from one page to another, from 0 to 1. A page is missing at an end of the range. */
  guess?(before: OggPage | undefined, after: OggPage | undefined): number;
}

/** The last wanted page that is before the goal. */
export async function bisectPages(source: ByteSource, from: number, to: number, search: PageSearch) {
  let [low, high] = [from, to];
  let before: OggPage | undefined;
  let after: OggPage | undefined;
  // Guesses find the goal in a few reads where the bit rate is even. Halving then bounds the worst case.
  for (let probes = 0; high - low > PIECE_BYTES; probes++) {
    const guess = probes < 4 ? search.guess?.(before, after) : undefined;
    const fraction = guess !== undefined && guess >= 0 && guess <= 1 ? guess : 0.5;
    // Aiming early puts the pages on both sides of the goal in one read.
    const probe = Math.max(low, Math.floor(low + fraction * (high - low) - PIECE_BYTES / 2));
    const pageBefore = before;
    after = undefined;
    for await (const page of pagesIn(source, probe, high)) {
      if (!search.wanted(page)) continue;
      if (search.isBefore(page)) before = page;
      else after = page;
      if (after || page.end > probe + PIECE_BYTES / 2) break;
    }
    if (before === pageBefore) high = probe;
    else if (before) low = before.end;
  }
  for await (const page of pagesIn(source, low, high)) {
    if (!search.wanted(page)) continue;
    if (!search.isBefore(page)) break;
    before = page;
  }
  return before;
}

/** Only cover art comes near this. The rest of a longer packet is left off. */
const MAX_PACKET_BYTES = 16 * 2 ** 20;

interface PagePackets {
  page: OggPage;
  /** The packets that end on this page. One whose start was not seen is left out. */
  packets: Uint8Array[];
  /** Whether pages of this stream were lost to damage just before this one. */
  afterLoss: boolean;
}

/**
 * The packets of one logical stream, from the page at `from` to the end of the stream's link in the chain. If another
 * link starts before `to`, returns its offset.
 */
export async function* packetsIn(
  source: ByteSource,
  serial: number,
  from: number,
  to: number,
): AsyncGenerator<PagePackets, number | undefined> {
  let offset = from;
  let nextSequence: number | undefined;
  // The packet so far, or `undefined` within one whose start was missed.
  let parts: Uint8Array[] | undefined;
  let bytes = 0;

  /** Joins a page's segments to those before, and returns the packets that they complete. */
  function take({ continued, sequence, lacing, body }: OggPage): Uint8Array[] {
    if (!continued) [parts, bytes] = [[], 0];
    else if (sequence !== nextSequence || bytes === 0) parts = undefined;
    nextSequence = sequence + 1;
    const packets: Uint8Array[] = [];
    for (let i = 0, start = 0, end = 0; i < lacing.length; i++) {
      end += lacing[i];
      if (end > body.length) break;
      if (lacing[i] === 255 && i < lacing.length - 1) continue;
      bytes += end - start;
      if (bytes <= MAX_PACKET_BYTES) parts?.push(body.subarray(start, end));
      if (lacing[i] === 255) break;
      if (parts) packets.push(joinBytes(parts));
      [parts, bytes, start] = [[], 0, end];
    }
    return packets;
  }

  let skippedBytes = false;
  let pastFirstPages = false;
  for await (const page of pagesIn(source, from, to)) {
    if (page.first && pastFirstPages) return page.offset;
    pastFirstPages ||= !page.first;
    skippedBytes ||= page.offset > offset;
    offset = page.end;
    if (page.serial !== serial) continue;
    // Numbers also jump with nothing lost, where a recording joined a broadcast after the headers.
    const afterLoss = skippedBytes && page.sequence !== nextSequence;
    skippedBytes = false;
    yield { page, packets: take(page), afterLoss };
  }
  const cutPage = to >= source.size ? await pageAt(source, offset, true) : undefined;
  if (cutPage?.serial === serial) yield { page: cutPage, packets: take(cutPage), afterLoss: false };
  return undefined;
}
