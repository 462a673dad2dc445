// FLAC in its native container (RFC 9639).

import { hasText, PIECE_BYTES, viewOf } from "../byte-source.ts";
import type { ByteSource, Codec } from "../codec.ts";
import { CUT_FILE, DAMAGED_PACKET, damaged } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { MAX_GAP_SECONDS, type Piece, PieceDecoder, silentPieces } from "../packets/piece-decoder.ts";
import { parseComments, type Tag, timingFromTags } from "../tags.ts";
import { type FlacBlock, FlacFrameDecoder } from "./frames.ts";
import { type FlacStreamInfo, flacSpeakers, parseStreamInfo, STREAM_INFO_BYTES } from "./headers.ts";

const [STREAM_INFO, VORBIS_COMMENT] = [0, 4];
const MAX_COMMENT_BYTES = 2 ** 20;

export const flac: Codec = {
  name: "FLAC",
  detect: (head) => hasText(head, 0, "fLaC"),
  async open(source, context) {
    const { info, tags, audioStart } = await readMetadata(source);
    const { sampleRate, channels, bitsPerSample: bits } = info;
    const { blockFrom, first } = await openFrames(source, info, audioStart);
    // A piece of a longer stream starts where it starts, but damaged first frames keep their place.
    const lostFrames = first.start > audioStart && first.firstFrame < info.frames;
    const start = { offset: audioStart, frame: lostFrames ? 0 : first.firstFrame };
    const statedEnd = { offset: source.size, frame: start.frame + info.frames };

    async function* piecesFrom(target: number): AsyncGenerator<Piece, void> {
      let { offset, frame } = await landmarkBefore(blockFrom, target, start, statedEnd);
      for (let block = await blockFrom(offset); block; block = await blockFrom(offset)) {
        offset = block.end;
        const gap = block.firstFrame - frame;
        if (gap !== 0) context.warn(gap > 0 ? DAMAGED_PACKET : "audio that is joined on or out of order is not played");
        if (gap < 0 || gap > MAX_GAP_SECONDS * sampleRate) continue;
        yield* silentPieces(channels, frame, gap);
        yield block;
        frame = block.endFrame;
      }
      if (frame < statedEnd.frame || (await source.read(offset, 1))[0] === 0xff) context.warn(CUT_FILE);
    }

    const frames = info.frames || (await measure(blockFrom, start, source.size));
    const extent = { delayFrames: start.frame, frames, exact: false, ...timingFromTags(tags, sampleRate) };
    return new PieceDecoder({ sampleRate, channels, bits, speakers: flacSpeakers(tags), piecesFrom }, extent, context);
  },
};

async function readMetadata(file: ByteSource): Promise<{ info: FlacStreamInfo; tags: Tag[]; audioStart: number }> {
  let info: FlacStreamInfo | undefined;
  let comments: Uint8Array | undefined;
  let offset = 4;
  for (let last = false; !last; ) {
    const header = await file.read(offset, 4);
    // 0xff is no block's first byte but every frame's.
    if (header.length < 4 || header[0] === 0xff) break;
    const type = header[0] & 0x7f;
    const size = viewOf(header).getUint32(0) & 0xffffff;
    if (type === STREAM_INFO) info ??= parseStreamInfo(await file.read(offset + 4, STREAM_INFO_BYTES));
    if (type === VORBIS_COMMENT) comments ??= await file.read(offset + 4, Math.min(size, MAX_COMMENT_BYTES));
    last = header[0] >= 0x80;
    offset += 4 + size;
  }
  if (!info) throw damaged("its FLAC stream information is missing");
  checkFormat(info.sampleRate, info.channels);
  return { info, tags: comments ? parseComments(comments) : [], audioStart: offset };
}

/** A byte offset, and the first frame of the audio that follows it. */
interface Landmark {
  offset: number;
  frame: number;
}

