import { createBlock } from "../dsp/blocks.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";

/** Takes a tap's frames in order, with none missing: one array a channel, which are its to keep. */
export type SampleSink = (channels: Float32Array[], startFrame: number) => void;

/** Gathers a tap's blocks, and hands them on in one piece. */
export class SampleStream {
  /** Frames from this one on came after the tap was closed. */
  endFrame = Number.POSITIVE_INFINITY;
  readonly #sink: SampleSink;
  readonly #channels: number;
  readonly #blocks: Float32Array[] = [];
  /** Of the first block that is held. */
  #blockFrame = 0;
  /** Frames before this have been handed on, or came before the tap was opened. */
  #nextFrame: number;

  constructor(sink: SampleSink, channels: number, firstFrame: number) {
    this.#sink = sink;
    this.#channels = channels;
    this.#nextFrame = firstFrame;
  }

  take(frame: number, samples: Float64Array): void {
    if (this.#blocks.length === 0) this.#blockFrame = frame;
    this.#blocks.push(new Float32Array(samples));
  }

  deliverUpTo(limit: number): void {
    const origin = this.#blockFrame;
    const start = Math.max(this.#nextFrame, origin);
    const end = Math.min(limit, this.endFrame, origin + this.#blocks.length * BLOCK_FRAMES);
    if (end <= start) return;
    const channels = createBlock(this.#channels, end - start);
    for (const [index, block] of this.#blocks.entries()) {
      const offset = origin + index * BLOCK_FRAMES - start;
      const last = Math.min(BLOCK_FRAMES, end - start - offset);
      for (const [channel, samples] of channels.entries()) {
        for (let i = Math.max(0, -offset); i < last; i++) samples[offset + i] = block[channel * BLOCK_FRAMES + i];
      }
    }
    this.#blockFrame += this.#blocks.splice(0, Math.floor((end - origin) / BLOCK_FRAMES)).length * BLOCK_FRAMES;
    this.#nextFrame = end;
    this.#sink(channels, start);
  }
}
