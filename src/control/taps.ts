import { Command } from "../protocol/commands.ts";
import { Status } from "../protocol/events.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import { checkFunction, checkNumber, checkOptions } from "./check.ts";
import type { Link } from "./link.ts";
import type { ParamRow } from "./param.ts";

export interface EnvelopeOptions {
  /** Seconds for the level to rise 63% of the way to a peak. Default 0.01. */
  attack?: number;
  /** Seconds for it to fall by 63%. Default 0.1. */
  release?: number;
  /** Seconds between calls. Default 1/60. */
  interval?: number;
}

/** Gets the amplitude of each channel, and the `mixer.time` at which it held. */
export type EnvelopeDelegate = (levels: number[], time: number) => void;

/** Takes a tap's frames in order, with none missing: one array a channel, which are its to keep. */
export type SampleSink = (channels: Float32Array<ArrayBuffer>[], startFrame: number) => void;

/** An open tap. */
export interface TapHandle {
  /** Frames up to the moment of closing still arrive. */
  close(): void;
  /** Resolves after the last frame, also when the owner or the mixer goes first. */
  readonly closed: Promise<void>;
}

/** Gathers a tap's blocks, and hands them on in one piece. */
class SampleStream {
  readonly #sink: SampleSink;
  readonly #channels: number;
  #blocks: Float32Array[] = [];
  /** Of the first block that is held. */
  #blockFrame = 0;
  /** Frames before this have been handed on, or came before the tap was opened. */
  #nextFrame: number;

  constructor(sink: SampleSink, channels: number, firstFrame: number) {
    this.#sink = sink;
    this.#channels = channels;
    this.#nextFrame = firstFrame;
  }

  push(frame: number, samples: Float64Array): void {
    if (this.#blocks.length === 0) this.#blockFrame = frame;
    this.#blocks.push(new Float32Array(samples));
  }

  deliverUpTo(limit: number): void {
    const blocks = this.#blocks;
    const origin = this.#blockFrame;
    const start = Math.max(this.#nextFrame, origin);
    const end = Math.min(limit, origin + blocks.length * BLOCK_FRAMES);
    if (end <= start) return;
    const channels = Array.from({ length: this.#channels }, (_, channel) => {
      const samples = new Float32Array(end - start);
      for (let i = 0, at = start - origin; i < samples.length; i++, at++) {
        samples[i] = blocks[Math.floor(at / BLOCK_FRAMES)][channel * BLOCK_FRAMES + (at % BLOCK_FRAMES)];
      }
      return samples;
    });
    const used = Math.floor((end - origin) / BLOCK_FRAMES);
    this.#blocks = blocks.slice(used);
    this.#blockFrame += used * BLOCK_FRAMES;
    this.#nextFrame = end;
    this.#sink(channels, start);
  }
}

/** Meters skip readings older than this, so that they catch up after a stall. */
const STALE_SECONDS = 0.25;

interface OpenTap {
  readonly onClosed: () => void;
  readonly stream?: SampleStream;
  readonly onLevels?: EnvelopeDelegate;
}

/** The game thread's end of every tap. `owner` is the row of the voice or submix, and `chain` its chain's number. */
export class Taps {
  readonly #link: Link;
  readonly #open = new Map<number, OpenTap>();
  #nextId = 0;
  #delivery: Promise<void> | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  openSamples(owner: ParamRow, chain: number, sink: SampleSink): TapHandle {
    const { takenFrame, config, status } = this.#link.host;
    // Offline, the rest of a block may be rendered but not yet taken, and belongs to the tap.
    const replay = takenFrame < status[Status.Frame];
    const stream = new SampleStream(sink, config.channels, replay ? takenFrame : 0);
    return this.#add(owner, { stream }, Command.OpenSampleTap, [chain, replay ? 1 : 0]);
  }

  onEnvelope(owner: ParamRow, chain: number, delegate: EnvelopeDelegate, options: EnvelopeOptions): () => void {
    const link = this.#link;
    checkFunction("delegate", delegate);
    const known = ["attack", "release", "interval"];
    const { attack = 0.01, release = 0.1, interval = 1 / 60 } = checkOptions("onEnvelope's options", options, known);
    const blocks = Math.max(1, Math.round(link.framesIn(checkNumber("interval", interval, 0, 60)) / BLOCK_FRAMES));
    const values = [chain, checkNumber("attack", attack, 0, 60), checkNumber("release", release, 0, 60), blocks];
    let wanted = true;
    const onLevels: EnvelopeDelegate = (levels, time) => {
      if (wanted) link.callDelegate("onEnvelope", () => delegate(levels, time));
    };
    const tap = this.#add(owner, { onLevels }, Command.OpenEnvelopeTap, values);
    return () => {
      wanted = false;
      tap.close();
    };
  }

  /** Takes a `Samples` report's arguments. */
  takeSamples(values: Float64Array): void {
    this.#open.get(values[0])?.stream?.push(values[1], values.subarray(2));
    this.deliverSoon();
  }

  /** Takes an `Envelope` report's arguments. */
  takeEnvelope(values: Float64Array): void {
    const { host, sampleRate } = this.#link;
    if (values[1] < host.heardFrame - STALE_SECONDS * sampleRate) return;
    this.#open.get(values[0])?.onLevels?.(Array.from(values.subarray(2)), values[1] / sampleRate);
  }

  /** Hands on the samples once all that have arrived are taken, so that a slow delegate gets fewer, longer pieces. */
  deliverSoon(): void {
    this.#delivery ??= Promise.resolve().then(() => {
      this.#delivery = undefined;
      for (const { stream } of this.#open.values()) stream?.deliverUpTo(this.#link.host.takenFrame);
    });
  }

  markClosed(id: number): void {
    const tap = this.#open.get(id);
    this.#open.delete(id);
    tap?.stream?.deliverUpTo(this.#link.host.takenFrame);
    tap?.onClosed();
  }

  markAllClosed(): void {
    for (const id of this.#open.keys()) this.markClosed(id);
  }

  #add(owner: ParamRow, tap: Omit<OpenTap, "onClosed">, command: number, values: number[]): TapHandle {
    if (!owner.owned || this.#link.closed) return { close: () => {}, closed: Promise.resolve() };
    const id = this.#nextId++;
    const closed = new Promise<void>((onClosed) => this.#open.set(id, { ...tap, onClosed }));
    this.#link.send(command, id, ...values);
    return { close: () => void this.#link.send(Command.CloseTap, id), closed };
  }
}
