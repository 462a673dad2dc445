/** Seven bits each, so a varint stays a safe integer. */
const MAX_VARINT_BYTES = 7;

/** Fills a buffer from the front. The caller makes sure of the room. */
export class ByteWriter {
  readonly bytes: Uint8Array;
  length = 0;
  private readonly view: DataView;

  constructor(capacity: number) {
    this.bytes = new Uint8Array(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  byte(value: number): void {
    this.bytes[this.length++] = value;
  }

  /** Unsigned LEB128, below 2⁴⁹. */
  varint(value: number): void {
    let rest = value;
    while (rest >= 128) {
      this.bytes[this.length++] = (rest & 127) | 128;
      rest = Math.floor(rest / 128);
    }
    this.bytes[this.length++] = rest;
  }

  float(value: number): void {
    this.view.setFloat32(this.length, value);
    this.length += 4;
  }

  raw(bytes: Uint8Array): void {
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** The bytes after their count. */
  block(bytes: Uint8Array): void {
    this.varint(bytes.length);
    this.raw(bytes);
  }

  /** UTF-16, so that every string arrives as it was, and its length tells its size. */
  text(value: string): void {
    this.varint(value.length);
    for (let index = 0; index < value.length; index++, this.length += 2) {
      this.view.setUint16(this.length, value.charCodeAt(index));
    }
  }

  /** A view, which the next write may change. */
  written(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }
}

const floatBytes = new DataView(new ArrayBuffer(4));

/** Reads untrusted bytes. It never throws: a read past the end gives zero or nothing, and sets `failed`. */
export class ByteReader {
  failed = false;
  private readonly bytes: Uint8Array;
  private offset = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  get remaining(): number {
    return this.bytes.length - this.offset;
  }

  /** Whether every byte was read, and all were in order. */
  get complete(): boolean {
    return !this.failed && this.remaining === 0;
  }

  require(condition: boolean): void {
    if (!condition) this.failed = true;
  }

  byte(): number {
    if (this.offset < this.bytes.length) return this.bytes[this.offset++];
    this.failed = true;
    return 0;
  }

  varint(max = Number.MAX_SAFE_INTEGER): number {
    let value = 0;
    for (let index = 0, scale = 1; index < MAX_VARINT_BYTES; index++, scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (value > max) break;
      if (byte < 128) return value;
    }
    this.failed = true;
    return 0;
  }

  /** Only a finite one is in order. */
  float(): number {
    for (let index = 0; index < 4; index++) floatBytes.setUint8(index, this.byte());
    const value = floatBytes.getFloat32(0);
    this.require(Number.isFinite(value));
    return value;
  }

  /** A view of the packet, not a copy. */
  raw(count: number): Uint8Array {
    this.require(count <= this.remaining);
    const start = this.offset;
    if (!this.failed) this.offset += count;
    return this.bytes.subarray(start, this.offset);
  }

  block(max: number): Uint8Array {
    return this.raw(this.varint(max));
  }

  text(maxLength: number): string {
    const units = Array.from({ length: this.varint(maxLength) }, () => this.byte() * 256 + this.byte());
    return String.fromCharCode(...units);
  }
}

export function joinBytes(...parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

/** Takes as long wherever they differ, so it may compare signatures. */
export function sameBytes(first: Uint8Array, second: Uint8Array): boolean {
  let difference = first.length ^ second.length;
  for (let index = 0; index < first.length; index++) difference |= first[index] ^ second[index];
  return difference === 0;
}

/** A plain view, since Node's `Buffer` is slower to cut and its `slice` does not copy. */
export function plainBytes(bytes: Uint8Array): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}
