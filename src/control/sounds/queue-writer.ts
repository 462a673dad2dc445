// The writing end of queues, which can be on any thread.
import { type Batch, BatchWriter } from "../../protocol/batch.ts";
import { Command, type QueueFormat } from "../../protocol/commands.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { SAMPLE_FORMATS } from "../../protocol/pcm.ts";
import type { Pipe, PipeEnd } from "../../protocol/pipe.ts";
import { arrayOf, RecordReader } from "../../protocol/records.ts";
import { Report } from "../../protocol/reports.ts";
import type { Vector } from "../../protocol/space.ts";
import type { MessagePort } from "../platform-types.ts";
import { boolean, choice, type Input, isVector, optional, options, parse, wrong } from "../schema.ts";
import { ByteParser, type PcmChunk, toChannels } from "./audio-buffer.ts";

/** A group's writer on its way to another thread. Post it with `[port]` as the transfer list, and open it there. */
export interface QueueGroupHandle {
  readonly port: MessagePort;
  /** @internal */
  readonly settings: Omit<PipeEnd, "port"> & QueueFormat & { readonly group: number };
}

/** `frames` are at the queues' rate. `monitor` is at the mixer's, is empty unless asked for, and lasts for the call. */
export type RenderDelegate = (frames: number, monitor: Float32Array) => void;

/** Writes to the queues of a group, straight to the render thread. Each is named by its key. */
export class QueueGroupWriter {
  /** In hertz. */
  readonly sampleRate: number;
  /** Whether the group has been unloaded, or its mixer closed. Writes are then dropped. */
  closed = false;
  /** For synced queues: the mixer's frame at which its latest block began. */
  blockFrame = 0;
  /** Called when a queue has room again, and when the writer closes. */
  onChange: (() => void) | undefined = undefined;
  readonly #group: number;
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();
  /** By key, for queues that hold any: frames. */
  readonly #queued = new Map<number, number>();
  readonly #delegates = new Set<RenderDelegate>();
  // What has been rendered since the delegates were last called.
  #frames = 0;
  #monitor = new Float32Array(0);
  #monitorFrames = 0;

