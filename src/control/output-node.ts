import type { Speaker } from "../dsp/channel-layouts.ts";
import { SAMPLE_FORMATS } from "../protocol/pcm.ts";
import { boolean, choice, custom, type Input, optional, options, text, url, variants } from "./schema.ts";

/** What an adapter is asked to open. A device may differ from it, and the mixer then converts. */
export interface OutputSetup<Options = unknown> {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** The mixer's own, as a hint of how much latency the game accepts. */
  readonly bufferFrames: number;
  /** The `options` beside a `module`. */
  readonly options: Options;
  /** Says that the device has gone. The mixer closes it, plays on silently, and calls `open` until that succeeds. */
  lost(reason: unknown): void;
  /** Says that the system has moved the sound to the device `id`, where it plays on in the same format. */
  moved(id: string): void;
  /** Says that a pushed device has room now. It is offered audio every few milliseconds anyway. */
  ready(): void;
  /** Counts a gap that only the device can know of in `mixer.stats.underruns`. */
  underrun(): void;
}

/** What every open device tells of itself. Its frames are at its own rate. */
export interface DeviceFormat {
  /** Which device it is, for `mixer.output.device`. */
  readonly id?: string | undefined;
  /** In hertz. */
  readonly sampleRate: number;
  /** From 1 to 8. */
  readonly channels: number;
  /** The speaker of each channel. Default: WAV order. */
  readonly speakers?: readonly Speaker[] | undefined;
  /** Frames that it holds when it is full. A pushed device that would rather wait than get silence says `Infinity`. */
  readonly bufferFrames: number;
  /** Frames from the mixer to the listener, `bufferFrames` included. */
  readonly latencyFrames: number;
}

/** A device that audio is written to. One that throws, or takes nothing for a second, counts as lost. */
export interface PushDevice extends DeviceFormat {
  /** Copies as many interleaved frames as fit, without blocking, and returns how many. */
  write(samples: Float32Array): number;
  /**
   * How many of the frames written it has yet to play. It is below 0 if it has run dry since the last call. A device that
   * tells this is given `bufferFrames`, and on a busy machine up to 0.25 s more, as far as `write` takes them.
   */
  queuedFrames?(): number;
  /**
   * For a device that plays silence by itself when it runs dry: lets an idle mixer sleep. It is written nothing from a call
   * with true until one with false, and counts as lost if `queuedFrames` stops going below 0 meanwhile.
   */
  rest?(resting: boolean): void;
  close(): void | Promise<void>;
}

/** A device that asks for audio. One that asks for nothing for a second counts as lost. */
export interface PullDevice extends DeviceFormat {
  /** From now on it calls `pull`, which fills any number of interleaved frames. */
  start(pull: (samples: Float32Array) => void): void;
  close(): void | Promise<void>;
}

/** Connects a mixer in Node to one kind of device. */
export interface OutputAdapter<Options = unknown> {
  /** What `mixer.output.name` and warnings call it. */
  readonly name: string;
  /** Throws if there is no device. It is called again after one has been lost. */
  open(setup: OutputSetup<Options>): PushDevice | PullDevice | Promise<PushDevice | PullDevice>;
}

/** A device that the system offers. */
export interface DeviceInfo {
  readonly kind: "output" | "input";
  /** The output type that knows it by this `id`. */
  readonly type: "default" | "naudiodon";
  /** What to give as `device`. */
  readonly id: string;
  /** For people. */
  readonly name: string;
  readonly isDefault: boolean;
  /** The most that it takes, where that is known. */
  readonly channels?: number;
  /** Its own, in hertz, where that is known. */
  readonly sampleRate?: number;
}

const deviceOutput = options({
  type: choice(["default", "speaker", "naudiodon"]),
  /** An `id` from `listDevices`, or for `"speaker"` an ALSA name. Default: the system's choice. */
  device: optional(text()),
});

/** One of the libraries that reach a sound card. Each runs in a process of its own. */
export interface DeviceOutput extends Input<typeof deviceOutput> {}

const hasMethods = (value: unknown, ...names: string[]): boolean =>
  names.every((name) => typeof (value as Record<string, unknown> | undefined)?.[name] === "function");

const contextOutput = options({
  type: choice(["web-audio-api"]),
  /** The game's own, which renders on the game thread. Default: a new one in a process of its own. */
  context: optional(custom<object>("an AudioContext", (value) => hasMethods(value, "createScriptProcessor"))),
  /** A node of `context` to play into. Default: its destination. */
  destination: optional(custom<object>("a node of output.context", (value) => hasMethods(value, "connect"))),
});

/** An `AudioContext` of the package `web-audio-api`. */
export interface ContextOutput extends Input<typeof contextOutput> {}

const pcmOutput = options({
  type: choice(["pcm"]),
  /** A Node `Writable`, such as the standard input of ffmpeg. */
  stream: custom<{ write(bytes: Uint8Array): unknown }>(
    "an open Writable",
    (value) => hasMethods(value, "write", "on") && (value as { writable: boolean }).writable,
  ),
  /** Default `"float32"`. */
  format: optional(choice(SAMPLE_FORMATS)),
  /** Whether closing the mixer ends the stream. Default true, except for `process.stdout`. */
  end: optional(boolean),
});

/** Raw interleaved little-endian samples, at the pace of the clock. */
export interface PcmOutput extends Input<typeof pcmOutput> {}

export const builtInOutput = variants(
  "type",
  deviceOutput,
  options({ type: choice(["silent"]) }),
  contextOutput,
  pcmOutput,
);

export const moduleOutput = options({
  /** The path or URL of a module whose default export is an `OutputAdapter`. */
  module: url("a path or a URL"),
  /** Cloned for the adapter's `open`. */
  options: optional(custom<unknown>("data", () => true)),
  /** Runs it in a process of its own, where it can crash, hang and print without harm. Default false. */
  isolate: optional(boolean, false),
});

/** An adapter of the game's own, which runs on the device thread. */
export interface ModuleOutput extends Input<typeof moduleOutput> {}

/** Where a mixer in Node can play, besides `"default"` and `"silent"`. A bare adapter runs on the game thread. */
export type NodeOutput =
  "speaker" | "naudiodon" | "web-audio-api" | DeviceOutput | ContextOutput | PcmOutput | ModuleOutput | OutputAdapter;

/** What `mixer.output` has in Node. */
export interface NodeOutputInfo {
  /** The `id` of the device that plays now, where the output can tell. */
  readonly device?: string;
  /** The device's, in hertz. */
  readonly sampleRate?: number;
  /** The device's. */
  readonly channels?: number;
}
