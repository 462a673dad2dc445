import { addSamples, BatchWriter, forEachRecord } from "../protocol/batch.ts";
import { Command } from "../protocol/commands.ts";
import { TuttiError } from "../protocol/errors.ts";
import { Request } from "../protocol/events.ts";
import type { Pipe, PipeEnd } from "../protocol/pipe.ts";
import { SAMPLE_FORMATS, type SampleFormat } from "../protocol/sample-format.ts";
import { checkChoice, checkOptions, wrong } from "./check.ts";
import { ByteParser, type PcmChunk, toChannels } from "./pcm-chunks.ts";
import type { MessagePort } from "./platform-types.ts";

/** A queue's writer on its way to another thread. Post it with `[port]` as the transfer list, and open it there. */
export interface QueueWriterHandle {
  readonly port: MessagePort;
  /** @internal */
  readonly settings: Omit<PipeEnd, "port"> & {
    id: number;
    sampleRate: number;
    channels: number;
    maxFrames: number;
    live: boolean;
  };
}

/** For a queue writer's `pipeFrom`. */
export interface PipeFromOptions {
  /** How chunks of bytes are read: as interleaved samples of this type. Default `"float32"`. */
  format?: SampleFormat;
  /** Whether to end the queue when the stream ends. Default true. */
  end?: boolean;
}

interface PendingWrite {
  channels: readonly Float32Array[];
  resolve(): void;
}

/** The most frames in one command, so that a command fits in a shared ring. */
const PIECE_FRAMES = 1024;

/** Writes audio straight to the render thread, from whichever thread opened it. */
export class QueueWriter {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  readonly #id: number;
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();
  readonly #pending: PendingWrite[] = [];
  /** Frames that the renderer has room for. */
  #room: number;
  #ended = false;
  #closed = false;

  /** @internal */
  constructor(handle: QueueWriterHandle, openPipe: (end: PipeEnd) => Pipe) {
    if (typeof handle?.port?.postMessage !== "function" || !handle.settings) {
      throw wrong("handle", "what queue.transferWriter() returned", handle);
    }
    const { id, sampleRate, channels, maxFrames, live, inbound, outbound } = handle.settings;
    this.sampleRate = sampleRate;
    this.channels = channels;
    this.#id = id;
    this.#room = live ? Number.POSITIVE_INFINITY : maxFrames;
    this.#pipe = openPipe({ port: handle.port as unknown as PipeEnd["port"], inbound, outbound });
    this.#pipe.listen((batch) => forEachRecord(batch, (code, values) => this.#onRequest(code, values[1])));
  }

  /** Whether the queue has been unloaded, or its mixer closed. Writes are then dropped. */
  get closed(): boolean {
    return this.#closed;
  }

  /**
   * Queues audio, and resolves once all of it has been taken. That is at once unless the queue is full, and always for
   * a live queue. The chunk can be reused as soon as the call returns.
   */
  write(chunk: PcmChunk): Promise<void> {
    if (this.#ended) throw new TuttiError("closed", "The queue has been ended, and takes no more audio");
    const channels = toChannels(chunk, this.channels, this.sampleRate);
    if (this.#closed) return Promise.resolve();
    const fits = this.#pending.length === 0 && channels[0].length <= this.#room;
    return new Promise((resolve) => {
      this.#pending.push({ channels: fits ? channels : channels.map((samples) => samples.slice()), resolve });
      this.#sendWhatFits();
    });
  }

  /** Says that nothing more will come. The voice plays out what is queued, and ends as `"finished"`. */
  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#sendWhatFits();
  }

  /** Writes all chunks of a Node stream, a web stream or any async iterable, no faster than they play. */
  async pipeFrom(
    stream: AsyncIterable<PcmChunk | Uint8Array> | ReadableStream<PcmChunk | Uint8Array>,
    options: PipeFromOptions = {},
  ): Promise<void> {
    const { format = "float32", end = true } = checkOptions("pipeFrom's options", options, ["format", "end"]);
    const parser = new ByteParser(checkChoice("format", format, SAMPLE_FORMATS), this.channels);
    const chunks = chunksOf(stream);
    try {
      for await (const chunk of chunks) {
        await this.write(chunk instanceof Uint8Array ? parser.parse(chunk) : chunk);
        if (this.#closed) break;
      }
    } finally {
      if (end) this.end();
    }
  }

  #onRequest(code: number, frames: number): void {
    if (code === Request.More) {
      this.#room += frames;
      this.#sendWhatFits();
      return;
    }
    this.#closed = true;
    this.#pipe.close();
    for (const { resolve } of this.#pending.splice(0)) resolve();
  }

  #sendWhatFits(): void {
    if (this.#closed) return;
    for (let write = this.#pending[0]; write; write = this.#pending[0]) {
      const { length } = write.channels[0];
      const frames = Math.min(length, this.#room);
      for (let start = 0; start < frames; start += PIECE_FRAMES) {
        addSamples(
          this.#batch,
          Command.FeedSamples,
          this.#id,
          write.channels,
          start,
          Math.min(PIECE_FRAMES, frames - start),
        );
      }
      this.#room -= frames;
      write.channels = write.channels.map((samples) => samples.subarray(frames));
      if (frames < length) break;
      this.#pending.shift();
      write.resolve();
    }
    if (this.#ended && this.#pending.length === 0) this.#batch.addPair(Command.FeedEnd, this.#id, 0);
    this.#pipe.send(this.#batch);
    this.#pipe.keepAlive(this.#pending.length > 0);
  }
}

function chunksOf<T>(stream: AsyncIterable<T> | ReadableStream<T>): AsyncIterable<T> {
  if (typeof (stream as AsyncIterable<T>)?.[Symbol.asyncIterator] === "function") return stream as AsyncIterable<T>;
  if (typeof (stream as ReadableStream<T>)?.getReader !== "function")
    throw wrong("stream", "a readable stream", stream);
  // Not every browser's streams can be iterated.
  const reader = (stream as ReadableStream<T>).getReader();
  const next = (): Promise<IteratorResult<T>> => reader.read() as Promise<IteratorResult<T>>;
  const cancel = async (): Promise<IteratorResult<T>> => ({ done: true, value: await reader.cancel() });
  return { [Symbol.asyncIterator]: () => ({ next, return: cancel }) };
}
