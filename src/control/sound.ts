import type { LoopPoints } from "../protocol/pcm.ts";
import type { Core } from "./core.ts";
import type { SourceEntry } from "./entry.ts";
import type { StopOptions } from "./voice.ts";

/** A loaded or streamed sound, which any number of voices can play at once. */
export class Sound {
  /** The path or URL that it came from, or a stand-in. */
  readonly name: string;
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** For a stream whose format does not state its length, this and `duration` are estimates. */
  readonly frames: number;
  /** In seconds, at pitch 1. */
  readonly duration: number;
  /** The loop that the file holds, if any. */
  readonly loop: LoopPoints | undefined;
  /** Whether it was loaded with `stream: true`. */
  readonly streamed: boolean;
  /** @internal */
  readonly entry: SourceEntry;
  readonly #core: Core;

  /** @internal */
  constructor(core: Core, entry: SourceEntry, channels: number) {
    this.#core = core;
    this.entry = entry;
    this.name = entry.name;
    this.sampleRate = entry.sampleRate;
    this.channels = channels;
    this.frames = entry.frames;
    this.duration = entry.frames / entry.sampleRate;
    this.loop = entry.loop && { ...entry.loop };
    this.streamed = entry.kind === "stream";
  }

  /** Stops every voice that has been played from it so far, scheduled ones and a cue's included. */
  stop(options: StopOptions = {}): void {
    this.#core.stopVoices(({ entry }) => entry === this.entry, options);
  }

  /** Frees its memory. Its voices fade out and end as `"unloaded"`, and so do any that are played later. */
  unload(): void {
    this.entry.unload();
  }
}
