import { createBlock } from "../../dsp/blocks.ts";
import { PIECE_BYTES } from "../byte-source.ts";
import type { ByteSource, CodecContext, Decoder } from "../codec.ts";
import { type Piece, PieceDecoder } from "../packets/piece-decoder.ts";
import type { Timing } from "../tags.ts";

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

interface BlockAudio extends Timing {
  sampleRate: number;
  coding: BlockCoding;
  /** Where the blocks lie in the file. */
  offset: number;
  size: number;

  speakers: Decoder["speakers"];
}

const MAX_PIECE_SAMPLES = 65536;

/** Reads PCM and ADPCM in pieces of a fixed number of blocks. */
export function blockDecoder(source: ByteSource, audio: BlockAudio, context: CodecContext): Decoder {
  const { sampleRate, coding, offset, size, loop, markers, speakers } = audio;
  const { channels, blockBytes, blockFrames, carried } = coding;
  const frames = coding.framesIn(size);
  const blocks = Math.floor(Math.min(PIECE_BYTES / blockBytes, MAX_PIECE_SAMPLES / (blockFrames * channels))) || 1;
  const [pieceBytes, pieceFrames] = [blocks * blockBytes, blocks * blockFrames];
  const output = createBlock(channels, Math.min(pieceFrames, frames));
  // The coding's carried state at the start of each piece so far reached.
  const checkpoints: number[][] = [[]];

  async function* piecesFrom(frame: number): AsyncGenerator<Piece, void> {
    const wanted = Math.floor(frame / pieceFrames);
    // Carried state can be had only by decoding all that comes before, which is needed once at most.
    for (let piece = carried ? Math.min(wanted, checkpoints.length - 1) : wanted; piece * pieceBytes < size; piece++) {
      const bytes = await source.read(offset + piece * pieceBytes, Math.min(pieceBytes, size - piece * pieceBytes));
      const length = coding.framesIn(bytes.length);
      if (length === 0) return;
      carried?.fill(0).set(checkpoints[piece]);
      coding.decode(bytes, length, output);
      if (carried) checkpoints[piece + 1] = [...carried];
      yield { firstFrame: piece * pieceFrames, channels: output.map((samples) => samples.subarray(0, length)) };
    }
  }
  const extent = { delayFrames: 0, frames, exact: true, loop, markers };
  const bits = (8 * blockBytes) / (blockFrames * channels);
  return new PieceDecoder({ sampleRate, channels, bits, speakers, piecesFrom }, extent, context);
}
