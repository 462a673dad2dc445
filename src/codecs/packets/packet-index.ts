import type { ByteSource } from "../codec.ts";

/** Where a packet lies in the file, and how much it adds to the sound. */
export interface Packet {
  offset: number;
  size: number;
  frames: number;
  /** How much more the packet decodes to after those frames. */
  paddingFrames?: number;
  /** An offset from which a scan gives this packet first, if there is one. */
  restartAt?: number | undefined;
}

/** Finds packets in order without decoding them, from the start of the audio or from a packet's `restartAt`. */
export type PacketScan = (restartAt?: number) => AsyncGenerator<Packet, void>;

/** The end is known even where the start is not: a Vorbis packet's length depends on the packet before. */
export type PlacedPacket = Packet & { endFrame: number };

/** About a second, so that ten minutes need some hundreds of marks. */
const MARK_SPACING_FRAMES = 2 ** 16;
const MEASURED_BYTES = 256 * 1024;

/**
 * Finds the packet that holds a frame by counting from the start, since the seek tables and timestamps of these formats
 * are missing or too coarse to be exact. It leaves marks on the way, so that no part of the file is counted twice.
 */
export class PacketIndex {
  readonly #file: ByteSource;
  readonly #scan: PacketScan;
  readonly #marks: { restartAt: number; endFrame: number }[] = [];

  constructor(file: ByteSource, scan: PacketScan) {
    this.#file = file;
    this.#scan = scan;
  }

  /** The packets that end after `frame`. */
  async *packetsFrom(frame: number): AsyncGenerator<PlacedPacket, void> {
    const mark = this.#marks.findLast(({ endFrame }) => endFrame <= frame);
    let endFrame: number | undefined;
    for await (const packet of this.#scan(mark?.restartAt)) {
      endFrame = endFrame === undefined ? (mark?.endFrame ?? packet.frames) : endFrame + packet.frames;
      const { restartAt } = packet;
      if (restartAt !== undefined && endFrame >= (this.#marks.at(-1)?.endFrame ?? 0) + MARK_SPACING_FRAMES) {
        this.#marks.push({ restartAt, endFrame });
      }
      if (endFrame > frame) yield { ...packet, endFrame };
    }
  }

  bytesOf({ offset, size }: Packet): Promise<Uint8Array> {
    return this.#file.read(offset, size);
  }

  /** The length of a short file. Of a long one, what its first part suggests. */
  async measure(): Promise<{ frames: number; whole: boolean }> {
    let start: number | undefined;
    let frames = 0;
    for await (const { offset, endFrame } of this.packetsFrom(-1)) {
      start ??= offset;
      if (offset - start > MEASURED_BYTES) {
        return { frames: Math.round((frames * (this.#file.size - start)) / (offset - start)), whole: false };
      }
      frames = endFrame;
    }
    return { frames, whole: true };
  }
}
