import { TuttiError } from "../protocol/errors.ts";
import type { LoopPoints } from "../protocol/pcm.ts";
import type { ByteSource, Decoder } from "./codec.ts";
import { damaged, fileError } from "./errors.ts";
import { checkFormat } from "./limits.ts";

/** The part of a loop that lies within a sound, or `undefined` if none does. */
export function clampLoop(loop: LoopPoints | undefined, frames: number): LoopPoints | undefined {
  if (!loop) return undefined;
  const startFrame = Math.max(0, Math.round(loop.startFrame));
  const endFrame = Math.min(frames, Math.round(loop.endFrame));
  return endFrame > startFrame ? { startFrame, endFrame } : undefined;
}

/**
 * Stands between a codec and the engine, so that neither a file nor a user's codec can pass on a format beyond the
 * limits, a piece that is empty or of the wrong shape, a sample that is not finite, or an error without a name.
 */
export class CheckedDecoder implements Decoder {
  readonly sampleRate: number;
  readonly channels: number;
  readonly fileName: string;
  readonly fileBytes: number;
  readonly #inner: Decoder;
  readonly #warn: (message: string) => void;
  #closed = false;

  constructor(inner: Decoder, file: ByteSource, warn: (message: string) => void) {
    checkFormat(inner.sampleRate, inner.channels);
    this.sampleRate = inner.sampleRate;
    this.channels = inner.channels;
    this.fileName = file.name;
    this.fileBytes = file.size;
    this.#inner = inner;
    this.#warn = warn;
  }

  /** Asked anew each time, since a codec may improve its estimate as it reads. */
  get frames(): number {
    const { frames } = this.#inner;
    return Number.isFinite(frames) ? Math.max(0, Math.round(frames)) : 0;
  }

  get loop(): LoopPoints | undefined {
    return this.loopWithin(this.frames);
  }

  /** The loop for a length that is better known than `frames`. */
  loopWithin(frames: number): LoopPoints | undefined {
    return clampLoop(this.#inner.loop, frames);
  }

  read(): Promise<Float32Array[] | undefined> {
    return this.#attempt(async () => {
      for (let piece = await this.#inner.read(); piece; piece = await this.#inner.read()) {
        const frames = piece[0]?.length;
        if (piece.length !== this.channels || piece.some((samples) => samples.length !== frames)) {
          throw damaged(`the decoder did not give ${this.channels} channels of equal length`);
        }
        for (const samples of piece) {
          if (silenceNonFinite(samples)) this.#warn("samples that are NaN or infinite were replaced with silence");
        }
        if (frames > 0) return piece;
      }
      return undefined;
    });
  }

  seek(frame: number): Promise<void> {
    return this.#attempt(() => this.#inner.seek(frame > 0 ? Math.min(Math.floor(frame), Number.MAX_SAFE_INTEGER) : 0));
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#inner.close();
  }

  async #attempt<Result>(action: () => Promise<Result>): Promise<Result> {
    try {
      if (this.#closed) throw new TuttiError("closed", "the file has been closed");
      return await action();
    } catch (thrown) {
      throw fileError(this.fileName, thrown);
    }
  }
}

/** Returns whether there were any. */
function silenceNonFinite(samples: Float32Array): boolean {
  let found = false;
  for (let i = 0; i < samples.length; i++) {
    if (Number.isFinite(samples[i])) continue;
    samples[i] = 0;
    found = true;
  }
  return found;
}
