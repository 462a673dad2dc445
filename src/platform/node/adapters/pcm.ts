import type { MessagePort } from "node:worker_threads";
import { WavSampleEncoder } from "../../../codecs/wav-writer.ts";
import type { OutputAdapter } from "../../../control/output-node.ts";
import type { SampleFormat } from "../../../protocol/sample-format.ts";
import { LastingFailure } from "../output/contract.ts";
import { Chunker } from "./chunker.ts";
import { clockedRoom } from "./silent.ts";

export const ReaderState = { Ready: 0, Behind: 1, Gone: 2 } as const;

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
    // The chunks are interleaved already.
    const encoder = new WavSampleEncoder({ sampleRate, channels: 1, format });
    const chunker = new Chunker(chunkFrames, channels, (chunk) => port.postMessage(encoder.encode([chunk])));
    const take = clockedRoom(sampleRate, chunkFrames, CATCH_UP_SECONDS * sampleRate);
    return {
      sampleRate,
      channels,
      bufferFrames: Number.POSITIVE_INFINITY,
      latencyFrames: chunkFrames,
      write(samples: Float32Array) {
        checkReader(reader);
        const frames = take(samples.length / channels);
        chunker.add(samples.subarray(0, frames * channels));
        return frames;
      },
      close() {},
    };
  },
};

export default pcm;
