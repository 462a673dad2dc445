import { type AudioBuffer, createAudioBuffer } from "./audio-buffer.ts";
import type { SampleSink, TapHandle } from "./taps.ts";

/** A recording in memory. */
export class Recording {
  readonly #sampleRate: number;
  readonly #channels: number;
  readonly #tap: TapHandle;
  readonly #pieces: Float32Array[][] = [];
  #result: Promise<AudioBuffer> | undefined;

  /** @internal */
  constructor(sampleRate: number, channels: number, open: (sink: SampleSink) => TapHandle) {
    this.#sampleRate = sampleRate;
    this.#channels = channels;
    this.#tap = open((piece) => this.#pieces.push(piece));
  }

  /** Resolves with all that was recorded, also after the mixer has closed. */
  stop(): Promise<AudioBuffer> {
    this.#tap.close();
    this.#result ??= this.#tap.closed.then(() => this.#join());
    return this.#result;
  }

  #join(): AudioBuffer {
    const length = this.#pieces.reduce((frames, [samples]) => frames + samples.length, 0);
    const buffer = createAudioBuffer(this.#sampleRate, this.#channels, length);
    let frame = 0;
    for (const piece of this.#pieces.splice(0)) {
      for (const [channel, samples] of piece.entries()) buffer.getChannelData(channel).set(samples, frame);
      frame += piece[0].length;
    }
    return buffer;
  }
}
