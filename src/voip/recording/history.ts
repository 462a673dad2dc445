// The speech that a chat has lately heard, for an abuse report. The voip thread keeps it as it came, still coded.
import { VOIP_RATE } from "../codec/library.ts";
import { ByteReader, ByteWriter } from "../wire/bytes.ts";
import { frameBytesAtMost, readTalkerFrame, type SpeechFrame, writeTalkerFrame } from "../wire/frames.ts";
import { fileNameOf, OggOpusWriter, PRE_SKIP } from "./ogg-opus.ts";
import { Timeline } from "./timeline.ts";

/** About a second of speech at the default bitrate. */
const PAGE_BYTES = 4096;
/** For each second of history, among all talkers. */
const PAGES_PER_SECOND = 32;
/** An arrival and a talker's number, as varints. */
const MOST_STAMP_BYTES = 14;

/** A history on its way to the game thread. Times are in samples at 48 kHz, by the voip thread's clock. */
export interface HistorySnapshot {
  start: number;
  end: number;
  /** `end` in seconds since 1970. */
  endTime: number;
  /** By player, oldest first. */
  pages: [player: string, pages: Uint8Array[]][];
}

/** Keeps each talker's frames in pages of bytes, so that its memory can be counted. Times are in samples at 48 kHz. */
export class History {
  readonly #length: number;
  readonly #mostPages: number;
  /** By player, oldest first. None is empty. */
  readonly #pages = new Map<string, { writer: ByteWriter; lastArrival: number }[]>();
  #pageCount = 0;

  constructor(seconds: number) {
    this.#length = Math.round(seconds * VOIP_RATE);
    this.#mostPages = Math.ceil(seconds * PAGES_PER_SECOND);
  }

  add(player: string, number: number, frame: SpeechFrame, now: number): void {
    const pages = this.#pages.get(player) ?? [];
    let page = pages.at(-1);
    if (!page || page.writer.length + MOST_STAMP_BYTES + frameBytesAtMost(frame, 0) > PAGE_BYTES) {
      page = { writer: new ByteWriter(PAGE_BYTES), lastArrival: now };
      pages.push(page);
      this.#pages.set(player, pages);
      // Whoever takes the most gives way, so that a flood from one talker wipes out nobody else's words.
      if (++this.#pageCount > this.#mostPages) this.#dropPageOf(this.#largest);
    }
    page.lastArrival = now;
    page.writer.varint(now);
    page.writer.varint(number);
    writeTalkerFrame(page.writer, { ...frame, channels: undefined, proximity: true });
  }

  forgetOld(now: number): void {
    for (const [player, pages] of this.#pages) {
      while (pages.length > 0 && pages[0].lastArrival < now - this.#length) this.#dropPageOf(player);
    }
  }

  snapshot(now: number): HistorySnapshot {
    return {
      start: now - this.#length,
      end: now,
      endTime: Date.now() / 1000,
      pages: Array.from(this.#pages, ([player, pages]) => [player, pages.map(({ writer }) => writer.written())]),
    };
  }

  get #largest(): string {
    return [...this.#pages].reduce((a, b) => (b[1].length > a[1].length ? b : a))[0];
  }

  #dropPageOf(player: string): void {
    const pages = this.#pages.get(player);
    pages?.shift();
    this.#pageCount--;
    if (pages?.length === 0) this.#pages.delete(player);
  }
}

/** What was heard of one talker. */
export interface HistoryTrack {
  readonly player: string;
  /** A name that is safe for a file, such as `001-player-7.opus`. */
  readonly name: string;
  /** An Ogg Opus file, whose title is the player's id. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** In seconds, to the end of their last words. */
  readonly duration: number;
}

/** What `chat.history` gives. */
export interface VoipHistory {
  /** When every track begins, in seconds since 1970 by this machine's clock. */
  readonly startTime: number;
  readonly tracks: HistoryTrack[];
}

/** Gives `undefined` if none of the frames is recent enough, and sound. */
function writeTrack(player: string, pages: Uint8Array[], start: number): OggOpusWriter | undefined {
  const writer = new OggOpusWriter([`TITLE=${player}`]);
  const timeline = new Timeline((placed) => writer.place(placed));
  for (const page of pages) {
    for (const reader = new ByteReader(page); reader.remaining > 0; ) {
      const arrival = reader.varint() - start;
      const fed = { number: reader.varint(), frame: readTalkerFrame(reader) };
      if (arrival < 0) continue;
      timeline.advance(arrival);
      timeline.push(fed, arrival);
    }
  }
  timeline.restart();
  return writer.samples > 0 ? writer : undefined;
}

/** On the game's thread, where it holds up no speech. It gives the game a turn after each talker. */
export async function filesOf({ start, end, endTime, pages }: HistorySnapshot): Promise<VoipHistory> {
  const tracks: HistoryTrack[] = [];
  for (const [player, own] of pages) {
    const writer = writeTrack(player, own, start);
    if (!writer) continue;
    writer.finish();
    const duration = (writer.samples - PRE_SKIP) / VOIP_RATE;
    tracks.push({ player, name: fileNameOf(tracks.length + 1, player), bytes: writer.take(), duration });
    await new Promise((resolve) => setTimeout(resolve));
  }
  return { startTime: endTime - (end - start) / VOIP_RATE, tracks };
}
