// The game thread's record of each of the renderer's sources.

import { Command, DEFAULT_RAMP } from "../../protocol/commands.ts";
import type { LoopPoints, Marker } from "../../protocol/pcm.ts";
import { Reason } from "../../protocol/reports.ts";
import type { Link } from "../link.ts";
import { type Input, integer, number, optional, options, type Parsed, type Schema, where, wrong } from "../schema.ts";
import { type Call, IMMEDIATE } from "../time/calls.ts";

/** One call to stop, which may be for many voices. */
export interface Stop {
  readonly call: Call;
  readonly fadeFrames: number;
  readonly reason: number;
}

/** For the voices of a sound that is unloaded. */
export const UNLOADED: Stop = { call: IMMEDIATE, fadeFrames: DEFAULT_RAMP, reason: Reason.Unloaded };

/** A voice, or one layer of it, that has not ended. */
export interface Playing {
  stopBy(stop: Stop): void;
  /** What it plays is being unloaded. */
  onUnload?(): void;
}

/** Where a loaded sound's samples are kept. Sounds with the same samples share one. */
export interface Storage {
  /** A voice has been played from it, or has ended. */
  use(starts: boolean): void;
  /** Keeps it in memory for an effect, and fetches it again if it has been dropped. */
  pin(): void;
}

export class SourceEntry {
  readonly link: Link;
  readonly id: number;
  readonly kind: "clip" | "stream" | "queue" | "bus" | "generator";
  /** In hertz. */
  readonly sampleRate: number;
  readonly voices = new Set<Playing>();
  name: string;
  channels = 1;
  /** In hertz. That of its file, which it may have been converted from. */
  fileSampleRate: number;
  /** 0 for a source with no length. */
  frames = 0;
  loop: LoopPoints | undefined = undefined;
  sprites: ReadonlyMap<string, LoopPoints> | undefined = undefined;
  /** Those of its file, and with those that it was loaded with. */
  fileMarkers: readonly Marker[] = [];
  markers: readonly Marker[] = [];
  storage: Storage | undefined = undefined;
  unloaded = false;
  /** Set for a stand-in for a sound that loads on first use. It starts that load. */
  fetch: (() => Promise<void>) | undefined = undefined;
  /** Whether it is unloaded with the end of its last voice. */
  #isRetired = false;
  /** Whether its voices carry voice chat, which goes on when their class is stopped. */
  outlastsStops = false;
  /** Called in order when it is unloaded. Unless it has a `storage`, the renderer has been told by then. */
  readonly onUnload: (() => void)[] = [];

  constructor(link: Link, id: number, kind: SourceEntry["kind"], sampleRate: number, name: string) {
    this.link = link;
    this.id = id;
    this.kind = kind;
    this.sampleRate = this.fileSampleRate = sampleRate;
    this.name = name;
  }

  get isSeekable(): boolean {
    return this.kind === "clip" || this.kind === "stream";
  }

  /** Lets its voices play out, and then unloads it. */
  retire(): void {
    this.#isRetired = true;
    if (this.voices.size === 0) this.unload();
  }

  voiceEnded(voice: Playing): void {
    this.voices.delete(voice);
    this.storage?.use(false);
    if (this.#isRetired) this.retire();
  }

  unload(): void {
    if (this.unloaded) return;
    this.unloaded = true;
    for (const voice of this.voices) voice.onUnload?.();
    if (!this.storage && !this.fetch) this.link.send(Command.Unload, { source: this.id });
    for (const callback of this.onUnload) callback();
  }
}

/** That of a sound, a queue or a bus. */
export function entryOf(source: unknown): SourceEntry | undefined {
  const entry = (source as { entry?: unknown } | undefined)?.entry;
  return entry instanceof SourceEntry ? entry : undefined;
}

const spanOptions = options({
  /** In seconds. Default: where the sound starts. */
  start: optional(number(0)),
  /** In seconds. Default: where the sound ends. */
  end: optional(number(0)),
  /** In the sound's own frames, in place of `start`. */
  startFrame: optional(integer(0)),
  /** The frame after its last, in place of `end`. */
  endFrame: optional(integer(0)),
});

/** A part of a sound, in seconds or in the sound's own frames. The end is exclusive. Either end may be left open. */
export type Span =
  Pick<Input<typeof spanOptions>, "start" | "end"> | Pick<Input<typeof spanOptions>, "startFrame" | "endFrame">;
export type ParsedSpan = Parsed<typeof spanOptions>;

export const span: Schema<Span, ParsedSpan> = where(
  spanOptions,
  "a span that gives each end once, in seconds or in frames",
  ({ start, end, startFrame, endFrame }) =>
    (start === undefined || startFrame === undefined) && (end === undefined || endFrame === undefined),
);

/** A span in frames, cut to lie within `bounds`. `name` names it in errors. */
export function spanInFrames(name: string, given: ParsedSpan, sampleRate: number, bounds: LoopPoints): LoopPoints {
  const startFrame = Math.max(bounds.startFrame, given.startFrame ?? Math.round((given.start ?? 0) * sampleRate));
  const endFrame = Math.min(bounds.endFrame, given.endFrame ?? Math.round((given.end ?? Infinity) * sampleRate));
  if (endFrame > startFrame) return { startFrame, endFrame };
  throw wrong(name, "a span that starts before its end and within what plays", JSON.stringify(given), RangeError);
}
