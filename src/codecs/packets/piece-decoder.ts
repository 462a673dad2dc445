import { createBlock } from "../../dsp/blocks.ts";
import type { CodecContext, Decoder } from "../codec.ts";
import { CUT_FILE } from "../errors.ts";
import type { Timing } from "../tags.ts";

/** Decoded audio with its place in the stream, before any encoder delay is taken off. */
export interface Piece {
  firstFrame: number;
  channels: Float32Array[];
}

/** Audio that can start near any frame, though not exactly on it. */
export interface PieceSource {
  readonly sampleRate: number;
  readonly channels: number;
  /** Left out for a lossy format. */
  readonly bits?: number | undefined;
  readonly speakers?: Decoder["speakers"];
  /** Pieces without gaps, from `frame` or earlier. What comes before `frame` may be unsettled. One run at a time. */
  piecesFrom(frame: number): AsyncGenerator<Piece, void>;
  close?(): void;
}

/** Which part of the decoded stream is the sound. */
export interface Extent extends Timing {
  delayFrames: number;
  frames: number;
  /** If so, what follows `frames` is padding and a shorter stream is cut. If not, `frames` is an estimate. */
  exact: boolean;
}

/** Makes a `PieceSource` exact to the frame, by dropping delay, padding and whatever precedes the target of a seek. */
export class PieceDecoder implements Decoder {
  readonly sampleRate: number;
  readonly channels: number;
  readonly bits: number;
  readonly loop: Decoder["loop"];
  readonly markers: Decoder["markers"];
  readonly speakers: Decoder["speakers"];
  frames: number;
  readonly #source: PieceSource;
  readonly #extent: Extent;
  readonly #context: CodecContext;
  #pieces: AsyncGenerator<Piece, void> | undefined;
  #position = 0;
  /** The end of the latest piece of this run. */
  #decodedTo: number | undefined;

  constructor(source: PieceSource, extent: Extent, context: CodecContext) {
    this.sampleRate = source.sampleRate;
    this.channels = source.channels;
    this.bits = source.bits ?? 16;
    this.speakers = source.speakers;
    this.loop = extent.loop;
    this.markers = extent.markers;
    this.frames = Math.max(0, extent.frames);
    this.#source = source;
    this.#extent = extent;
    this.#context = context;
  }

  async read(): Promise<Float32Array[] | undefined> {
    const end = this.#extent.exact ? this.#extent.frames : Number.POSITIVE_INFINITY;
    while (this.#position < end) {
      const piece = await this.#nextPiece();
      if (!piece) {
        if (this.#extent.exact) this.#context.warn(CUT_FILE);
        this.frames = Math.max(0, this.#decodedTo ?? Math.min(this.frames, this.#position));
        return undefined;
      }
      const start = piece.firstFrame - this.#extent.delayFrames;
      this.#decodedTo = Math.min(start + piece.channels[0].length, end);
      if (this.#decodedTo <= this.#position) continue;
      const [from, to] = [Math.max(0, this.#position - start), this.#decodedTo - start];
      this.#position = this.#decodedTo;
      this.frames = Math.max(this.frames, this.#position);
      return piece.channels.map((samples) => samples.subarray(from, to));
    }
    await this.#endRun();
    return undefined;
  }

  async seek(frame: number): Promise<void> {
    const justAhead = frame >= this.#position && frame - this.#position < this.sampleRate;
    if (!justAhead) await this.#endRun();
    this.#position = frame;
  }

  close(): void {
    void this.#endRun();
    this.#source.close?.();
  }

  async #nextPiece(): Promise<Piece | undefined> {
    this.#pieces ??= this.#source.piecesFrom(this.#position + this.#extent.delayFrames);
    try {
      return await nextOf(this.#pieces);
    } catch (thrown) {
      // A generator that has thrown looks finished, and a failed read must not pass for the end of the file.
      await this.#endRun();
      throw thrown;
    }
  }

  async #endRun(): Promise<void> {
    const pieces = this.#pieces;
    this.#pieces = this.#decodedTo = undefined;
    await pieces?.return();
  }
}

export async function nextOf<Item>(items: AsyncIterator<Item, void>): Promise<Item | undefined> {
  const next = await items.next();
  return next.done ? undefined : next.value;
}

/** Lost audio is replaced with silence, to keep what follows in its place, unless the gap is too long to believe. */
export const MAX_GAP_SECONDS = 30;
const GAP_PIECE_FRAMES = 8192;

export function* silentPieces(channels: number, firstFrame: number, frames: number): Generator<Piece> {
  for (let done = 0; done < frames; done += GAP_PIECE_FRAMES) {
    yield { firstFrame: firstFrame + done, channels: createBlock(channels, Math.min(GAP_PIECE_FRAMES, frames - done)) };
  }
}
