import { joinBytes } from "./byte-source.ts";
import type { ByteSource } from "./codec.ts";
import { type OggPage, pageAt, pagesIn } from "./ogg-pages.ts";

/** Only cover art comes near this. The rest of a longer packet is left off. */
const MAX_PACKET_BYTES = 16 * 2 ** 20;

export interface PagePackets {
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
  const joiner = new PacketJoiner();
  let offset = from;
  let skippedBytes = false;
  let pastFirstPages = false;
  for await (const page of pagesIn(source, from, to)) {
    if (page.first && pastFirstPages) return page.offset;
    pastFirstPages ||= !page.first;
    skippedBytes ||= page.offset > offset;
    offset = page.end;
    if (page.serial !== serial) continue;
    // Numbers also jump with nothing lost, where a recording joined a broadcast after the headers.
    const afterLoss = skippedBytes && !joiner.follows(page);
    skippedBytes = false;
    yield { page, packets: joiner.take(page), afterLoss };
  }
  const cutPage = to >= source.size ? await pageAt(source, offset, true) : undefined;
  if (cutPage?.serial === serial) yield { page: cutPage, packets: joiner.take(cutPage), afterLoss: false };
  return undefined;
}

/** Joins the segments of successive pages into packets. */
class PacketJoiner {
  #nextSequence: number | undefined;
  /** The packet so far, or `undefined` within one whose start was missed. */
  #parts: Uint8Array[] | undefined;
  #bytes = 0;

  follows(page: OggPage): boolean {
    return page.sequence === this.#nextSequence;
  }

  take(page: OggPage): Uint8Array[] {
    if (!page.continued) this.#begin();
    else if (!this.follows(page) || this.#bytes === 0) this.#parts = undefined;
    this.#nextSequence = page.sequence + 1;

    const packets: Uint8Array[] = [];
    let start = 0;
    let end = 0;
    for (const segment of page.lacing) {
      end += segment;
      if (end > page.body.length) break;
      if (segment === 255) continue;
      this.#add(page.body.subarray(start, end));
      if (this.#parts) packets.push(joinBytes(this.#parts));
      this.#begin();
      start = end;
    }
    if (end > start) this.#add(page.body.subarray(start, end));
    return packets;
  }

  #begin(): void {
    this.#parts = [];
    this.#bytes = 0;
  }

  #add(part: Uint8Array): void {
    this.#bytes += part.length;
    if (this.#bytes <= MAX_PACKET_BYTES) this.#parts?.push(part);
  }
}
