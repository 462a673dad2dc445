// The chunk structure that WAV and AIFF share, read so as to survive the ways in which real writers get it wrong.

import { Fields, hasText, PIECE_BYTES, textAt, viewOf } from "../byte-source.ts";
import type { ByteSource, CodecContext } from "../codec.ts";
import { CUT_FILE } from "../errors.ts";
import { MAX_TAG_BYTES, readId3, type Tag } from "../tags.ts";

interface Chunk {
  /** Of the body. */
  offset: number;
  /** Never past the end of the file. */
  size: number;
}

interface ChunkRules {
  littleEndian: boolean;
  /** The chunks without which there is no sound. */
  formatId: string;
  audioId: string;
  /** A list goes by its type, such as "adtl". */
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
/** These begin another file that was joined on, and no chunk of this one. */
const FILE_IDS = ["RIFF", "RIFX", "FORM"];
const ID3V1_BYTES = 128;
const ID3_IDS = ["id3 ", "ID3 "];
/** The list of texts in WAV, and the annotation in AIFF. */
const COMMENT_IDS = ["INFO", "ANNO"];

const isChunkId = (id: string) => /^[ -~]{4}$/.test(id);

/** Finds the first chunk of each kind that the rules name. The outer chunk's size is wrong too often to be of use. */
export async function findChunks(source: ByteSource, rules: ChunkRules, context: CodecContext) {
  const required = [rules.formatId, rules.audioId];
  const wanted = [...required, ...rules.optionalIds, ...ID3_IDS, ...COMMENT_IDS];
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
    const id = header.id === "LIST" ? textAt(await source.read(offset, 4), 0, 4) : header.id;
    const isAudio = id === rules.audioId && !chunks.has(id);
    const stated: number = isAudio ? await audioSize(source, offset, header.size, rules, context) : header.size;
    const size = Math.min(stated, source.size - offset);
    if (isAudio && size < stated) context.warn(CUT_FILE);
    if (wanted.includes(id) && !chunks.has(id)) chunks.set(id, { offset, size });
    searchFrom = offset;
    position = offset + size;
    if (size % 2 === 1 && (await isPadByte(source, position, wanted))) position++;
  }

  /** The start of a chunk's body: as much as any parser needs, however large it claims to be. Empty for no chunk. */
  async function bodyOf(id: string): Promise<Fields> {
    const { offset = 0, size = 0 } = chunks.get(id) ?? {};
    return new Fields(await source.read(offset, Math.min(size, PIECE_BYTES)), rules.littleEndian);
  }

  async function readTags(): Promise<Tag[]> {
    const id3 = chunks.get(ID3_IDS[0]) ?? chunks.get(ID3_IDS[1]);
    const tags = id3 ? await readId3(source, id3.offset) : [];
    for (const id of COMMENT_IDS) tags.push(["comment", (await bodyOf(id)).text(0, MAX_TAG_BYTES)]);
    return tags;
  }

  return { chunks, bodyOf, readTags };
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

async function audioSize(
  source: ByteSource,
  offset: number,
  stated: number,
  rules: ChunkRules,
  context: CodecContext,
): Promise<number> {
  const rest = source.size - offset;
  // Writers that know nothing of RF64 let the size wrap round at 4 GiB.
  const size = rules.audioBytes || stated + 2 ** 32 * Math.max(0, Math.floor((rest - stated) / 2 ** 32));
  const startsChunk = async (at: number): Promise<boolean> => {
    const next = await readHeader(source, offset + at, rules);
    return next !== undefined && !FILE_IDS.includes(next.id) && next.size <= rest - at - HEADER_BYTES;
  };
  const left = rest - size;
  const endsThere =
    (size > 0 && left >= 0 && left <= TRAILER_SEARCH_BYTES) ||
    (await startsChunk(size)) ||
    (size % 2 === 1 && (await startsChunk(size + 1))) ||
    hasText(await source.read(offset + size + (size % 2), 3), 0, "ID3");
  const mayBeUnknown = !rules.audioBytes && (size === 0 || size >= SMALLEST_PLACEHOLDER);
  if (endsThere || !mayBeUnknown) {
    // These may be audio that a recorder wrote after its last header, but played as audio, junk would be loud noise.
    if (!endsThere && left > 0) context.warn(`${left} bytes follow the end that its header states, and are not played`);
    return size;
  }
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
