import { type AudioBuffer, createAudioBuffer } from "./audio-buffer.ts";

/** Pieces of planar audio in order, of which only the newest frames are kept. */
export class PieceQueue {
  readonly #mostFrames: number;
  readonly #pieces: Float32Array[][] = [];
  #frames = 0;

  constructor(mostFrames: number) {
    this.#mostFrames = mostFrames;
  }

  /** Returns whether old frames had to make way. */
  push(piece: Float32Array[]): boolean {
    this.#pieces.push(piece);
    this.#frames += piece[0].length;
    if (this.#frames <= this.#mostFrames) return false;
    while (this.#frames - this.#pieces[0][0].length >= this.#mostFrames) this.shift();
    const excess = this.#frames - this.#mostFrames;
    this.#pieces[0] = this.#pieces[0].map((samples) => samples.subarray(excess));
    this.#frames -= excess;
    return true;
  }

  shift(): Float32Array[] | undefined {
    const piece = this.#pieces.shift();
    this.#frames -= piece?.[0].length ?? 0;
    return piece;
  }

  clear(): void {
    this.#pieces.length = this.#frames = 0;
  }

  join(sampleRate: number, channels: number): AudioBuffer {
    const buffer = createAudioBuffer(sampleRate, channels, this.#frames);
    let frame = 0;
    for (const piece of this.#pieces) {
      for (const [channel, samples] of piece.entries()) buffer.getChannelData(channel).set(samples, frame);
      frame += piece[0].length;
    }
    return buffer;
  }
}
