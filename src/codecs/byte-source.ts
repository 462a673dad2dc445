import type { ByteSource } from "./codec.ts";

/** How much to ask of a source at once: few trips to a disk or a server, and little memory for each open stream. */
export const PIECE_BYTES = 64 * 1024;

/** A file that is already in memory. Reads are views, not copies. */
export function bytesSource(name: string, bytes: Uint8Array): ByteSource {
  return { name, size: bytes.length, read: async (offset, length) => bytes.subarray(offset, offset + length) };
}

/** The part of a source from `start` up to `end`. */
export function sourceFrom(source: ByteSource, start: number, end = source.size): ByteSource {
  const size = Math.max(0, end - start);
  return {
    name: source.name,
    size,
    read: (offset, length) => source.read(start + offset, Math.max(0, Math.min(length, size - offset))),
  };
}

/**
 * Lets a parser read a few bytes at a time: the source is read a piece ahead, and the latest piece is kept. What a
 * read returns stays valid after later reads. Reads outside the file are short or empty and never reach the source.
 */
export function buffered(source: ByteSource, pieceBytes = PIECE_BYTES): ByteSource {
  let piece: Uint8Array = new Uint8Array(0);
  let pieceStart = 0;
  return {
    name: source.name,
    size: source.size,
    async read(offset, length) {
      const end = Math.min(offset + length, source.size);
      if (!(offset >= 0 && end > offset)) return new Uint8Array(0);
      if (offset < pieceStart || end > pieceStart + piece.length) {
        // What is already here is not fetched again, so a parser that moves forward reads each byte once.
        const kept = piece.subarray(offset < pieceStart ? piece.length : offset - pieceStart);
        const from = offset + kept.length;
        const fetched = await source.read(from, Math.min(Math.max(end - from, pieceBytes), source.size - from));
        piece = kept.length > 0 ? joinBytes([kept, fetched]) : fetched;
        pieceStart = offset;
      }
      return piece.subarray(offset - pieceStart, end - pieceStart);
    },
  };
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A short run of bytes as Latin-1 text, such as a four-character code. */
export function textAt(bytes: Uint8Array, offset: number, length: number): string {
  return String.fromCharCode(...bytes.subarray(offset, offset + length));
}

/** A header's fields by offset. Those beyond the end read as 0. */
export class Fields {
  readonly bytes: Uint8Array;
  readonly #view: DataView;
  readonly #littleEndian: boolean;

  constructor(bytes: Uint8Array, littleEndian = false) {
    this.bytes = bytes;
    this.#view = viewOf(bytes);
    this.#littleEndian = littleEndian;
  }

  uint16(at: number): number {
    return at + 2 <= this.bytes.length ? this.#view.getUint16(at, this.#littleEndian) : 0;
  }

  uint32(at: number): number {
    return at + 4 <= this.bytes.length ? this.#view.getUint32(at, this.#littleEndian) : 0;
  }

  int32(at: number): number {
    return this.uint32(at) | 0;
  }

  uint64(at: number): number {
    return at + 8 <= this.bytes.length ? Number(this.#view.getBigUint64(at, this.#littleEndian)) : 0;
  }

  text(at: number, length: number): string {
    return textAt(this.bytes, at, length);
  }
}

export function hasText(bytes: Uint8Array, offset: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) if (bytes[offset + i] !== text.charCodeAt(i)) return false;
  return true;
}

/** The parts end to end. A single part is returned as it is. */
export function joinBytes(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0];
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}
