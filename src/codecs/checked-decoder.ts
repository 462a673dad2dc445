import { TuttiError } from "../protocol/errors.ts";
import { MAX_MARKERS } from "../protocol/limits.ts";
import { type LoopPoints, type Marker, silenceDamage } from "../protocol/pcm.ts";
import type { ByteSource, Decoder } from "./codec.ts";
import { fileError } from "./errors.ts";
import { checkFormat } from "./limits.ts";
import { type Routes, route, routesFor } from "./speakers.ts";
import type { Timing } from "./tags.ts";

/**
 * Stands between a codec and the engine, so that neither a file nor a user's codec can pass on a format beyond the
 * limits, a piece that is empty or of the wrong shape, a sample that is not finite, or an error without a name.
 * It also puts the channels in one of the engine's layouts.
 */
export class CheckedDecoder implements Decoder {
  readonly sampleRate: number;
  readonly channels: number;
  readonly bits: number;
  readonly fileName: string;
  /** As the codec gives it. */
  readonly inner: Decoder;
  /** In rising order. One with no name has its number, from 1. */
  readonly markers: readonly Marker[];
  readonly #tagLoop: LoopPoints | undefined;
  readonly #routes: Routes | undefined;
  readonly #warn: (message: string) => void;
  #closed = false;

  /** `tagged` comes from a tag outside the codec's part of the file. */
  constructor(inner: Decoder, file: ByteSource, warn: (message: string) => void, tagged: Timing = {}) {
    checkFormat(inner.sampleRate, inner.channels);
    this.#routes = routesFor(inner.channels, inner.speakers);
    this.sampleRate = inner.sampleRate;
    this.channels = this.#routes?.length ?? inner.channels;
    this.bits = inner.bits ?? 32;
    this.fileName = file.name;
    this.inner = inner;
    this.#tagLoop = tagged.loop;
    const markers = (inner.markers?.length ? inner.markers : (tagged.markers ?? [])).filter(({ start }) => start >= 0);
    if (markers.length > MAX_MARKERS) warn(`it has more than ${MAX_MARKERS} markers, and the later ones are left out`);
    this.markers = markers
      .sort((a, b) => a.start - b.start)
      .slice(0, MAX_MARKERS)
      .map(({ name, start, end = start }, i) => ({ name: String(name || i + 1), start, ...(end > start && { end }) }));
    this.#warn = warn;
  }

  /** Asked anew each time, since a codec may improve its estimate as it reads. */
  get frames(): number {
    const { frames } = this.inner;
    return Number.isFinite(frames) ? Math.max(0, Math.round(frames)) : 0;
  }

  get loop(): LoopPoints | undefined {
    return this.loopWithin(this.frames);
  }

  /** The part of the loop that lies within so many frames, if any does. */
  loopWithin(frames: number): LoopPoints | undefined {
    const loop = this.inner.loop ?? this.#tagLoop;
    if (!loop) return undefined;
    const startFrame = Math.max(0, Math.round(loop.startFrame));
    const endFrame = Math.min(frames, Math.round(loop.endFrame));
    return endFrame > startFrame ? { startFrame, endFrame } : undefined;
  }

  read(): Promise<Float32Array[] | undefined> {
    return this.#attempt(async () => {
      const { inner } = this;
      for (let piece = await inner.read(); piece; piece = await inner.read()) {
        const frames = piece[0]?.length;
        if (piece.length !== inner.channels || piece.some((samples) => samples.length !== frames)) {
          throw new Error(`it did not give ${inner.channels} channels of equal length`);
        }
        if (silenceDamage({ channels: piece })) this.#warn("samples that are NaN or far too loud were silenced");
        if (frames > 0) return this.#routes ? route(piece, this.#routes) : piece;
      }
      return undefined;
    });
  }

  seek(frame: number): Promise<void> {
    return this.#attempt(() => this.inner.seek(frame > 0 ? Math.min(Math.floor(frame), Number.MAX_SAFE_INTEGER) : 0));
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.inner.close();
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
