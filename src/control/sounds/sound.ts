import { Command, type StreamMessage } from "../../protocol/commands.ts";
import type { Stored } from "../../protocol/decode-jobs.ts";
import { type PackedError, unpackError } from "../../protocol/errors.ts";
import type { LoopPoints, Marker, StoredPcm } from "../../protocol/pcm.ts";
import type { Core } from "../core.ts";
import type { Link } from "../link.ts";
import { refuseAssignments } from "../registry.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import type { SourceEntry, Storage } from "./source.ts";
import { UNLOADED } from "./source.ts";

/** A loaded or streamed sound, which any number of voices can play at once. */
export class Sound {
  /** @internal */
  readonly kind = "sound";
  readonly #core: Core;
  /** The last is the present one. A bank has replaced the others, whose voices play out. */
  #entries: SourceEntry[];

  static {
    refuseAssignments(
      Sound.prototype,
      ["loop", "name"],
      (name) => `Give ${name} to ${name === "loop" ? "play" : "load"}`,
    );
  }

  /** @internal */
  constructor(core: Core, entry: SourceEntry) {
    this.#core = core;
    this.#entries = [entry];
  }

  /** The one that it was given, or else the path or URL that it came from, or a stand-in. */
  get name(): string {
    return this.entry.name;
  }

  /** In hertz. */
  get sampleRate(): number {
    return this.entry.sampleRate;
  }

  get channels(): number {
    return this.entry.channels;
  }

  /** For a stream whose format does not state its length, this and `duration` are estimates. Both are 0 until it is `loaded`. */
  get frames(): number {
    return this.entry.fetch ? 0 : this.entry.frames;
  }

  /** In seconds, at pitch 1. */
  get duration(): number {
    return this.frames / this.sampleRate;
  }

  /** The loop that the file holds, if any. */
  get loop(): LoopPoints | undefined {
    return this.entry.loop && { ...this.entry.loop };
  }

  /** Those that its file holds, and those that it was loaded with, in order of time. */
  get markers(): Marker[] {
    return this.entry.markers.map((marker) => ({ ...marker }));
  }

  /** Whether it was loaded with `stream: true`. */
  get streamed(): boolean {
    return this.entry.kind === "stream";
  }

  /** It is false for a bank's `lazy` sound before its first use, and for any that has been unloaded. */
  get loaded(): boolean {
    return !this.entry.fetch && !this.entry.unloaded;
  }

  /** @internal */
  get entry(): SourceEntry {
    return this.#entries[this.#entries.length - 1];
  }

  /** Loads a bank's `lazy` sound now, so that its first play is not late. */
  async load(): Promise<void> {
    await this.entry.fetch?.();
  }