/** Frame numbers become positions through the stated block size, so it is checked against the first two frames. */
async function openFrames(file: ByteSource, info: FlacStreamInfo, offset: number) {
  const blockFrom = blockFinder(file, info);
  const first = await blockFrom(offset);
  if (!first) throw damaged("none of its FLAC frames could be decoded");
  const second = await blockFrom(first.end, first.end + 1);
  if (!second || second.firstFrame === first.endFrame) return { blockFrom, first };
  const blockFrames = first.endFrame - first.firstFrame;
  const corrected = blockFinder(file, { ...info, minBlockFrames: blockFrames, maxBlockFrames: blockFrames });
  return { blockFrom: corrected, first: (await corrected(offset)) ?? first };
}

/** The length, from the header of the last frame. */
async function measure(blockFrom: BlockFinder, start: Landmark, fileBytes: number): Promise<number> {
  let last: FoundBlock | undefined;
  for (let tail = PIECE_BYTES, offset = fileBytes; !last && offset > start.offset; tail *= 4) {
    offset = Math.max(start.offset, fileBytes - tail);
    for (let block = await blockFrom(offset); block; block = await blockFrom(block.end)) last = block;
  }
  return last ? last.endFrame - start.frame : 0;
}

/** Every frame states its position, so a search needs no seek table and cannot be misled by a stale one. */
async function landmarkBefore(
  blockFrom: BlockFinder,
  target: number,
  low: Landmark,
  high: Landmark,
): Promise<Landmark> {
  for (let step = 0; target > low.frame && high.offset - low.offset > PIECE_BYTES; step++) {
    // Guess from the mean bit rate, a little early, and halve every third time in case the rate is very uneven.
    const span = high.offset - low.offset;
    const guess = step % 3 < 2 && target < high.frame;
    const ahead = guess ? (span * (target - low.frame)) / (high.frame - low.frame) - PIECE_BYTES / 2 : span / 2;
    const offset = low.offset + Math.floor(Math.max(ahead, PIECE_BYTES / 2));
    const block = await blockFrom(offset, high.offset);
    if (block && block.firstFrame <= target) low = { offset: block.start, frame: block.firstFrame };
    else high = { offset, frame: block?.firstFrame ?? high.frame };
  }
  return low;
}

/** A block with offsets in the file. */
interface FoundBlock extends FlacBlock {
  start: number;
  endFrame: number;
}

/** Twice the largest frame that is stored uncompressed: 65,535 samples of 32 bits in 8 channels. */
const MAX_FRAME_BYTES = 2 ** 22;
/** For a frame's headers and checksum. */
const SPARE_BYTES = 256;

/** The first intact frame that starts at `from` or later, and before `limit`. Its audio lasts until the next call. */
type BlockFinder = (from: number, limit?: number) => Promise<FoundBlock | undefined>;

/** Nothing states a frame's size, so each is found by decoding it. */
function blockFinder(file: ByteSource, info: FlacStreamInfo): BlockFinder {
  const decoder = new FlacFrameDecoder(info);
  // Enough for a frame that is stored uncompressed, unless the stream information is wrong.
  const usualBytes = SPARE_BYTES + info.maxBlockFrames * info.channels * Math.ceil(info.bitsPerSample / 8);
  return async (from, limit = file.size) => {
    for (let start = from, wanted = usualBytes; start < Math.min(limit, file.size); ) {
      const bytes = await file.read(start, wanted);
      const block = decoder.decode(bytes);
      if (typeof block === "object") {
        return { ...block, start, end: start + block.end, endFrame: block.firstFrame + block.channels[0].length };
      }
      const mayGoOn = block === "cut" && bytes.length === wanted && wanted < MAX_FRAME_BYTES;
      wanted = mayGoOn ? 2 * wanted : usualBytes;
      if (!mayGoOn) start += nextSyncCode(bytes);
    }
    return undefined;
  };
}

/** Where another frame may start. The last byte always may, since its sync code could go on beyond it. */
function nextSyncCode(bytes: Uint8Array): number {
  let at = 1;
  while (at < bytes.length - 1 && !(bytes[at] === 0xff && (bytes[at + 1] & 0xfe) === 0xf8)) at++;
  return at;
}
