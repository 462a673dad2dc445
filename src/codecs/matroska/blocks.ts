// The packets of one track, from the clusters of a Matroska file (RFC 9559, section 10).

import { hasText, PIECE_BYTES } from "../byte-source.ts";
import type { ByteSource, CodecContext } from "../codec.ts";
import { CUT_FILE, SKIPPED_BYTES } from "../errors.ts";
import type { PacketScan } from "../packets/packet-index.ts";
import type { TrackFormat } from "../packets/track.ts";
import { EbmlElement, ELEMENT_HEADER_BYTES, type ElementHeader, ID, parseElementHeader, readVarint } from "./ebml.ts";

/** Anything else among the blocks means that the reader has lost its place. */
const EXPECTED = new Set<number>([
  ...[ID.simpleBlock, ID.blockGroup, ID.timestamp, ID.position, ID.previousSize, ID.silentTracks, ID.void, ID.crc32],
  ...[ID.seekHead, ID.info, ID.tracks, ID.tags, ID.cues, ID.chapters, ID.attachments],
]);
const CLUSTER_ID = "\x1f\x43\xb6\x75";
const MAX_BLOCK_BYTES = 2 ** 22;
const [NO_LACING, XIPH_LACING, FIXED_LACING] = [0, 1, 2];

export async function readElementHeader(file: ByteSource, offset: number): Promise<ElementHeader | undefined> {
  return parseElementHeader(await file.read(offset, ELEMENT_HEADER_BYTES), offset);
}

/** Steps into clusters without regard to their sizes, so that those of unknown size need nothing special. */
export function scanBlocks(
  file: ByteSource,
  track: { number: number; format: TrackFormat; firstCluster: number },
  context: CodecContext,
): PacketScan {
  const { format } = track;
  return async function* (offset = track.firstCluster) {
    let previous: Uint8Array | undefined;
    while (offset < file.size) {
      const element = await readElementHeader(file, offset);
      if (element?.id === ID.ebml) return context.warn("only the first of the Matroska files joined in it will play");
      if (element?.id === ID.cluster) {
        offset = element.start;
        continue;
      }
      if (!element || !EXPECTED.has(element.id) || element.end > file.size) {
        offset = await findCluster(file, offset + 1);
        context.warn(offset < file.size ? SKIPPED_BYTES : CUT_FILE);
        continue;
      }

      let restartAt: number | undefined = offset;
      offset = element.end;
      const block = await readBlock(file, element, track.number);
      if (!block) continue;
      const packets = unlace(block.bytes);
      if (!packets) context.warn(SKIPPED_BYTES);
      const discard = Math.round((block.discardNanoseconds * format.sampleRate) / 1e9);
      for (const packet of packets ?? []) {
        if (!format.isAudio(packet)) continue;
        // Padding belongs to the end of the block, or to its start if negative.
        const dropped = packet === packets?.at(discard < 0 ? 0 : -1) ? Math.abs(discard) : 0;
        const frames = Math.max(0, format.framesIn(packet, previous) - dropped);
        const start = block.start + packet.byteOffset - block.bytes.byteOffset;
        yield { offset: start, size: packet.length, frames, paddingFrames: discard > 0 ? dropped : 0, restartAt };
        previous = packet;
        restartAt = undefined;
      }
    }
  };
}

/** The offset of the next cluster, or the size of the file. */
export async function findCluster(file: ByteSource, from: number): Promise<number> {
  for (let offset = from; offset < file.size; offset += PIECE_BYTES / 4) {
    const bytes = await file.read(offset, PIECE_BYTES / 4 + CLUSTER_ID.length);
    const at = bytes.findIndex((_, i) => hasText(bytes, i, CLUSTER_ID));
    if (at >= 0) return offset + at;
  }
  return file.size;
}

interface Block {
  /** From the flags on, and their offset in the file. */
  bytes: Uint8Array;
  start: number;
  discardNanoseconds: number;
}

/** The block in an element, unless it has none or it is another track's. A video frame is not read. */
async function readBlock(file: ByteSource, element: ElementHeader, trackNumber: number): Promise<Block | undefined> {
  if (element.id !== ID.simpleBlock && element.id !== ID.blockGroup) return undefined;
  let block: ElementHeader | undefined = element;
  if (element.id === ID.blockGroup) {
    block = await readElementHeader(file, element.start);
    while (block && block.id !== ID.block && block.end < element.end) block = await readElementHeader(file, block.end);
    if (block?.id !== ID.block || block.end > element.end) return undefined;
  }
  const track = readVarint(await file.read(block.start, 8), 0);
  if (track?.value !== trackNumber || element.end - element.start > MAX_BLOCK_BYTES) return undefined;

  const body = await file.read(element.start, element.end - element.start);
  const start = block.start + track.length + 2; // After the timestamp
  const padding = block === element ? undefined : new EbmlElement(body).first(ID.discardPadding);
  const bytes = body.subarray(start - element.start, block.end - element.start);
  return { bytes, start, discardNanoseconds: padding?.signed ?? 0 };
}

function unlace(block: Uint8Array): Uint8Array[] | undefined {
  const lacing = (block[0] >> 1) & 3;
  const laced = block.subarray(1);
  if (lacing === NO_LACING) return [laced];
  if (lacing === XIPH_LACING) return unlaceXiph(laced);
  if (lacing !== FIXED_LACING) return unlaceEbml(laced);
  const size = (laced.length - 1) / (laced[0] + 1);
  return Number.isInteger(size) ? split(laced.subarray(1), new Array(laced[0]).fill(size)) : undefined;
}

/** A count less one, then each size but the last as a run of bytes to add up. Vorbis headers are stored so too. */
export function unlaceXiph(laced: Uint8Array): Uint8Array[] | undefined {
  let at = 1;
  const sizes = Array.from({ length: laced[0] }, () => {
    let size = 0;
    do size += laced[at];
    while (laced[at++] === 255);
    return size;
  });
  return split(laced.subarray(at), sizes);
}

/** A count less one, the first size, then each size but the last as its difference from the one before. */
function unlaceEbml(laced: Uint8Array): Uint8Array[] | undefined {
  const sizes: number[] = [];
  let at = 1;
  while (sizes.length < laced[0]) {
    const number = readVarint(laced, at);
    if (!number) return undefined;
    const bias = 2 ** (7 * number.length - 1) - 1;
    sizes.push(sizes.length === 0 ? number.value : sizes[sizes.length - 1] + number.value - bias);
    at += number.length;
  }
  return split(laced.subarray(at), sizes);
}

/** Parts of these sizes and one with the rest, or `undefined` if they do not fit. */
function split(bytes: Uint8Array, sizes: number[]): Uint8Array[] | undefined {
  const parts: Uint8Array[] = [];
  let at = 0;
  for (const size of sizes) {
    if (!(size >= 0 && at + size <= bytes.length)) return undefined;
    parts.push(bytes.subarray(at, at + size));
    at += size;
  }
  return [...parts, bytes.subarray(at)];
}
