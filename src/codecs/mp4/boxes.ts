// The tree of boxes that MP4 and QuickTime files are made of (ISO/IEC 14496-12, section 4.2).

import { TuttiError } from "../../protocol/errors.ts";
import { Fields } from "../byte-source.ts";
import type { ByteSource } from "../codec.ts";

/** The sizes of more than two days of AAC. */
const MAX_BODY_BYTES = 2 ** 25;

/** A box in a file. Only `fields` reads its body, so that a video's tables and cover art cost nothing. */
export class Box {
  readonly type: string;
  /** Offsets in the file: of the header, the body, and the byte after it. */
  readonly offset: number;
  readonly start: number;
  readonly end: number;
  readonly #file: ByteSource;

  constructor(file: ByteSource, type = "", offset = 0, start = 0, end = file.size) {
    this.#file = file;
    this.type = type;
    this.offset = offset;
    this.start = start;
    this.end = end;
  }

  /** The same box without the first bytes of its body, for those that have fields before their children. */
  skipping(bytes: number): Box {
    return new Box(this.#file, this.type, this.offset, this.start + bytes, this.end);
  }

  /** A child that overruns this box, as in a cut file, is shortened to fit. */
  async *children(wanted?: string): AsyncGenerator<Box, void> {
    for (let offset = this.start; offset + 8 <= this.end; ) {
      const header = new Fields(await this.#file.read(offset, 16));
      const shortSize = header.uint32(0);
      const start = offset + (shortSize === 1 ? 16 : 8);
      const size = shortSize === 1 ? header.uint64(8) : shortSize || this.end - offset;
      const end = Math.min(offset + size, this.end);
      if (end < start) return;
      const type = header.text(4, 4);
      if (type === (wanted ?? type)) yield new Box(this.#file, type, offset, start, end);
      offset = end;
    }
  }

  /** The first box at the end of a path of types. */
  async find(...path: string[]): Promise<Box | undefined> {
    if (path.length === 0) return this;
    for await (const child of this.children(path[0])) return child.find(...path.slice(1));
    return undefined;
  }

  /** The body of this box, or of the one at the end of a path. It is empty if there is no such box. */
  async fields(...path: string[]): Promise<Fields> {
    const box = await this.find(...path);
    if (!box) return new Fields(new Uint8Array(0));
    const size = box.end - box.start;
    if (size > MAX_BODY_BYTES) {
      throw new TuttiError("limit-exceeded", `its "${box.type}" box is over ${MAX_BODY_BYTES / 2 ** 20} MiB`);
    }
    return new Fields(await this.#file.read(box.start, size));
  }
}

/** Most boxes start with a version and flags. Version 1 widens their times to 64 bits. */
export const isWide = (box: Fields): boolean => box.bytes[0] === 1;
export const hasFlag = (box: Fields, flag: number): boolean => (box.uint32(0) & flag) !== 0;

/** The count at `at`, but no more than the rows that follow it. */
export function rowCount(box: Fields, at: number, rowBytes: number): number {
  return Math.max(0, Math.min(box.uint32(at), Math.floor((box.bytes.length - at - 4) / rowBytes)));
}
