import { Command } from "../protocol/commands.ts";
import { Status } from "../protocol/events.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import type { Link } from "./link.ts";
import type { ParamRow } from "./param.ts";
import type { Platform } from "./platform.ts";
import { type SampleSink, SampleStream } from "./sample-stream.ts";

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
  catchUp(): Promise<void>;
  readonly finished: Promise<unknown>;
}

/** Meters may skip readings older than this, so that they catch up after a stall. */
const STALE_SECONDS = 0.25;

/** The game thread's end of every tap. `owner` is the row of the voice or submix, and `chain` its chain's number. */
export class Taps {
  readonly link: Link;
  /** Hands on reports once all that have arrived are taken, so that a slow delegate gets fewer, longer pieces. */
  readonly deliverSoon: () => void;
  readonly #open = new Map<number, { reader: TapReader | undefined; onClosed: (() => void)[] }>();
  readonly #pipes = new Map<PipeTapHandle, PipeConsumer>();
  /** An offline mixer waits for its delegates, so they are never paced and miss no reading. */
  readonly #isLive: boolean;
  #deliveryIsLate: (() => boolean) | undefined;
  #metersLoaded = Promise.resolve();
  #nextId = 0;

  constructor(link: Link, platform: Platform) {
    this.link = link;
    this.#isLive = link.host.takenFrame === Number.POSITIVE_INFINITY;
    this.deliverSoon = this.#isLive
      ? platform.paced((isLate) => this.#deliver(isLate))
      : () => void Promise.resolve().then(() => this.#deliver());
  }

  /** `values` follow the tap's id in the command. The tap of an owner that is gone is closed from the start. */
  open(owner: ParamRow, reader: TapReader | undefined, command: number, values: number[]): TapHandle {
    const id = this.#nextId++;
    if (owner.owned && !this.link.closed) {
      this.#open.set(id, { reader, onClosed: [] });
      this.link.send(command, id, ...values);
    }
    return {
      close: () => {
        if (this.#open.has(id)) this.link.send(Command.CloseTap, id);
      },
      whenClosed: (callback) => {
        if (this.#open.has(id)) this.#open.get(id)?.onClosed.push(callback);
        else callback();
      },
    };
  }

  openSamples(submix: ParamRow, sink: SampleSink): TapHandle {
    const { host } = this.link;
    const replay = this.#framesAhead > 0;
    const stream = new SampleStream(sink, host.config.channels, replay ? host.takenFrame : 0);
    const tap = this.open(submix, stream, Command.OpenSampleTap, [submix.id, replay ? 1 : 0]);
    const close = (): void => {
      stream.endFrame = Math.min(stream.endFrame, host.takenFrame);
      tap.close();
    };
    return { ...tap, close };
  }

  openPipe(submix: ParamRow, end: PipeEnd, consumer: PipeConsumer): PipeTapHandle {
    const { link } = this;
    const id = this.#nextId;
    const tap = this.open(submix, undefined, Command.OpenPipeTap, [submix.id, link.commands.attach(end, [end.port])]);
    const gate = (passing: boolean): void => void link.send(Command.GateTap, id, passing ? 1 : 0, this.#framesAhead);
    const close = (): void => {
      gate(false);
      tap.close();
    };
    const handle = { ...tap, gate, close };
    const forget = (): boolean => this.#pipes.delete(handle);
    this.#pipes.set(handle, consumer);
    consumer.finished.then(forget, forget);
    return handle;
  }

  /** Whether a meter may skip its reading for a frame, if it has a newer one. */
  isStale(frame: number): boolean {
    const { closed, host, sampleRate } = this.link;
    if (!this.#isLive) return false;
    return closed || this.#deliveryIsLate?.() === true || frame < host.heardFrame - STALE_SECONDS * sampleRate;
  }

  /** Takes the arguments of a `Samples` or `Envelope` report. */
  take(values: Float64Array): void {
    this.#open.get(values[0])?.reader?.take(values[1], values.subarray(2));
    this.deliverSoon();
  }

  waitFor(meterLoaded: Promise<void>): void {
    this.#metersLoaded = this.#metersLoaded.then(() => meterLoaded);
  }

  /** An offline mixer waits for this, so that it does not run away from its meters and files. */
  async catchUp(): Promise<void> {
    await this.#metersLoaded;
    for (const consumer of this.#pipes.values()) await consumer.catchUp();
  }

  markClosed(id: number): void {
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
    for (const id of this.#open.keys()) this.markClosed(id);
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
