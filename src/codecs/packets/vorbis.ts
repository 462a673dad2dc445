// Vorbis packets, in whatever container they came.

import type { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
import { createBlock } from "../../dsp/blocks.ts";
import { hasText, viewOf } from "../byte-source.ts";
import type { CodecContext, PacketDecoder, PacketFormat } from "../codec.ts";
import { DAMAGED_PACKET, damaged } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { fromVorbisOrder } from "../speakers.ts";
import { InstancePool } from "./instance-pool.ts";

/** The size of the library's input buffer. Only padding makes a packet longer, so the rest can be left off. */
const MAX_PACKET_BYTES = 128 * 1024;

const pool = new InstancePool<OggVorbisDecoder>();

/** From the first and third header packets. The second holds only comments. */
export function vorbisFormat(identification: Uint8Array, setup: Uint8Array): PacketFormat {
  check(identification.length >= 30 && hasText(identification, 0, "\x01vorbis") && hasText(setup, 0, "\x05vorbis"));
  const channels = identification[11];
  const sampleRate = viewOf(identification).getUint32(12, true);
  checkFormat(sampleRate, channels);
  const shortBlock = 1 << (identification[28] & 15);
  const longBlock = 1 << (identification[28] >> 4);
  check(shortBlock >= 64 && shortBlock <= longBlock && longBlock <= 8192);

  const blockOfMode = readLongModes(setup, channels).map((long) => (long ? longBlock : shortBlock));
  const modeMask = (1 << bitsFor(blockOfMode.length - 1)) - 1;
  const blockOf = (packet: Uint8Array) => blockOfMode[(packet[0] >> 1) & modeMask] ?? 0;
  // Copies, so that the format does not hold on to the pieces of the file that these were read from.
  const headers = [identification, setup].map((header) => new Uint8Array(header.subarray(0, MAX_PACKET_BYTES)));
  const format: PacketFormat = {
    sampleRate,
    channels,
    preSkipFrames: 0,
    preRollFrames: 0,
    overlaps: true,
    frameGrid: shortBlock / 4,
    isAudio: (packet) => packet.length > 0 && (packet[0] & 1) === 0 && blockOf(packet) > 0,
    // Output runs from the centre of one block to the centre of the next.
    framesIn: (packet, previous) => (previous ? (blockOf(previous) + blockOf(packet)) / 4 : 0),
    open: (context) => openVorbis(format, headers, context),
  };
  return format;
}

async function openVorbis(format: PacketFormat, headers: Uint8Array[], context: CodecContext): Promise<PacketDecoder> {
  const { OggVorbisDecoder } = await context.libraries.vorbis();
  // Files from one encoder at one quality have the same headers, so a game's effects share a few instances.
  const lease = await pool.lease(headers.join(), async () => {
    const library = new OggVorbisDecoder();
    await library.ready;
    // Errors in the headers show only with the first packet, so send one that is valid in every stream: silence.
    const trial = await send(library, headers, new Uint8Array(format.channels + 2)).catch(() => undefined);
    check(trial?.errors.length === 0);
    return library;
  });

  let previous: Uint8Array | undefined;
  return {
    async decode(packet) {
      if (!format.isAudio(packet)) return createBlock(format.channels, 0);
      const frames = format.framesIn(packet, previous);
      previous = packet;
      const { channelData, samplesDecoded, errors } = await lease.use((library) => send(library, headers, packet));
      if (errors.length === 0 && samplesDecoded === frames) return fromVorbisOrder(channelData);
      if (frames > 0) context.warn(DAMAGED_PACKET);
      return createBlock(format.channels, frames);
    },
    // All that Vorbis remembers is half of the last block, and the output that overlaps it is dropped.
    async reset() {
      previous = undefined;
    },
    close: lease.release,
  };
}

/** The library takes only parsed Ogg pages. These are the fields it reads, and the headers count only the first time. */
function send(library: OggVorbisDecoder, [identification, vorbisSetup]: Uint8Array[], packet: Uint8Array) {
  const codecFrames = [{ data: packet.subarray(0, MAX_PACKET_BYTES), header: { vorbisSetup } }];
  const pages: unknown = [{ data: identification, codecFrames }];
  return library.decodeOggPages(pages as Parameters<typeof library.decodeOggPages>[0]);
}

const CODEBOOK_SYNC = 0x564342;

/** The number of bits needed to write a value: "ilog" in the Vorbis specification. */
function bitsFor(value: number): number {
  return 32 - Math.clz32(value);
}

function check(valid: boolean): void {
  if (!valid) throw damaged("the Vorbis headers are damaged");
}

/** Reads bits as Vorbis packs them, the lowest first. */
class Bits {
  readonly #bytes: Uint8Array;
  #position = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  skip(count: number): void {
    this.#position += count;
    check(this.#position <= this.#bytes.length * 8);
  }

  /** At most 31 bits. */
  read(count: number): number {
    const start = this.#position;
    this.skip(count);
    let value = 0;
    for (let i = 0; i < count; i++) value |= ((this.#bytes[(start + i) >> 3] >> ((start + i) & 7)) & 1) << i;
    return value;
  }

  /** A list whose length, less one, is written in the next `count` bits. */
  list<Item>(count: number, readItem: () => Item): Item[] {
    return Array.from({ length: this.read(count) + 1 }, readItem);
  }
}

/**
 * Whether each mode uses the long block, which is all it takes to know a packet's length without decoding it. The
 * modes come last in the setup header and nothing before them has a stated size, so all of it is walked (Vorbis I
 * specification, section 4.2.4).
 */
function readLongModes(setup: Uint8Array, channels: number): boolean[] {
  const bits = new Bits(setup.subarray(7));
  bits.list(8, () => skipCodebook(bits));
  bits.list(6, () => check(bits.read(16) === 0)); // Time-domain transforms, which are placeholders
  bits.list(6, () => skipFloor(bits));
  bits.list(6, () => skipResidue(bits));
  const mappings = bits.list(6, () => skipMapping(bits, channels)).length;
  const modes = bits.list(6, () => {
    const long = bits.read(1) === 1;
    check(bits.read(16) === 0 && bits.read(16) === 0 && bits.read(8) < mappings);
    return long;
  });
  check(bits.read(1) === 1);
  return modes;
}

function skipCodebook(bits: Bits): void {
  check(bits.read(24) === CODEBOOK_SYNC);
  const dimensions = bits.read(16);
  const entries = bits.read(24);
  const ordered = bits.read(1) === 1;
  if (ordered) {
    bits.skip(5);
    for (let entry = 0; entry < entries; ) entry += bits.read(bitsFor(entries - entry));
  } else {
    const sparse = bits.read(1) === 1;
    for (let entry = 0; entry < entries; entry++) if (!sparse || bits.read(1) === 1) bits.skip(5);
  }
  const lookup = bits.read(4);
  if (lookup === 0) return;
  check(lookup <= 2 && dimensions > 0);
  bits.skip(64);
  const valueBits = bits.read(4) + 1;
  bits.skip(1 + valueBits * (lookup === 1 ? wholeRoot(entries, dimensions) : entries * dimensions));
}

/** The largest whole number whose `power` is at most `value`. */
function wholeRoot(value: number, power: number): number {
  const nearest = Math.round(value ** (1 / power));
  return nearest ** power > value ? nearest - 1 : nearest;
}

function skipFloor(bits: Bits): void {
  const type = bits.read(16);
  check(type <= 1);
  if (type === 0) {
    bits.skip(8 + 16 + 16 + 6 + 8);
    bits.list(4, () => bits.skip(8));
    return;
  }
  const partitions = Array.from({ length: bits.read(5) }, () => bits.read(4));
  const classDimensions = Array.from({ length: Math.max(-1, ...partitions) + 1 }, () => {
    const dimensions = bits.read(3) + 1;
    const subclassBits = bits.read(2);
    bits.skip((subclassBits > 0 ? 8 : 0) + (8 << subclassBits));
    return dimensions;
  });
  bits.skip(2);
  const rangeBits = bits.read(4);
  for (const partition of partitions) bits.skip(classDimensions[partition] * rangeBits);
}

function skipResidue(bits: Bits): void {
  check(bits.read(16) <= 2);
  bits.skip(3 * 24);
  const classifications = bits.read(6) + 1;
  bits.skip(8);
  let books = 0;
  for (let i = 0; i < classifications; i++) {
    let cascade = bits.read(3);
    if (bits.read(1) === 1) cascade |= bits.read(5) << 3;
    for (; cascade > 0; cascade >>= 1) books += cascade & 1;
  }
  bits.skip(8 * books);
}

function skipMapping(bits: Bits, channels: number): void {
  check(bits.read(16) === 0);
  const submaps = bits.read(1) === 1 ? bits.read(4) + 1 : 1;
  const coupled = bits.read(1) === 1;
  if (coupled) bits.list(8, () => bits.skip(2 * bitsFor(channels - 1)));
  check(bits.read(2) === 0);
  bits.skip((submaps > 1 ? 4 * channels : 0) + 24 * submaps);
}
