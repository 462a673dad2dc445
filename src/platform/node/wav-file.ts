import { closeSync, fstatSync, ftruncateSync, openSync, writeSync } from "node:fs";
import { type WavLayout, WavSampleEncoder, wavFrameBytes, wavHeader, wavPadBytes } from "../../codecs/wav-writer.ts";
import { createBlock } from "../../dsp/blocks.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";

/** Samples and the header are written this often, in seconds of audio. It is the most that a killed process loses. */
const FLUSH_SECONDS = 0.1;

/** A WAV file that grows, and is valid all the while. Its methods block, and throw what the file system does. */
export class WavFile {
  /** Those that have been written. */
  frames = 0;
  readonly #layout: WavLayout;
  readonly #descriptor: number;
  readonly #headerBytes: number;
  readonly #frameBytes: number;
  readonly #encoder: WavSampleEncoder;
  readonly #waiting: Float32Array[];
  #waitingFrames = 0;

  constructor(path: string, layout: WavLayout, flags: "w" | "wx", mode?: number) {
    const capacity = Math.ceil(FLUSH_SECONDS * layout.sampleRate) + BLOCK_FRAMES;
    this.#layout = layout;
    this.#headerBytes = wavHeader(layout, 0).length;
    this.#frameBytes = wavFrameBytes(layout);
    this.#encoder = new WavSampleEncoder(layout);
    this.#waiting = createBlock(layout.channels, capacity);
    this.#descriptor = openSync(path, flags, mode);
  }

  /** Takes up to a block: the samples of each channel in turn. */
  append(samples: Float64Array): void {
    const frames = samples.length / this.#waiting.length;
    if (this.#waitingFrames + frames > this.#waiting[0].length) this.flush();
    for (const [channel, waiting] of this.#waiting.entries()) {
      waiting.set(samples.subarray(channel * frames, (channel + 1) * frames), this.#waitingFrames);
    }
    this.#waitingFrames += frames;
  }

  /** Takes back the last frames. */
  rewind(frames: number): void {
    const unwritten = Math.min(frames, this.#waitingFrames);
    this.#waitingFrames -= unwritten;
    this.frames -= frames - unwritten;
  }

  flush(): void {
    const frames = this.#waitingFrames;
    this.#waitingFrames = 0;
    this.write(this.#waiting, frames);
  }

  /** The samples go first, so that the header never promises more than is there. */
  write(channels: readonly Float32Array[], frames = channels[0].length): void {
    const start = this.frames;
    this.#put(this.#encoder.encode(channels, frames), this.#offsetOf(start), (bytes) => {
      this.frames = start + Math.floor(bytes / this.#frameBytes);
    });
    this.#put(wavHeader(this.#layout, this.frames), 0);
  }

  finish(): void {
    this.flush();
    this.#put(new Uint8Array(wavPadBytes(this.#layout, this.frames)), this.#offsetOf(this.frames));
    this.#close();
  }

  /** Closes the file after a failure, with every whole frame that needs no more room. */
  salvage(): void {
    this.frames -= wavPadBytes(this.#layout, this.frames);
    try {
      this.#put(wavHeader(this.#layout, this.frames), 0);
      this.#close();
    } catch {
      // The last header that was written still holds, and the descriptor is closed with its thread.
    }
  }

  #offsetOf(frame: number): number {
    return this.#headerBytes + frame * this.#frameBytes;
  }

  #close(): void {
    const length = this.#offsetOf(this.frames) + wavPadBytes(this.#layout, this.frames);
    if (fstatSync(this.#descriptor).size > length) ftruncateSync(this.#descriptor, length);
    closeSync(this.#descriptor);
  }

  /** A disk that is filling up takes part of a write, and refuses only the next. */
  #put(bytes: Uint8Array, offset: number, onProgress?: (bytes: number) => void): void {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.#descriptor, bytes, done, bytes.length - done, offset + done);
      onProgress?.(done);
    }
  }
}