  /** Stops every voice that has been played from it so far, scheduled ones and a cue's included. */
  stop(options: StopOptions = {}): void {
    const stop = beginStop(this.#core, options);
    for (const entry of this.#entries) for (const voice of entry.voices) voice.stopBy(stop);
  }

  /** Frees its memory, unless another load shares it. Its voices fade out and end as `"unloaded"`, and so do any that are played later. */
  unload(): void {
    const { registry } = this.#core;
    if (registry.lookUp("sound", this)) registry.delete(this);
    for (const entry of this.#entries) entry.unload();
  }

  /** @internal Later plays get other samples. The caller retires those that it had. */
  replace(entry: SourceEntry): void {
    this.#entries = [...this.#entries.filter((other) => !other.unloaded && other !== entry), entry];
  }
}

/** Samples that the renderer holds: a whole sound, or the head of a stream. */
export class StoredClip implements Storage {
  readonly id: number;
  readonly bytes: number;
  /** The loads that share it, each with what fetches it again after a budget has dropped it. */
  readonly users = new Map<SourceEntry, (() => Promise<void>) | undefined>();
  /** Settles when the last upload has. */
  uploaded: Promise<void> = Promise.resolve();
  /** Settles when the last reload has. */
  reloaded: Promise<void> | undefined;
  /** Whether an effect has used it. */
  isPinned = false;
  /** Whether its samples are neither in the renderer nor on their way there. */
  isAbsent = true;
  readonly #store: ClipStore;

  constructor(store: ClipStore, id: number, bytes: number) {
    this.#store = store;
    this.id = id;
    this.bytes = bytes;
  }

  /** Whether its samples are wanted, and have not been sent. */
  awaitsSamples = false;

  upload({ sampleRate, storage, frames, channels }: StoredPcm, stream?: StreamMessage): Promise<void> {
    const { link } = this.#store;
    const clip = { sampleRate, storage, frames, channels, stream };
    this.isAbsent = false;
    this.awaitsSamples = false;
    const reply = link.ask(Command.LoadClip, { source: this.id, clip }, channels);
    this.uploaded = reply.then((error) => {
      if (error) throw unpackError(error as PackedError);
    });
    return this.uploaded;
  }

  use(starts: boolean): void {
    if (starts && this.isAbsent) {
      this.isAbsent = false;
      this.awaitsSamples = true;
      this.reloaded = [...this.users.values()][0]?.();
    }
    this.#store.touch(this);
  }

  pin(): void {
    this.isPinned = true;
    this.use(true);
  }

  /** Drops its samples, if nothing needs them and they can be fetched again. Returns whether it did. */
  evict(): boolean {
    if (this.isAbsent || this.isPinned) return false;
    for (const [entry, reload] of this.users) if (!reload || entry.voices.size > 0) return false;
    this.isAbsent = true;
    this.awaitsSamples = false;
    this.#store.link.send(Command.Evict, { source: this.id });
    return true;
  }
}

/** A mixer's clips. It shares those with the same samples, and keeps within a budget by dropping those that have been idle longest. */
export class ClipStore {
  readonly link: Link;
  readonly #core: Core;
  readonly #budget: number;
  /** By fingerprint, or else by id. Least recently used first. */
  readonly #clips = new Map<string | number, StoredClip>();
  readonly #keys = new Map<StoredClip, string | number>();

  constructor(core: Core, budget: number) {
    this.link = core.link;
    this.#core = core;
    this.#budget = budget;
  }

  get all(): Iterable<StoredClip> {
    return this.#clips.values();
  }

  clipFor({ channels, fingerprint }: Stored): StoredClip {
    const known = fingerprint === undefined ? undefined : this.#clips.get(fingerprint);
    const clip = known ?? new StoredClip(this, this.#core.nextSourceId(), channels.length * channels[0].byteLength);
    this.#clips.set(fingerprint ?? clip.id, clip);
    this.#keys.set(clip, fingerprint ?? clip.id);
    return clip;
  }

  /** One of a clip's loads has been unloaded. */
  release(clip: StoredClip, entry: SourceEntry): void {
    clip.users.delete(entry);
    // An effect outlasts its sound, so the samples that it waits for must still arrive.
    const awaited = clip.isPinned && clip.awaitsSamples ? clip.reloaded : undefined;
    if (clip.users.size > 0 || awaited) {
      for (const voice of entry.voices) voice.stopBy(UNLOADED);
    }
    if (clip.users.size > 0) return;
    this.#clips.delete(this.#keys.get(clip) as string | number);
    this.#keys.delete(clip);
    const unload = (): void => this.link.send(Command.Unload, { source: clip.id });
    if (awaited) void awaited.then(unload);
    else unload();
  }

  /** Notes that a clip has been used, and drops others until the budget holds. With `spares` the clip itself stays. */
  touch(clip: StoredClip, spares = false): void {
    const key = this.#keys.get(clip);
    if (key === undefined || this.#budget === Infinity) return;
    this.#clips.delete(key);
    this.#clips.set(key, clip);
    let bytes = 0;
    for (const each of this.#clips.values()) bytes += each.isAbsent ? 0 : each.bytes;
    for (const each of this.#clips.values()) {
      if (bytes <= this.#budget) return;
      if (!(spares && each === clip) && each.evict()) bytes -= each.bytes;
    }
  }
}
