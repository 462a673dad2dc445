import { TuttiError } from "../protocol/errors.ts";

const CODEBOOK_SYNC = 0x564342;

/** The number of bits needed to write a value: "ilog" in the Vorbis specification. */
export function bitsFor(value: number): number {
  return 32 - Math.clz32(value);
}

export function damagedVorbisHeader(): TuttiError {
  return new TuttiError("damaged-file", "the Vorbis headers are damaged");
}

function check(valid: boolean): void {
  if (!valid) throw damagedVorbisHeader();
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
export function readLongModes(setup: Uint8Array, channels: number): boolean[] {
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
