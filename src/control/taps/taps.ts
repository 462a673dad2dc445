import { createBlock } from "../../dsp/blocks.ts";
import { Command } from "../../protocol/commands.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";
import { arrayOf } from "../../protocol/records.ts";
import { Status } from "../../protocol/reports.ts";
import type { Platform } from "../host.ts";
import type { Link, Row } from "../link.ts";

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

/** The game thread's end of a tap. */
export interface TapReader {
  /** Keeps a report's values, which are valid during the call only. */
  take(frame: number, values: Float64Array): void;
  /** Hands on what it has kept. */
  deliverUpTo(frame: number): void;
}

/** An open tap. */
export interface TapHandle {
  /** Frames up to the moment of closing still arrive. */
  close(): void;
  /** Calls back right after the last frame, also when the owner or the mixer goes first. */
  whenClosed(callback: () => void): void;
}

/** A tap whose frames go to another thread. It starts with its gate shut. */
export interface PipeTapHandle extends TapHandle {
  gate(passing: boolean): void;
}

/** What the mixer waits for, of the thread at the end of a pipe tap. */
export interface PipeConsumer {
  /** Resolves when it is ready for more. */
  readonly catchUp: () => Promise<void>;
  readonly finished: Promise<unknown>;
}

/** Meters may skip readings older than this, so that they catch up after a stall. */
const STALE_SECONDS = 0.25;

/** The game thread's end of every tap.  */
export class Taps {
  readonly link: Link;
  /** Hands on reports once all that have arrived are taken, so that a slow delegate gets fewer, longer pieces. */
  readonly deliverSoon: () => void;
  /** An offline mixer waits for its delegates, so they are never paced and miss no reading. */
  readonly isLive: boolean;
  /** One for each file and stream. It resolves when that is ready for more. */
  readonly waits = new Set<() => Promise<void>>();
  readonly #open = new Map<number, { reader: TapReader | undefined; onClosed: (() => void)[] }>();
  readonly #pipes = new Map<PipeTapHandle, PipeConsumer>();
  #deliveryIsLate: (() => boolean) | undefined;

  #nextId = 0;

  constructor(link: Link, platform: Platform) {
    this.link = link;
    this.isLive = link.host.takenFrame === Number.POSITIVE_INFINITY;
    this.deliverSoon = this.isLive
      ? platform.paced((isLate) => this.#deliver(isLate))
      : () => void Promise.resolve().then(() => this.#deliver());
    link.on({
      Tapped: ({ tap, frame, samples }) => {
        this.#open.get(tap)?.reader?.take(frame, arrayOf(samples));
        this.deliverSoon();
      },
      TapClosed: ({ tap }) => this.#markClosed(tap),
    });
  }

  /** `send` sends the command that opens it. The tap of an owner that is gone is closed from the start. */
  open(owner: Row, reader: TapReader | undefined, send: (tap: number) => void): TapHandle {
    const id = this.#nextId++;
    if (owner.owned && !this.link.closed) {
      this.#open.set(id, { reader, onClosed: [] });
      send(id);
    }
    return {
      close: () => {
        if (this.#open.has(id)) this.link.send(Command.CloseTap, { tap: id });
      },
      whenClosed: (callback) => {
        if (this.#open.has(id)) this.#open.get(id)?.onClosed.push(callback);
        else callback();
      },
    };
  }

  openSamples(submix: Row, sink: SampleSink): TapHandle {
    const { host } = this.link;
    const replay = this.#framesAhead > 0;
    const stream = new SampleStream(sink, host.config.channels, replay ? host.takenFrame : 0);
    const tap = this.open(submix, stream, (tap) =>
      this.link.send(Command.OpenSampleTap, { tap, chain: submix.id, replay }),
    );
    const close = (): void => {
      stream.endFrame = Math.min(stream.endFrame, host.takenFrame);
      tap.close();
    };
    return { ...tap, close };
  }

  openPipe(submix: Row, end: PipeEnd, consumer: PipeConsumer): PipeTapHandle {
    const { link } = this;
    const id = this.#nextId;
    const tap = this.open(submix, undefined, (tap) =>
      link.send(Command.OpenPipeTap, { tap, submix: submix.id, reader: end }, [end.port]),
    );
    const gate = (passing: boolean): void =>
      link.send(Command.GateTap, { tap: id, passing, framesAgo: this.#framesAhead });
    const close = (): void => {
      gate(false);
      tap.close();
    };
    const handle = { ...tap, gate, close };
    const forget = (): void => {
      this.#pipes.delete(handle);
      this.waits.delete(consumer.catchUp);
    };
    this.waits.add(consumer.catchUp);
    this.#pipes.set(handle, consumer);
    consumer.finished.then(forget, forget);
    return handle;
  }

  /** Whether a meter may skip its reading for a frame, if it has a newer one. */
  isStale(frame: number): boolean {
    const { closed, host, sampleRate } = this.link;
    if (!this.isLive) return false;
    return closed || this.#deliveryIsLate?.() === true || frame < host.heardFrame - STALE_SECONDS * sampleRate;
  }

  /** An offline mixer waits for this, so that it does not run away from its files and streams. */
  async catchUp(): Promise<void> {
    for (const wait of this.waits) await wait();
  }

  #markClosed(id: number): void {
    const tap = this.#open.get(id);
    tap?.reader?.deliverUpTo(this.link.host.takenFrame);
    this.#open.delete(id);
    for (const callback of tap?.onClosed ?? []) callback();
  }

  /** Call it before the mixer's last command. */
  prepareToClose(): void {
    if (this.#framesAhead > 0) for (const tap of this.#pipes.keys()) tap.close();
  }

  /** Call it once the renderer is gone. Resolves when every file is finished. */
  async markAllClosed(): Promise<void> {
    for (const id of this.#open.keys()) this.#markClosed(id);
    await Promise.allSettled(Array.from(this.#pipes.values(), ({ finished }) => finished));
  }

  /** Offline, the rest of a block may be rendered but not yet taken. It counts as still to come. */
  get #framesAhead(): number {
    const { status, takenFrame } = this.link.host;
    return Math.max(0, status[Status.Frame] - takenFrame);
  }

  #deliver(isLate?: () => boolean): void {
    this.#deliveryIsLate = isLate;
    for (const { reader } of this.#open.values()) reader?.deliverUpTo(this.link.host.takenFrame);
    this.#deliveryIsLate = undefined;
  }
}
