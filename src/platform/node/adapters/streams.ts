// What the adapters share that write to a Node stream.
import type { Writable } from "node:stream";
import type { Speaker } from "../../../dsp/channel-layouts.ts";

/** Gathers interleaved samples into chunks of one size. */
export class Chunker {
  readonly #onChunk: (chunk: Float32Array) => void;
  #chunk: Float32Array;
  #filled = 0;

  /** `onChunk` may keep its chunk. */
  constructor(frames: number, channels: number, onChunk: (chunk: Float32Array) => void) {
    this.#chunk = new Float32Array(frames * channels);
    this.#onChunk = onChunk;
  }

  /** Samples that complete the next chunk. */
  get missing(): number {
    return this.#chunk.length - this.#filled;
  }

  add(samples: Float32Array): void {
    for (let done = 0; done < samples.length; ) {
      const length = Math.min(this.missing, samples.length - done);
      this.#chunk.set(samples.subarray(done, done + length), this.#filled);
      this.#filled += length;
      done += length;
      if (this.missing > 0) return;
      const full = this.#chunk;
      this.#chunk = new Float32Array(full.length);
      this.#filled = 0;
      this.#onChunk(full);
    }
  }
}

const ALSA_ORDER: readonly Speaker[] = ["L", "R", "BL", "BR", "C", "LFE", "SL", "SR"];

/** The order of channels for a library that hands them to the system as they are. */
export const systemOrder = (channels: number): readonly Speaker[] | undefined =>
  process.platform === "linux" && channels >= 6 ? ALSA_ORDER.slice(0, channels) : undefined;

/** Only in a process of its own. ALSA's PulseAudio plugin stalls if the server's buffer is not the one it asked for. */
export function keepAlsaBuffer(): void {
  delete process.env.PULSE_LATENCY_MSEC;
}

/** A device's `write` for a stream that the device paces. One chunk is being written while the next is gathered. */
export function writerTo(stream: Writable, chunkFrames: number, channels: number): (samples: Float32Array) => number {
  let unwritten = 0;
  const chunker = new Chunker(chunkFrames, channels, (chunk) => {
    unwritten++;
    stream.write(Buffer.from(chunk.buffer), () => unwritten--);
  });
  return (samples) => {
    const room = unwritten === 0 ? chunker.missing + chunkFrames * channels : unwritten === 1 ? chunker.missing : 0;
    const taken = samples.subarray(0, room);
    chunker.add(taken);
    return taken.length / channels;
  };
}
