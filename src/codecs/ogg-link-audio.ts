// Decoding one link of an Ogg file, from any frame.

import type { ByteSource, CodecContext } from "./codec.ts";
import type { OggLink } from "./ogg-links.ts";
import { packetsIn } from "./ogg-packets.ts";
import { bisectPages, type OggPage } from "./ogg-pages.ts";
import { DAMAGED_PACKET, type PacketDecoder, type PacketFormat, silence } from "./packet-codec.ts";
import { CUT_FILE, type Piece } from "./piece-decoder.ts";

/** Lost pages are replaced with silence, to keep what follows in its place, unless the gap is too long to believe. */
const MAX_GAP_SECONDS = 30;
const GAP_PIECE_FRAMES = 8192;
/** Where no pre-roll makes a seek exact, one that goes no further than this is decoded from the start. */
const MAX_REPLAY_SECONDS = 30;
/** Where granules are inexact, a seek that goes no further than this counts the packets from the start instead. */
const MAX_COUNTED_BYTES = 2 ** 20;

/**
 * The link's audio from `frame` or earlier, counted from the link's start. Returns the offset of the next link if it
 * met one before the expected end.
 */
export async function* linkAudio(
  source: ByteSource,
  link: OggLink,
  decoder: PacketDecoder,
  frame: number,
  context: CodecContext,
): AsyncGenerator<Piece, number | undefined> {
  const { format } = link;
  const replay = frame < format.preRollFrames || (!link.settles && frame <= MAX_REPLAY_SECONDS * format.sampleRate);
  const decodeFrom = replay ? Number.NEGATIVE_INFINITY : frame - format.preRollFrames;
  const { offset, anchor } = await findStart(source, link, link.startGranule + decodeFrom);
  await decoder.reset();

  // The frames given so far decide the position. Granules only place a seek, a gap and the end, as in Xiph's decoders.
  let granule = anchor?.granule ?? link.origin;
  let position = snapToPackets(link, granule) - link.startGranule;
  let previous: Uint8Array | undefined;
  let [started, lost, ended] = [false, false, false];
  const pages = packetsIn(source, link.serial, offset, link.end);
  for (let next = await pages.next(); ; next = await pages.next()) {
    if (next.done) {
      if (!ended) context.warn(CUT_FILE);
      return next.value;
    }
    const { page, afterLoss } = next.value;
    const packets = next.value.packets.filter(format.isAudio);
    if (ended) continue;
    ended = page.last;
    if (anchor && page.offset <= anchor.offset) {
      previous = packets.at(-1) ?? previous;
      continue;
    }

    if (afterLoss) context.warn(DAMAGED_PACKET);
    lost ||= afterLoss;
    if (lost && page.granule !== undefined) {
      const gap = page.granule - framesInAll(format, packets) - granule;
      const filled = gap > 0 && gap <= MAX_GAP_SECONDS * format.sampleRate ? gap : 0;
      yield* silentPieces(format.channels, position, filled);
      position += filled;
      granule += gap;
      [previous, started, lost] = [undefined, false, false];
      await decoder.reset();
    }

    const isFinal = page.last || page.offset === link.finalPageOffset;
    const endGranule = (isFinal ? page.granule : undefined) ?? Number.POSITIVE_INFINITY;
    for (const packet of packets) {
      const frames = Math.max(0, Math.min(format.framesIn(packet, previous), endGranule - granule));
      if (started || position + frames > decodeFrom) {
        if (!started && format.overlaps && previous) await decoder.decode(previous);
        started = true;
        const channels = await decoder.decode(packet);
        yield { firstFrame: position, channels: channels.map((samples) => samples.subarray(0, frames)) };
      }
      position += frames;
      granule += frames;
      previous = packet;
    }
    granule = page.granule ?? granule;
  }
}

/** Where to start reading, and the page after which audio starts, at its granule. With none, it starts at the origin. */
async function findStart(source: ByteSource, link: OggLink, granule: number) {
  const anchor = await pageBefore(source, link, granule);
  const anchorGranule = anchor?.granule ?? link.origin;
  const inexact = snapToPackets(link, anchorGranule) !== anchorGranule;
  if (!anchor || (inexact && anchor.offset - link.audioOffset <= MAX_COUNTED_BYTES))
    return { offset: link.audioOffset };
  const endsOnlyOlderPacket = anchor.continued && anchor.lacing.filter((segment) => segment < 255).length === 1;
  if (!link.format.overlaps || !endsOnlyOlderPacket) return { offset: anchor.offset, anchor };
  // The anchor's last packet has to prime the decoder, and it began on an earlier page.
  const earlier = await pageBefore(source, link, anchorGranule - 1);
  return { offset: earlier?.offset ?? link.audioOffset, anchor };
}

/** The last page that ends at or before a granule. The final page can't serve, since its granule may be trimmed. */
async function pageBefore(source: ByteSource, link: OggLink, granule: number): Promise<OggPage | undefined> {
  if (granule <= link.startGranule) return undefined;
  return bisectPages(source, link.audioOffset, link.finalPageOffset, {
    wanted: (page) => page.serial === link.serial && page.granule !== undefined && page.offset > link.audioOffset,
    isBefore: (page) => (page.granule ?? 0) <= granule,
    guess(before, after) {
      const low = before?.granule ?? link.origin;
      return (granule - low) / ((after?.granule ?? link.endGranule) - low);
    },
  });
}

/** The nearest place where a packet can end. Granules miss it if they were once WebM's milliseconds. */
function snapToPackets({ origin, format: { frameGrid = 1 } }: OggLink, granule: number): number {
  return origin + (Math.round(granule / frameGrid) - Math.round(origin / frameGrid)) * frameGrid;
}

function framesInAll(format: PacketFormat, packets: Uint8Array[]): number {
  return packets.reduce((frames, packet, i) => frames + format.framesIn(packet, packets[i - 1]), 0);
}

function* silentPieces(channels: number, firstFrame: number, frames: number): Generator<Piece> {
  for (let done = 0; done < frames; done += GAP_PIECE_FRAMES) {
    yield { firstFrame: firstFrame + done, channels: silence(channels, Math.min(GAP_PIECE_FRAMES, frames - done)) };
  }
}