  constructor(handle: QueueGroupHandle, openPipe: (end: PipeEnd) => Pipe) {
    if (typeof handle?.port?.postMessage !== "function" || !handle.settings) {
      throw wrong("handle", "what queue.transferWriter() returned", handle);
    }
    const { group, sampleRate, pacing, inbound, outbound } = handle.settings;
    this.sampleRate = sampleRate;
    this.#group = group;
    this.#pipe = openPipe({ port: handle.port as unknown as PipeEnd["port"], inbound, outbound });
    this.#pipe.listen(this.#take);
    // In Node, this is how a writer on any thread learns that the render thread has ended with no last word.
    handle.port.addEventListener("close", () => this.hangUp());
    if (pacing === "synced") Command.FollowBlocks.write(this.#batch, { group });
    this.flush();
  }

  /** For synced queues: calls `delegate` whenever the mixer has rendered more. Returns a function that removes it. */
  onRender(delegate: RenderDelegate): () => void {
    this.#delegates.add(delegate);
    return () => void this.#delegates.delete(delegate);
  }

  /** Frames that were written to a queue, and that it had not yet played when the mixer last reported. */
  queued(key: number): number {
    return this.#queued.get(key) ?? 0;
  }

  /** Appends mono samples, or one array a channel. They can be reused at once. */
  write(key: number, given: Float32Array | readonly Float32Array[]): void {
    const samples = given instanceof Float32Array ? [given] : given;
    Command.QueueSamples.write(this.#batch, { group: this.#group, queue: key, samples });
    this.#count(key, samples[0].length);
  }

  end(key: number): void {
    Command.EndQueue.write(this.#batch, { group: this.#group, queue: key });
  }

  /** Pads a queue with silence up to what `leader` holds, so that what both are written next plays in step. */
  align(key: number, leader: number): void {
    Command.AlignQueue.write(this.#batch, { group: this.#group, queue: key, leader });
  }

  /** Moves the voice that plays a queue, as `voice.setPosition` does. A position that is not finite is ignored. */
  place(key: number, position: Vector): void {
    if (!isVector(position)) return;
    const { x, y, z } = position;
    Command.PlaceQueue.write(this.#batch, { group: this.#group, queue: key, x, y, z });
  }

  /** Sends what has been written, which takes effect in one block. It follows the delegates by itself. */
  flush(keepsAlive = false): void {
    if (this.closed) this.#batch.clear();
    else this.#pipe.send(this.#batch);
    this.#pipe.keepAlive(keepsAlive);
  }

  /** Closes it. The renderer asks for that itself, unless it has died. */
  hangUp(): void {
    this.closed = true;
    this.#queued.clear();
    this.#pipe.close();
    this.onChange?.();
  }

  #count(key: number, frames: number): void {
    const queued = this.queued(key) + frames;
    if (queued > 0 && !this.closed) this.#queued.set(key, queued);
    else this.#queued.delete(key);
  }

  readonly #reports = new RecordReader(Report, {
    More: ({ feed, frames }) => this.#count(feed, -frames),
    Rendered: ({ frame, frames, samples }) => {
      this.blockFrame = frame;
      const end = this.#monitorFrames + samples.length;
      if (end > this.#monitor.length) {
        const larger = new Float32Array(2 * end);
        larger.set(this.#monitor);
        this.#monitor = larger;
      }
      this.#monitor.set(arrayOf(samples), this.#monitorFrames);
      this.#monitorFrames = end;
      this.#frames += frames;
    },
    HangUp: () => this.hangUp(),
  });

  readonly #take = (batch: Batch): void => {
    // The delegates wait for all that has arrived, so that a thread that has fallen behind catches up in one call.
    const isCallQueued = this.#frames > 0;
    this.#reports.read(batch);
    if (this.#frames > 0 && !isCallQueued) queueMicrotask(this.#callDelegates);
    this.onChange?.();
  };

  readonly #callDelegates = (): void => {
    const frames = this.#frames;
    const monitor = this.#monitor.subarray(0, this.#monitorFrames);
    this.#frames = this.#monitorFrames = 0;
    for (const delegate of this.#delegates) delegate(frames, monitor);
    this.flush();
  };
}

/** A queue's writer on its way to another thread. Post it with `[port]` as the transfer list, and open it there. */
export interface QueueWriterHandle extends QueueGroupHandle {
  /** @internal */
  readonly key: number;
}

const pipeFromOptions = options({
  /** How chunks of bytes are read: as interleaved samples of this type. Default `"float32"`. */
  format: optional(choice(SAMPLE_FORMATS), "float32"),
  /** Whether to end the queue when the stream ends. Default true. */
  end: optional(boolean, true),
});

/** For a queue writer's `pipeFrom`. */
export interface PipeFromOptions extends Input<typeof pipeFromOptions> {}

/** The most frames in one command, so that a command fits in a shared ring. */
const PIECE_FRAMES = 1024;

/** Writes audio straight to the render thread, from whichever thread opened it. */
export class QueueWriter {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  readonly #key: number;
  readonly #writer: QueueGroupWriter;
  /** The most frames that the renderer takes. */
  readonly #capacity: number;
  /** Writes that wait for room, oldest first. */
  readonly #backlog: { channels: readonly Float32Array[]; resolve(): void }[] = [];
  #ended = false;

  /** @internal It is among its mixer's `openWriters` until it closes, if that mixer is on this thread. */
  constructor(handle: QueueWriterHandle, openPipe: (end: PipeEnd) => Pipe, openWriters?: Set<{ hangUp(): void }>) {
    this.#writer = new QueueGroupWriter(handle, openPipe);
    const { sampleRate, channels, maxFrames, pacing } = handle.settings;
    this.sampleRate = sampleRate;
    this.channels = channels;
    this.#key = handle.key;
    this.#capacity = pacing === "live" ? Infinity : maxFrames;
    openWriters?.add(this.#writer);
    this.#writer.onChange = () => {
      if (this.closed) openWriters?.delete(this.#writer);
      this.#sendWhatFits();
    };
  }

  /** Whether the queue has been unloaded, or its mixer closed. Writes are then dropped. */
  get closed(): boolean {
    return this.#writer.closed;
  }

  /**
   * Queues audio, and resolves once all of it has been taken. That is at once unless the queue is full, and always for
   * a live queue. The chunk can be reused as soon as the call returns.
   */
  write(chunk: PcmChunk): Promise<void> {
    if (this.#ended) throw new TuttiError("closed", "The queue has been ended, and takes no more audio");
    const channels = toChannels(chunk, this.channels, this.sampleRate);
    if (this.closed) return Promise.resolve();
    const fits = this.#backlog.length === 0 && channels[0].length <= this.#room;
    return new Promise((resolve) => {
      this.#backlog.push({ channels: fits ? channels : channels.map((samples) => samples.slice()), resolve });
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
    const { format, end } = parse("pipeFrom", pipeFromOptions, options);
    const parser = new ByteParser(format, this.channels);
    const chunks = chunksOf(stream);
    try {
      for await (const chunk of chunks) {
        await this.write(chunk instanceof Uint8Array ? parser.parse(chunk) : chunk);
        if (this.closed) break;
      }
    } finally {
      if (end) this.end();
    }
  }

  get #room(): number {
    return this.closed ? Infinity : this.#capacity - this.#writer.queued(this.#key);
  }

  #sendWhatFits(): void {
    const backlog = this.#backlog;
    for (let write = backlog[0]; write; write = backlog[0]) {
      const { length } = write.channels[0];
      const frames = Math.min(length, this.#room);
      for (let start = 0; start < frames; start += PIECE_FRAMES) {
        const end = Math.min(frames, start + PIECE_FRAMES);
        this.#writer.write(
          this.#key,
          write.channels.map((samples) => samples.subarray(start, end)),
        );
      }
      write.channels = write.channels.map((samples) => samples.subarray(frames));
      if (frames < length) break;
      backlog.shift();
      write.resolve();
    }
    if (this.#ended && backlog.length === 0) this.#writer.end(this.#key);
    this.#writer.flush(backlog.length > 0);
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
