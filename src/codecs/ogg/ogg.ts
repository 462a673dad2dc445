// Vorbis, Opus and FLAC in Ogg.

import { TuttiError } from "../../protocol/errors.ts";
import { hasText } from "../byte-source.ts";
import type { ByteSource, Codec, CodecContext, PacketDecoder, PacketFormat } from "../codec.ts";
import { CUT_FILE, DAMAGED_PACKET, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { MAX_GAP_SECONDS, type Piece, PieceDecoder, type PieceSource, silentPieces } from "../packets/piece-decoder.ts";
import { openPackets } from "../packets/track.ts";
import { type OggLink, readLink } from "./links.ts";
import { bisectPages, firstPage, lastPage, type OggPage, packetsIn } from "./pages.ts";

const MAX_LINKS = 1024;

export const ogg: Codec = {
  name: "Ogg",
  detect: (head) => hasText(head, 0, "OggS"),
  async open(source, context) {
    const links = await readChain(source, [], 0, context);
    const chain = await openChain(source, links, context);
    const frames = links.reduce((sum, link) => sum + framesOf(link), 0);
    return new PieceDecoder(chain, { delayFrames: 0, frames, exact: false, ...links[0].timing }, context);
  },
};

function framesOf(link: OggLink): number {
  return link.endGranule - link.startGranule;
}

/** Adds the links from `start` on to those known, for as long as they can be played as one sound. */
async function readChain(source: ByteSource, known: OggLink[], start: number, context: CodecContext) {
  const links = [...known];
  const tail = await lastPage(source, start, source.size);
  for (let offset: number | undefined = start; offset !== undefined; ) {
    try {
      const link = await readLink(source, offset, tail);
      const { sampleRate, channels } = (links[0] ?? link).format;
      checkFormat(sampleRate, channels);
      if (link.format.sampleRate !== sampleRate || link.format.channels !== channels) {
        throw unsupported("its sample rate or channel count differs");
      }
      if (links.length === MAX_LINKS) throw new TuttiError("limit-exceeded", `the limit is ${MAX_LINKS} streams`);
      links.push(link);
      offset = (await firstPage(source, Math.max(link.end, offset + 1), source.size, (page) => page.first))?.offset;
    } catch (thrown) {
      const unplayable = thrown instanceof TuttiError && /^(damaged|unsupported|limit)/.test(thrown.code);
      if (links.length === 0 || !unplayable) throw thrown;
      context.warn(`the sound ends before stream ${links.length + 1} of the Ogg chain, as ${thrown.message}`);
      break;
    }
  }
  return links;
}

/** Plays the links end to end, holding a decoder for only one at a time. */
async function openChain(source: ByteSource, known: OggLink[], context: CodecContext): Promise<PieceSource> {
  let links = known;
  let open: { link: OggLink; decoder: PacketDecoder } | undefined;

  function close(): void {
    open?.decoder.close();
    open = undefined;
  }

  async function decoderFor(link: OggLink): Promise<PacketDecoder> {
    if (open?.link !== link) {
      close();
      open = { link, decoder: await openPackets(link.format, context) };
    }
    return open.decoder;
  }

  /** Files joined end to end may share a serial number, and then pass for one link until playing meets the seam. */
  async function split(index: number, seam: number, frames: number): Promise<void> {
    const link = links[index];
    const final = await lastPage(source, link.audioOffset, seam, (page) => page.serial === link.serial);
    const ending = { end: seam, endGranule: link.startGranule + frames, finalPageOffset: final?.offset ?? seam };
    links = await readChain(source, [...links.slice(0, index), { ...link, ...ending }], seam, context);
  }

  async function* piecesFrom(frame: number): AsyncGenerator<Piece, void> {
    let linkStart = 0;
    let index = 0;
    for (; index < links.length - 1 && linkStart + framesOf(links[index]) <= frame; index++) {
      linkStart += framesOf(links[index]);
    }
    for (; index < links.length; index++) {
      const link = links[index];
      const from = Math.max(0, frame - linkStart);
      const pieces = linkAudio(source, link, await decoderFor(link), from, context);
      let frames = 0;
      let next = await pieces.next();
      for (; !next.done; next = await pieces.next()) {
        const { firstFrame, channels } = next.value;
        frames = Math.max(0, firstFrame + channels[0].length);
        yield { firstFrame: linkStart + firstFrame, channels };
      }
      if (next.value !== undefined) await split(index, next.value, frames);
      linkStart += frames;
    }
  }

  const { format, speakers } = links[0];
  await decoderFor(links[0]);
  return { sampleRate: format.sampleRate, channels: format.channels, bits: format.bits, speakers, piecesFrom, close };
}

/** Where no pre-roll makes a seek exact, one that goes no further than this is decoded from the start. */
const MAX_REPLAY_SECONDS = 30;
/** Where granules are inexact, a seek that goes no further than this counts the packets from the start instead. */
const MAX_COUNTED_BYTES = 2 ** 20;

/**
 * The link's audio from `frame` or earlier, counted from the link's start. Returns the offset of the next link if it
 * met one before the expected end.
 */
async function* linkAudio(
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
