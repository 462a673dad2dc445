import type { LoopPoints } from "../protocol/pcm.ts";
import type { CodecLibraries } from "./libraries.ts";
import type { PacketDecoder, PacketFormat } from "./packet-codec.ts";

/** Random access to an encoded file, wherever it lies. Each read may be a disk or network trip, so read in pieces of 16 to 256 kB. */
export interface ByteSource {
  /** What errors and warnings call the file. */
  readonly name: string;
  /** In bytes. */
  readonly size: number;
  /** Resolves with fewer than `length` bytes only at the end of the file. The caller must not change them. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

/** One open file. Calls never overlap. */
export interface Decoder {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /**
   * The length without encoder delay and padding, or an estimate where only a full scan could tell. The audio ends
   * when `read` says so.
   */
  readonly frames: number;
  readonly loop?: LoopPoints | undefined;
  /** The next piece, one array a channel in WAV order and valid until the next call, or `undefined` at the end. */
  read(): Promise<Float32Array[] | undefined>;
  /** Makes the next `read` start on exactly this frame. */
  seek(frame: number): Promise<void>;
  /** Frees what it holds. */
  close(): void;
}

/** What the decode thread lends to a codec. */
export interface CodecContext {
  /** Reports damage that the codec worked around, such as a cut file. The caller adds the file's name. */
  warn(message: string): void;
  /** @internal */
  readonly libraries: CodecLibraries;
  /** @internal Stands in for `format.open`, where the libraries may not be able to run. */
  readonly openPackets?: (format: PacketFormat) => Promise<PacketDecoder>;
}

/** A file format. */
export interface Codec {
  readonly name: string;
  /** Whether the file is in this format, from its first bytes (up to 4,096 of them, after any ID3 tag). */
  detect(head: Uint8Array): boolean;
  /** Reads a file's headers, on a decode thread. */
  open(source: ByteSource, context: CodecContext): Promise<Decoder>;
}
