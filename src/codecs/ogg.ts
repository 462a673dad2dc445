// Vorbis, Opus and FLAC in Ogg.

import { TuttiError } from "../protocol/errors.ts";
import { buffered, hasText } from "./byte-source.ts";
import type { ByteSource, Codec, CodecContext } from "./codec.ts";
import { checkFormat } from "./limits.ts";
import { linkAudio } from "./ogg-link-audio.ts";
import { type OggLink, readLink } from "./ogg-links.ts";
import { firstPage, lastPage } from "./ogg-pages.ts";
import { openPackets, type PacketDecoder } from "./packet-codec.ts";
import { type Piece, PieceDecoder, type PieceSource } from "./piece-decoder.ts";

const MAX_LINKS = 1024;

export const ogg: Codec = {
  name: "Ogg",
  detect: (head) => hasText(head, 0, "OggS"),

  async open(file, context) {
    const source = buffered(file);
    const links = await readChain(source, [], 0, context);
    const chain = new OggChain(source, links, context);
    await chain.decoderFor(links[0]);
    const frames = links.reduce((sum, link) => sum + framesOf(link), 0);
    return new PieceDecoder(chain, { delayFrames: 0, frames, exact: false, loop: links[0].loop }, context);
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
        throw new TuttiError("unsupported-format", "its sample rate or channel count differs");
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
class OggChain implements PieceSource {
  readonly sampleRate: number;
  readonly channels: number;
  readonly #source: ByteSource;
  readonly #context: CodecContext;
  #links: OggLink[];
  #open: { link: OggLink; decoder: PacketDecoder } | undefined;

  constructor(source: ByteSource, links: OggLink[], context: CodecContext) {
    this.sampleRate = links[0].format.sampleRate;
    this.channels = links[0].format.channels;
    this.#source = source;
    this.#links = links;
    this.#context = context;
  }

  async *piecesFrom(frame: number): AsyncGenerator<Piece, void> {
    let linkStart = 0;
    let index = 0;
    for (; index < this.#links.length - 1 && linkStart + framesOf(this.#links[index]) <= frame; index++) {
      linkStart += framesOf(this.#links[index]);
    }
    for (; index < this.#links.length; index++) {
      const link = this.#links[index];
      const from = Math.max(0, frame - linkStart);
      const pieces = linkAudio(this.#source, link, await this.decoderFor(link), from, this.#context);
      let frames = 0;
      let next = await pieces.next();
      for (; !next.done; next = await pieces.next()) {
        const { firstFrame, channels } = next.value;
        frames = Math.max(0, firstFrame + channels[0].length);
        yield { firstFrame: linkStart + firstFrame, channels };
      }
      if (next.value !== undefined) await this.#split(index, next.value, frames);
      linkStart += frames;
    }
  }

  async decoderFor(link: OggLink): Promise<PacketDecoder> {
    if (this.#open?.link !== link) {
      this.close();
      this.#open = { link, decoder: await openPackets(link.format, this.#context) };
    }
    return this.#open.decoder;
  }

  close(): void {
    this.#open?.decoder.close();
    this.#open = undefined;
  }

  /** Files joined end to end may share a serial number, and then pass for one link until playing meets the seam. */
  async #split(index: number, seam: number, frames: number): Promise<void> {
    const link = this.#links[index];
    const final = await lastPage(this.#source, link.audioOffset, seam, (page) => page.serial === link.serial);
    const shortened = {
      ...link,
      end: seam,
      endGranule: link.startGranule + frames,
      finalPageOffset: final?.offset ?? seam,
    };
    this.#links = await readChain(this.#source, [...this.#links.slice(0, index), shortened], seam, this.#context);
  }
}
