import type { LoopPoints } from "../../protocol/pcm.ts";
import { PIECE_BYTES } from "../byte-source.ts";
import type { ByteSource, Decoder } from "../codec.ts";

/** A coding whose blocks all have one size, so that any frame's place in the file follows by arithmetic. */
export interface BlockCoding {
  readonly channels: number;
  readonly blockBytes: number;
  readonly blockFrames: number;
  /** What one block hands on to the next, in a coding whose blocks do not stand alone. */
  readonly carried?: Int32Array;
  /** How many frames there are in so many bytes, which may end within a block. */
  framesIn(bytes: number): number;
  /** Decodes `frames` from blocks that start at the start of `bytes`. */
  decode(bytes: Uint8Array, frames: number, output: Float32Array[]): void;
}

interface BlockAudio {
  sampleRate: number;
  coding: BlockCoding;
  /** Where the blocks lie in the file. */
  offset: number;
  size: number;
  loop: LoopPoints | undefined;
  speakers: Decoder["speakers"];
}

const MAX_PIECE_SAMPLES = 65536;

/** Reads PCM and ADPCM in pieces of a fixed number of blocks. */
export class BlockDecoder implements Decoder {
  readonly sampleRate: number;
  readonly channels: number;
  readonly frames: number;
  readonly loop: LoopPoints | undefined;
  readonly speakers: Decoder["speakers"];
  readonly #source: ByteSource;
  readonly #audio: BlockAudio;
  readonly #pieceBytes: number;
  readonly #pieceFrames: number;
  readonly #output: Float32Array[];
  /** The coding's carried state at the start of each piece so far reached. */
  readonly #checkpoints: number[][] = [[]];
  #position = 0;

  constructor(source: ByteSource, audio: BlockAudio) {
    const { channels, blockBytes, blockFrames } = audio.coding;
    this.sampleRate = audio.sampleRate;
    this.channels = channels;
    this.frames = audio.coding.framesIn(audio.size);
    this.loop = audio.loop;
    this.speakers = audio.speakers;
    this.#source = source;
    this.#audio = audio;
    const blocks = Math.floor(Math.min(PIECE_BYTES / blockBytes, MAX_PIECE_SAMPLES / (blockFrames * channels))) || 1;
    this.#pieceBytes = blocks * blockBytes;
    this.#pieceFrames = blocks * blockFrames;
    this.#output = Array.from({ length: channels }, () => new Float32Array(Math.min(this.#pieceFrames, this.frames)));
  }

  async read(): Promise<Float32Array[] | undefined> {
    if (this.#position >= this.frames) return undefined;
    const piece = Math.floor(this.#position / this.#pieceFrames);
    const start = this.#position % this.#pieceFrames;
    // Carried state can be had only by decoding all that comes before, which is needed once at most.
    while (this.#audio.coding.carried && this.#checkpoints.length <= piece) {
      await this.#decodePiece(this.#checkpoints.length - 1);
    }
    const end = await this.#decodePiece(piece);
    if (end <= start) return undefined;
    this.#position += end - start;
    return this.#output.map((samples) => samples.subarray(start, end));
  }

  async seek(frame: number): Promise<void> {
    this.#position = frame;
  }

  close(): void {}

  /** Returns how many frames the piece has. */
  async #decodePiece(piece: number): Promise<number> {
    const { coding, offset, size } = this.#audio;
    const start = piece * this.#pieceBytes;
    const bytes = await this.#source.read(offset + start, Math.min(this.#pieceBytes, size - start));
    const frames = coding.framesIn(bytes.length);
    coding.carried?.fill(0).set(this.#checkpoints[piece]);
    coding.decode(bytes, frames, this.#output);
    if (coding.carried) this.#checkpoints[piece + 1] = [...coding.carried];
    return frames;
  }
}
