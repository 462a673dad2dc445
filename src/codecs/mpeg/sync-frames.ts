// MP3 and ADTS have no container: a file is frames end to end, each found by the sync word in its header.

import { PIECE_BYTES } from "../byte-source.ts";
import type { ByteSource, CodecContext } from "../codec.ts";
import { CUT_FILE, SKIPPED_BYTES } from "../errors.ts";
import type { PacketScan } from "../packets/packet-index.ts";

export interface SyncHeader {
  /** Of the whole frame, in bytes. */
  size: number;
  frames: number;
  /** The bits that are the same in every header of one stream. */
  signature: number;
}

type HeaderParser<Header extends SyncHeader> = (bytes: Uint8Array, offset: number) => Header | undefined;

const HEADER_BYTES = 8;
/** Random bytes hold a plausible header every few kilobytes, but three that chain only once in many terabytes. */
const CHAIN_LENGTH = 3;
/** Room for a chain of the longest frames, which are ADTS's. */
const CHAIN_BYTES = CHAIN_LENGTH * 8192;

/**
 * The first header that leads on to others like it. A shorter chain will do where it runs off the end of `bytes`: two
 * headers anywhere, or one whose frame ends exactly there.
 */
export function findChain<Header extends SyncHeader>(
  bytes: Uint8Array,
  parse: HeaderParser<Header>,
): (Header & { offset: number }) | undefined {
  for (let offset = bytes.indexOf(0xff); offset >= 0; offset = bytes.indexOf(0xff, offset + 1)) {
    const first = parse(bytes, offset);
    if (!first) continue;
    let length = 1;
    let end = offset + first.size;
    for (; length < CHAIN_LENGTH; length++) {
      const next = parse(bytes, end);
      if (next?.signature !== first.signature) break;
      end += next.size;
    }
    const runsOff = length > 1 ? end + HEADER_BYTES > bytes.length : offset === 0 && end === bytes.length;
    if (length === CHAIN_LENGTH || runsOff) return { ...first, offset };
  }
  return undefined;
}

/** The frames of one stream, with junk between them stepped over. */
export function scanSyncFrames(
  file: ByteSource,
  stream: { start: number; end: number; signature: number; parse: HeaderParser<SyncHeader> },
  context: CodecContext,
): PacketScan {
  const read = (offset: number, length: number) => file.read(offset, Math.min(length, stream.end - offset));
  const parse: HeaderParser<SyncHeader> = (bytes, offset) => {
    const header = stream.parse(bytes, offset);
    return header?.signature === stream.signature ? header : undefined;
  };

  async function resync(from: number): Promise<number> {
    for (let offset = from; offset < stream.end; offset += PIECE_BYTES - CHAIN_BYTES) {
      const bytes = await read(offset, PIECE_BYTES);
      const found = findChain(bytes, parse);
      if (!found && findChain(bytes, stream.parse))
        context.warn("audio in another format is joined to it, and is not played");
      if (!found) continue;
      context.warn(SKIPPED_BYTES);
      return offset + found.offset;
    }
    return stream.end;
  }

  return async function* (offset = stream.start) {
    while (offset < stream.end) {
      const header = parse(await read(offset, HEADER_BYTES), 0);
      if (!header) {
        offset = await resync(offset + 1);
      } else if (offset + header.size > stream.end) {
        return context.warn(CUT_FILE);
      } else {
        yield { offset, size: header.size, frames: header.frames, restartAt: offset };
        offset += header.size;
      }
    }
  };
}
