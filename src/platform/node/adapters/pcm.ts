// The PCM output: an adapter on the device thread, and the game thread's end, which owns the stream.

import type { Writable } from "node:stream";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { wavFrameBytes } from "../../../codecs/wav-writer.ts";
import type { OutputAdapter, PcmOutput } from "../../../control/output-node.ts";
import type { RenderConfig } from "../../../protocol/limits.ts";
import type { SampleFormat } from "../../../protocol/pcm.ts";
import { LastingFailure } from "../packages.ts";
import { pollPort } from "../workers.ts";
import { chunkEncoder } from "./common.ts";

const ReaderState = { Ready: 0, Behind: 1, Gone: 2 } as const;

interface PcmOptions {
  /** Takes the bytes to the game thread. It must be transferred. */
  readonly port: MessagePort;
  readonly format: SampleFormat;
  /** One `ReaderState`, in shared memory. */
  readonly reader: Int32Array;
}

const CHUNK_SECONDS = 0.01;
/** After a delay of up to this many seconds it hurries, so that the stream's length stays true to the clock. */
const CATCH_UP_SECONDS = 2;
/** Seconds that may wait for a slow reader. Beyond them audio is dropped, so that memory stays bounded. */
const BACKLOG_SECONDS = 5;

function checkReader(reader: Int32Array): void {
  const state = Atomics.load(reader, 0);
  if (state === ReaderState.Gone) throw new LastingFailure("its stream has closed");
  if (state === ReaderState.Behind) throw new Error("the stream's reader has fallen behind");
}

/** Raw samples at the pace of the clock. A late renderer is waited for, so the stream never has a gap. */
export default {
  name: "pcm",
  open({ sampleRate, channels, options: { port, format, reader } }) {
    checkReader(reader);
    const chunkFrames = Math.round(CHUNK_SECONDS * sampleRate);
    const encode = chunkEncoder({ sampleRate, channels, format }, chunkFrames, (bytes) => port.postMessage(bytes));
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
        encode(samples.subarray(0, frames * channels));
        return frames;
      },
      close() {},
    };
  },
} satisfies OutputAdapter<PcmOptions>;

/** The game thread's end. It only passes bytes on, so a blocked game delays them and loses none. */
export function openOutlet(output: PcmOutput, config: RenderConfig): { options: PcmOptions; close(): void } {
  const stream = output.stream as Writable;
  const { format = "float32", end = stream !== process.stdout } = output;
  const backlogBytes = BACKLOG_SECONDS * config.sampleRate * wavFrameBytes({ ...config, format });
  const reader = new Int32Array(new SharedArrayBuffer(4));
  const { port1, port2 } = new MessageChannel();
  let waitingBytes = 0;
  const onGone = (): void => void Atomics.store(reader, 0, ReaderState.Gone);
  const write = (bytes: Uint8Array): void => {
    if (!stream.writable) return void onGone();
    waitingBytes += bytes.length;
    if (waitingBytes > backlogBytes) Atomics.compareExchange(reader, 0, ReaderState.Ready, ReaderState.Behind);
    stream.write(bytes, () => {
      waitingBytes -= bytes.length;
      if (waitingBytes === 0) Atomics.compareExchange(reader, 0, ReaderState.Behind, ReaderState.Ready);
    });
  };
  port1.on("message", write);
  // Without a listener, a reader that quits would end the game with EPIPE.
  stream.on("error", onGone);
  return {
    options: { port: port2, format, reader },
    close() {
      for (let bytes = pollPort(port1 as never); bytes; bytes = pollPort(port1 as never)) write(bytes as Uint8Array);
      port1.close();
      if (end) stream.end();
      else if (waitingBytes === 0) stream.off("error", onGone);
    },
  };
}
