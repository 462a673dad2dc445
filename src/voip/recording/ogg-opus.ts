// Writes Ogg Opus (RFC 3533 and RFC 7845) from packets as they are, so a recording costs no decoding.
import { pageChecksum } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { joinBytes } from "../wire/bytes.ts";
import type { Placed } from "./timeline.ts";

const BEGINS_STREAM = 2;
const ENDS_STREAM = 4;
const MOST_SEGMENTS = 255;
const SERIAL = 1;

/** The look-ahead of libopus's encoder, in samples, which a player drops from the start. */
export const PRE_SKIP = 312;

/** The table-of-contents bytes of full-band CELT frames, by their length in samples. */
const CELT_FRAMES = [
  [960, 0xf8],
  [480, 0xf0],
  [240, 0xe8],
  [120, 0xe0],
] as const;

/** A CELT frame that has its silence flag set. A frame with no bytes at all asks the decoder to conceal a loss. */
const SILENT = [0xff, 0xfe];

/** Six silent frames of 20 ms, the most that a packet holds. */
const LONG_SILENCE = Uint8Array.from([0xfb, 6, ...Array.from({ length: 6 }, () => SILENT).flat()]);
const LONG_SILENCE_SAMPLES = 6 * 960;

const text = (value: string): Uint8Array => new TextEncoder().encode(value);
const uint32 = (value: number): Uint8Array => Uint8Array.of(value, value >>> 8, value >>> 16, value >>> 24);
const counted = (value: string): Uint8Array => joinBytes(uint32(text(value).length), text(value));

/**
 * An id is a user's text, so only its plainest characters go into a name, and the file's title has all of it. The number
 * keeps apart ids that look alike, and keeps a name from being one that Windows reserves.
 */
export const fileNameOf = (number: number, player: string): string =>
  `${String(number).padStart(3, "0")}-${player.replace(/[^A-Za-z0-9_-]+/g, "_").slice(0, 40)}.opus`;

/** What a file's header says of its audio. */
export interface OpusHead {
  readonly channels: number;
  /** In samples. */
  readonly preSkip: number;
  /** The channel mapping's family, and after it the table of any but family 0. */
  readonly mapping: readonly number[];
}

const SPEECH: OpusHead = { channels: 1, preSkip: PRE_SKIP, mapping: [0] };

export class OggOpusWriter {
  /** Those in all packets so far. */
  samples = 0;
  #pages: Uint8Array[] = [];
  #pageCount = 0;
  #packets: Uint8Array[] = [];
  #segments: number[] = [];

  /** Each tag is `NAME=value`. */
  constructor(tags: readonly string[], { channels, preSkip, mapping } = SPEECH) {
    const [version, noGain] = [1, [0, 0]];
    const fields = [version, channels, preSkip & 255, preSkip >> 8, ...uint32(VOIP_RATE), ...noGain, ...mapping];
    this.packet(joinBytes(text("OpusHead"), Uint8Array.from(fields)), 0);
    this.#closePage(BEGINS_STREAM);
    this.packet(joinBytes(text("OpusTags"), counted("Tutti"), uint32(tags.length), ...tags.map(counted)), 0);
    this.#closePage(0);
  }

  packet(bytes: Uint8Array, samples: number): void {
    const whole = Math.floor(bytes.length / 255);
    if (this.#segments.length + whole + 1 > MOST_SEGMENTS) this.#closePage(0);
    for (let i = 0; i < whole; i++) this.#segments.push(255);
    this.#segments.push(bytes.length % 255);
    this.#packets.push(bytes);
    this.samples += samples;
  }

  /** A talker's frame, after the gap that comes before it. */
  place({ start, length, lost, frame }: Placed): void {
    this.loss(lost);
    this.silence(start - this.samples);
    this.packet(frame.opus, length);
  }

  /** A pause. `samples` is a multiple of 120, as for `loss`. */
  silence(samples: number): void {
    let rest = samples;
    for (; rest >= LONG_SILENCE_SAMPLES; rest -= LONG_SILENCE_SAMPLES) this.packet(LONG_SILENCE, LONG_SILENCE_SAMPLES);
    this.#fill(rest, SILENT);
  }

  /** Packets that never came, which the player will conceal. */
  loss(samples: number): void {
    this.#fill(samples, []);
  }

  /** Gives the bytes that are new, as whole pages. A file that ends after any of them can be played. */
  take(): Uint8Array<ArrayBuffer> {
    if (this.#packets.length > 0) this.#closePage(0);
    const bytes = joinBytes(...this.#pages);
    this.#pages = [];
    return bytes;
  }

  /** Adds the silence that lets the last sound out of the decoder, and marks the end. */
  finish(): void {
    this.silence(960);
    this.endAt(this.samples);
  }

  /** Marks the end at a count of `samples` that lies within the last packet. A player drops the rest of that. */
  endAt(samples: number): void {
    this.samples = samples;
    this.#closePage(ENDS_STREAM);
  }

  #fill(samples: number, frame: readonly number[]): void {
    let rest = samples;
    for (const [length, contents] of CELT_FRAMES) {
      for (; rest >= length; rest -= length) this.packet(Uint8Array.of(contents, ...frame), length);
    }
  }

  #closePage(flags: number): void {
    const page = joinBytes(
      text("OggS"),
      Uint8Array.of(0, flags),
      uint32(this.samples % 2 ** 32),
      uint32(Math.floor(this.samples / 2 ** 32)),
      uint32(SERIAL),
      uint32(this.#pageCount++),
      uint32(0),
      Uint8Array.of(this.#segments.length, ...this.#segments),
      ...this.#packets,
    );
    page.set(uint32(pageChecksum(page)), 22);
    this.#pages.push(page);
    this.#packets = [];
    this.#segments = [];
  }
}
