import type { CheckedDecoder } from "../../codecs/checked-decoder.ts";
import { foldToMono } from "../../codecs/reduce.ts";
import { createBlock } from "../../dsp/blocks.ts";
import type { Decoded } from "../../protocol/decode-jobs.ts";
import { TuttiError } from "../../protocol/errors.ts";

/** The start of a stream that the renderer keeps. It covers the time that a voice's own decoder takes to open. */
const HEAD_SECONDS = 0.5;

type Warn = (message: string) => void;

/** A decoder that gives frames from any position, in pieces no longer than asked for. */
export class FrameReader {
  readonly decoder: CheckedDecoder;
  readonly #mono: boolean;
  #position = 0;
  /** The sound is known to have this many frames. */
  #reached = 0;
  /** What is left of the decoder's last piece. */
  #rest: Float32Array[] | undefined;

  constructor(decoder: CheckedDecoder, mono: boolean) {
    this.decoder = decoder;
    this.#mono = mono;
  }

  /** Resolves with `undefined` at the end. The piece is valid until the next call. */
  async read(position: number, maxFrames: number): Promise<Float32Array[] | undefined> {
    if (position !== this.#position) await this.#moveTo(position);
    if (!this.#rest?.[0].length) {
      const piece = await this.decoder.read();
      this.#rest = piece && this.#mono ? foldToMono(piece) : piece;
    }
    const piece = this.#rest?.map((samples) => samples.subarray(0, maxFrames));
    this.#rest = this.#rest?.map((samples) => samples.subarray(maxFrames));
    this.#position += piece?.[0].length ?? 0;
    if (piece) this.#reached = Math.max(this.#reached, this.#position);
    return piece;
  }

  /** The true length of a sound that ends at or before `beyond`. The stated one may be an estimate, and is only a first guess. */
  async findEnd(beyond = Number.MAX_SAFE_INTEGER): Promise<number> {
    let limit = beyond;
    const { sampleRate, frames } = this.decoder;
    for (let guess = frames - 1; this.#reached < limit; guess = -1) {
      const low = this.#reached;
      // Close to the end, reading on is cheaper than seeking.
      const middle = limit - low < 4 * sampleRate ? low : Math.min(Math.floor((low + limit) / 2), 2 * low + sampleRate);
      const probe = guess >= low && guess < limit ? guess : middle;
      if (!(await this.read(probe, limit - probe))) limit = probe;
      else if (!(await this.read(this.#position, limit))) limit = this.#position;
    }
    return limit;
  }

  /** A seek in a lossy format is not exact to the bit, so the end of the head is reached by decoding up to it. */
  async #moveTo(position: number): Promise<void> {
    const from = position <= Math.ceil(HEAD_SECONDS * this.decoder.sampleRate) ? 0 : position;
    if (from > 0 || this.#position > 0) await this.decoder.seek(from);
    this.#rest = undefined;
    this.#position = from;
    while (this.#position < position && (await this.read(this.#position, position - this.#position)));
    this.#position = position;
  }
}

/** A file that the stream thread holds open, with a decoder for each voice that plays it. */
export class StreamedFile {
  readonly name: string;
  /** Called when it is closed. */
  readonly onClose = new Set<() => void>();
  /** Where damage is reported. */
  warn: Warn = () => {};
  /** As for an `EncodedFile`. */
  watched = false;
  readonly #mono: boolean;
  readonly #openDecoder: (warn: Warn) => Promise<CheckedDecoder>;
  readonly #warned = new Set<string>();
  /** Kept for the next voice or seek, since opening one reads the headers again. */
  #spare: FrameReader | undefined;
  #closed = false;

  constructor(name: string, mono: boolean, openDecoder: (warn: Warn) => Promise<CheckedDecoder>) {
    this.name = name;
    this.#mono = mono;
    this.#openDecoder = openDecoder;
  }

  async readHead(warn: Warn): Promise<Decoded> {
    this.warn = warn;
    const reader = await this.takeReader();
    const { decoder } = reader;
    try {
      const wanted = Math.ceil(HEAD_SECONDS * decoder.sampleRate);
      const head = createBlock(this.#mono ? 1 : decoder.channels, wanted);
      let frames = 0;
      while (frames < wanted) {
        const piece = await reader.read(frames, wanted - frames);
        if (!piece) break;
        for (const [channel, samples] of piece.entries()) head[channel].set(samples, frames);
        frames += piece[0].length;
      }
      if (frames === 0) throw new TuttiError("empty-file", `${this.name}: the file holds no audio`);
      let length = frames < wanted ? frames : Math.max(frames, decoder.frames);
      // Where the loop and the stated length disagree, either may be wrong.
      const { startFrame = 0, endFrame = 0 } = decoder.loopWithin(Number.POSITIVE_INFINITY) ?? {};
      if (Number.isFinite(endFrame) ? endFrame > length : startFrame >= length) length = await reader.findEnd();
      return {
        name: this.name,
        sampleRate: decoder.sampleRate,
        loop: decoder.loopWithin(length),
        markers: decoder.markers,
        frames: length,
        channels: head.map((samples) => samples.slice(0, frames)),
      };
    } finally {
      // A game may hold many streams that it does not play, and an open decoder is large.
      decoder.close();
    }
  }

  async takeReader(): Promise<FrameReader> {
    const spare = this.#spare;
    this.#spare = undefined;
    return spare ?? new FrameReader(await this.#openDecoder(this.#warnOnce), this.#mono);
  }

  giveBack(reader: FrameReader): void {
    if (this.#closed || this.#spare) reader.decoder.close();
    else this.#spare = reader;
  }

  close(): void {
    this.#closed = true;
    this.#spare?.decoder.close();
    this.#spare = undefined;
    for (const listener of [...this.onClose]) listener();
  }

  readonly #warnOnce: Warn = (message) => {
    if (!this.#warned.has(message)) this.warn(message);
    this.#warned.add(message);
  };
}
