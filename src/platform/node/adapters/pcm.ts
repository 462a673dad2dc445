// The PCM output: an adapter on the device thread, and the game thread's end, which owns the stream.

import type { Writable } from "node:stream";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { WavSampleEncoder } from "../../../codecs/wav-writer.ts";
import type { OutputAdapter, PcmOutput } from "../../../control/output-node.ts";
import type { RenderConfig } from "../../../protocol/limits.ts";
import { SAMPLE_BYTES, type SampleFormat } from "../../../protocol/pcm.ts";
import { LastingFailure } from "../packages.ts";
import { pollPort } from "../workers.ts";
import { Chunker } from "./streams.ts";

const ReaderState = { Ready: 0, Behind: 1, Gone: 2 } as const;

export interface PcmOptions {
  /** Takes the bytes to the game thread, which owns the stream. */
  readonly port: MessagePort;
  readonly format: SampleFormat;
  /** One `ReaderState`, in shared memory. */
  readonly reader: Int32Array;
}

const CHUNK_SECONDS = 0.01;
/** After a delay of up to this many seconds it hurries, so that the stream's length stays true to the clock. */
const CATCH_UP_SECONDS = 2;

function checkReader(reader: Int32Array): void {
  const state = Atomics.load(reader, 0);
  if (state === ReaderState.Gone) throw new LastingFailure("its stream has closed");
  if (state === ReaderState.Behind) throw new Error("the stream's reader has fallen behind");
}

/** Raw samples at the pace of the clock. A late renderer is waited for, so the stream never has a gap. */
const pcm: OutputAdapter<PcmOptions> = {
  name: "pcm",
  open({ sampleRate, channels, options: { port, format, reader } }) {
    checkReader(reader);
    const chunkFrames = Math.round(CHUNK_SECONDS * sampleRate);
    // The chunks are interleaved already, so to the encoder they are one channel at a higher rate.
    const encoder = new WavSampleEncoder({ sampleRate: sampleRate * channels, channels: 1, format });
    const chunker = new Chunker(chunkFrames, channels, (chunk) => port.postMessage(encoder.encode([chunk])));
    /** When, by the clock, the frames that have been written so far end. In milliseconds. */
    let writtenUntil: number | undefined;
    return {
      sampleRate,
      channels,
      bufferFrames: Number.POSITIVE_INFINITY,
      latencyFrames: chunkFrames,
      write(samples: Float32Array) {
        checkReader(reader);
        const now = performance.now();
        writtenUntil = Math.max(writtenUntil ?? now, now - 1000 * CATCH_UP_SECONDS);
        const room = Math.max(0, Math.floor(chunkFrames + ((now - writtenUntil) * sampleRate) / 1000));
        const frames = Math.min(room, samples.length / channels);
        writtenUntil += (1000 * frames) / sampleRate;
        chunker.add(samples.subarray(0, frames * channels));
        return frames;
      },
      close() {},
    };
  },
};

export default pcm;

/** Seconds that may wait for a slow reader. Beyond them audio is dropped, so that memory stays bounded. */
const BACKLOG_SECONDS = 5;

/** The game thread's end of the PCM output. It only passes bytes on, so a blocked game delays them and loses none. */
export class PcmOutlet {
  /** For the adapter. Its port must be transferred. */
  readonly options: PcmOptions;
  readonly #stream: Writable;
  readonly #port: MessagePort;
  readonly #ends: boolean;
  readonly #backlogBytes: number;
  /** Bytes that the stream has not passed on yet. */
  #waitingBytes = 0;

  constructor(output: PcmOutput, { sampleRate, channels }: RenderConfig) {
    const stream = output.stream as Writable;
    const { format = "float32", end = stream !== process.stdout } = output;
    this.#ends = end;
    this.#stream = stream;
    this.#backlogBytes = BACKLOG_SECONDS * sampleRate * channels * SAMPLE_BYTES[format];
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.options = { port: port2, format, reader: new Int32Array(new SharedArrayBuffer(4)) };
    port1.on("message", this.#write);
    // Without a listener, a reader that quits would end the game with EPIPE.
    stream.on("error", this.#onGone);
  }

  close(): void {
    for (let bytes = pollPort(this.#port as never); bytes; bytes = pollPort(this.#port as never)) {
      this.#write(bytes as Uint8Array);
    }
    this.#port.close();
    if (this.#ends) this.#stream.end();
    else if (this.#waitingBytes === 0) this.#stream.off("error", this.#onGone);
  }

  readonly #onGone = (): void => void Atomics.store(this.options.reader, 0, ReaderState.Gone);

  readonly #write = (bytes: Uint8Array): void => {
    const { reader } = this.options;
    if (!this.#stream.writable) {
      this.#onGone();
      return;
    }
    this.#waitingBytes += bytes.length;
    if (this.#waitingBytes > this.#backlogBytes)
      Atomics.compareExchange(reader, 0, ReaderState.Ready, ReaderState.Behind);
    this.#stream.write(bytes, () => {
      this.#waitingBytes -= bytes.length;
      if (this.#waitingBytes === 0) Atomics.compareExchange(reader, 0, ReaderState.Behind, ReaderState.Ready);
    });
  };
}
