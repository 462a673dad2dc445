// The chunk structure that WAV and AIFF share, read so as to survive the ways in which real writers get it wrong.

import { hasText, PIECE_BYTES, textAt, viewOf } from "../byte-source.ts";
import type { ByteSource } from "../codec.ts";

interface Chunk {
  /** Of the body. */
  offset: number;
  /** Never past the end of the file. */
  size: number;
  /** Whether the file ends before the stated size does. */
  cut: boolean;
}

interface ChunkRules {
  littleEndian: boolean;
  /** The chunks without which there is no sound. */
  formatId: string;
  audioId: string;
  optionalIds: readonly string[];
  /** A size that replaces the audio chunk's own, which has only 32 bits. */
  audioBytes?: number | undefined;
}

const FIRST_CHUNK = 12;
const HEADER_BYTES = 8;
const MAX_CHUNKS = 4096;
/** Programs that write to a pipe can't go back to the size, and leave 0 or one of many values from here up. */
const SMALLEST_PLACEHOLDER = 0x7e000000;
const TRAILER_SEARCH_BYTES = 4096;
const TRAILER_IDS = ["LIST", "id3 ", "ID3 ", "smpl", "cue ", "MARK", "INST"];
const ID3V1_BYTES = 128;

const isChunkId = (id: string) => /^[ -~]{4}$/.test(id);

/** The first chunk of each kind that the rules name. The size of the outer chunk is wrong too often to be of use. */
export async function findChunks(source: ByteSource, rules: ChunkRules): Promise<Map<string, Chunk>> {
  const required = [rules.formatId, rules.audioId];
  const wanted = [...required, ...rules.optionalIds];
  const chunks = new Map<string, Chunk>();
  let searchFrom = FIRST_CHUNK;
  let position: number | undefined = FIRST_CHUNK;
  for (let count = 0; position !== undefined && count < MAX_CHUNKS; count++) {
    const header = await readHeader(source, position, rules);
    if (!header) {
      const missing = required.filter((id) => !chunks.has(id));
      position = await searchFor(source, missing, searchFrom);
      searchFrom = (position ?? 0) + 1;
      continue;
    }
    const offset: number = position + HEADER_BYTES;
    const stated = header.id === rules.audioId ? await audioSize(source, offset, header.size, rules) : header.size;
    const size = Math.min(stated, source.size - offset);
    if (wanted.includes(header.id) && !chunks.has(header.id))
      chunks.set(header.id, { offset, size, cut: size < stated });
    searchFrom = offset;
    position = offset + size;
    if (size % 2 === 1 && (await isPadByte(source, position, wanted))) position++;
  }
  return chunks;
}

/** The start of a chunk's body: as much as any parser here needs, however large it claims to be. */
export function readChunk(source: ByteSource, chunk: Chunk): Promise<Uint8Array> {
  return source.read(chunk.offset, Math.min(chunk.size, PIECE_BYTES));
}

async function readHeader(source: ByteSource, position: number, { littleEndian }: ChunkRules) {
  const bytes = await source.read(position, HEADER_BYTES);
  const id = textAt(bytes, 0, 4);
  if (bytes.length < HEADER_BYTES || !isChunkId(id)) return undefined;
  return { id, size: viewOf(bytes).getUint32(4, littleEndian) };
}

/** A pad byte should follow every chunk of odd size, and be 0. Some writers leave it out, and some leave junk in it. */
async function isPadByte(source: ByteSource, position: number, wanted: readonly string[]): Promise<boolean> {
  const bytes = await source.read(position, 5);
  return !isChunkId(textAt(bytes, 0, 4)) || wanted.includes(textAt(bytes, 1, 4));
}

/** Finds the way again after a chunk whose size was wrong. */
async function searchFor(source: ByteSource, ids: readonly string[], from: number): Promise<number | undefined> {
  if (ids.length === 0) return undefined;
  const bytes = await source.read(from, PIECE_BYTES);
  const found = bytes.findIndex((_, at) => ids.some((id) => hasText(bytes, at, id)));
  return found < 0 ? undefined : from + found;
}

async function audioSize(source: ByteSource, offset: number, stated: number, rules: ChunkRules): Promise<number> {
  if (rules.audioBytes) return rules.audioBytes;
  const rest = source.size - offset;
  const unknown = stated === 0 || stated === 0xffffffff || (stated >= SMALLEST_PLACEHOLDER && stated > rest);
  if (!unknown) return stated;
  const next = await readHeader(source, offset, rules);
  if (stated === 0 && next && next.size <= rest - HEADER_BYTES) return 0;
  const tailBytes = Math.min(rest, TRAILER_SEARCH_BYTES);
  return rest - trailerBytes(await source.read(source.size - tailBytes, tailBytes), rules);
}

/** How many of a file's last bytes are metadata, which after audio of unknown size would be played as noise. */
function trailerBytes(tail: Uint8Array, { littleEndian }: ChunkRules): number {
  const view = viewOf(tail);
  let start = hasText(tail, tail.length - ID3V1_BYTES, "TAG") ? tail.length - ID3V1_BYTES : tail.length;
  for (let at = start - HEADER_BYTES; at >= 0; at--) {
    const gap = start - (at + HEADER_BYTES + view.getUint32(at + 4, littleEndian));
    if ((gap === 0 || gap === 1) && TRAILER_IDS.includes(textAt(tail, at, 4))) start = at;
  }
  return tail.length - start;
}
