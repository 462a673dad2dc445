import { type Batch, BatchWriter, forEachRecord } from "../protocol/batch.ts";
import { Command } from "../protocol/commands.ts";
import { Request } from "../protocol/events.ts";
import type { Pipe, PipeEnd } from "../protocol/pipe.ts";
import { isVector, type Vector, wrong } from "./check.ts";
import type { MessagePort } from "./platform-types.ts";

/** A bank's writer on its way to another thread. Post it with `[port]` as the transfer list, and open it there. */
export interface QueueBankHandle {
  readonly port: MessagePort;
  /** @internal */
  readonly settings: Omit<PipeEnd, "port"> & { id: number; sampleRate: number };
}

/** `frames` are at the bank's rate. `monitor` is at the mixer's, is empty unless asked for, and lasts for the call. */
export type RenderDelegate = (frames: number, monitor: Float32Array) => void;

/** Writes to the queues of a bank, straight to the render thread. */
export class QueueBankWriter {
  /** In hertz. */
  readonly sampleRate: number;
  readonly #id: number;
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();
  /** By key, for queues that hold any: frames. */
  readonly #queued = new Map<number, number>();
  readonly #delegates = new Set<RenderDelegate>();
  // What has been rendered since the delegates were last called.
  #frames = 0;
  #monitor = new Float32Array(1024);
  #monitorFrames = 0;
  #closed = false;

  /** @internal */
  constructor(handle: QueueBankHandle, openPipe: (end: PipeEnd) => Pipe) {
    if (typeof handle?.port?.postMessage !== "function" || !handle.settings) {
      throw wrong("handle", "what bank.transferWriter() returned", handle);
    }
    const { id, sampleRate, inbound, outbound } = handle.settings;
    this.sampleRate = sampleRate;
    this.#id = id;
    this.#pipe = openPipe({ port: handle.port as unknown as PipeEnd["port"], inbound, outbound });
    this.#pipe.listen((batch) => this.#take(batch));
    this.#batch.addPair(Command.BankListen, id, 0);
    this.flush();
  }

  /** Whether the bank has been unloaded, or its mixer closed. Writes are then dropped. */
  get closed(): boolean {
    return this.#closed;
  }

  /** Calls `delegate` whenever the mixer has rendered more. Returns a function that removes it. */
  onRender(delegate: RenderDelegate): () => void {
    if (typeof delegate !== "function") throw wrong("delegate", "a function", delegate);
    this.#delegates.add(delegate);
    return () => void this.#delegates.delete(delegate);
  }

  /** Frames that were written to a queue, and that it had not yet played when the mixer last reported. */
  queued(key: number): number {
    return this.#queued.get(key) ?? 0;
  }

  /** Appends to a queue, which fades out when it has under 5 ms left. The samples can be reused at once. */
  write(key: number, samples: Float32Array): void {
    if (!(samples instanceof Float32Array)) throw wrong("samples", "a Float32Array", samples);
    const at = this.#add(Command.BankSamples, key, samples.length);
    this.#batch.words.set(samples, at);
    if (samples.length > 0) this.#queued.set(key, this.queued(key) + samples.length);
  }

  /** Pads a queue with silence up to what `leader` holds, so that what both are written next plays in step. */
  align(key: number, leader: number): void {
    const at = this.#add(Command.BankAlign, key, 1);
    this.#batch.words[at] = leader;
  }

  /** Moves the voice that plays a queue, as `voice.setPosition` does. A position that is not finite is ignored. */
  place(key: number, position: Vector): void {
    if (!isVector(position)) return;
    const at = this.#add(Command.BankPlace, key, 3);
    const { words } = this.#batch;
    words[at] = position.x;
    words[at + 1] = position.y;
    words[at + 2] = position.z;
  }

  /** Sends the writes and places so far, which take effect in one block. It follows the delegates by itself. */
  flush(): void {
    if (this.#closed) this.#batch.clear();
    else this.#pipe.send(this.#batch);
  }

  /** Returns the index of the record's own `count` numbers. */
  #add(code: number, key: number, count: number): number {
    if (!Number.isInteger(key) || key < 0) throw wrong("key", "the key of one of the bank's queues", key);
    const at = this.#batch.add(code, 2 + count);
    this.#batch.words[at] = this.#id;
    this.#batch.words[at + 1] = key;
    return at + 2;
  }

  #take(batch: Batch): void {
    // The delegates wait for all that has arrived, so that a thread that has fallen behind catches up in one call.
    const isCallQueued = this.#frames > 0;
    forEachRecord(batch, (code, values) => {
      if (code === Request.More) this.#free(values[0], values[1]);
      else if (code === Request.Rendered) this.#noteBlock(values);
      else this.#close();
    });
    if (this.#frames > 0 && !isCallQueued) queueMicrotask(this.#callDelegates);
  }

  #free(key: number, frames: number): void {
    const left = this.queued(key) - frames;
    if (left > 0) this.#queued.set(key, left);
    else this.#queued.delete(key);
  }

  #noteBlock(values: Float64Array): void {
    const end = this.#monitorFrames + values.length - 1;
    if (end > this.#monitor.length) {
      const larger = new Float32Array(2 * end);
      larger.set(this.#monitor);
      this.#monitor = larger;
    }
    this.#monitor.set(values.subarray(1), this.#monitorFrames);
    this.#monitorFrames = end;
    this.#frames += values[0];
  }

  #close(): void {
    this.#closed = true;
    this.#queued.clear();
    this.#pipe.close();
  }

  readonly #callDelegates = (): void => {
    const frames = this.#frames;
    const monitor = this.#monitor.subarray(0, this.#monitorFrames);
    this.#frames = this.#monitorFrames = 0;
    for (const delegate of this.#delegates) delegate(frames, monitor);
    this.flush();
  };
}
