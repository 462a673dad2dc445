import type { WavLayout } from "../codecs/wav-writer.ts";
import type { Batch, BatchWriter } from "../protocol/batch.ts";
import type { Decoded, EncodedFile, FileContents, ReadRequest, Reduction, Stored } from "../protocol/decode-jobs.ts";
import type { ModuleContents } from "../protocol/definitions.ts";
import type { TuttiError } from "../protocol/errors.ts";
import type { RenderConfig } from "../protocol/limits.ts";
import type { Pipe, PipeEnd } from "../protocol/pipe.ts";
import type { Warning } from "../protocol/reports.ts";
import type { NodeOutputInfo } from "./output-node.ts";
import type { WebOutputInfo } from "./output-web.ts";
import type { QueueWriterHandle } from "./sounds/queue-writer.ts";

/**
 * `"locked"`: a browser lets no sound out until the user's next gesture, and time stands still. `"reopening"`: the
 * device has gone, and the mixer plays on silently until it has one again.
 */
export type OutputState = "running" | "locked" | "reopening";

/** What a mixer plays to. */
export interface OutputInfo extends NodeOutputInfo, WebOutputInfo {
  /** The adapter, or in a browser the thread that renders. */
  readonly name: string;
}

/** What a host tells its mixer. */
export interface HostListener {
  reports(batch: Batch): void;
  warning(warning: Warning): void;
  /** `state` has changed. */
  stateChanged(): void;
  /** The renderer has stopped for good. */
  failure(error: TuttiError): void;
}

/** Sound from outside the mixer. */
export interface LiveInput {
  readonly sampleRate: number;
  /** Makes it flow into a queue, and resolves with what stops that. */
  feed(writer: QueueWriterHandle): Promise<() => void>;
}

/** Places a renderer on a thread and paces it. This is the game thread's end. */
export interface Host {
  readonly config: RenderConfig;
  readonly state: OutputState;
  readonly output: OutputInfo;
  /** The renderer's latest figures, by `Status`. */
  readonly status: Float64Array;
  /** The earliest frame that a command sent now can still reach. */
  readonly schedulableFrame: number;
  /** The frame that is leaving the device now. */
  readonly heardFrame: number;
  /** Frames between the renderer and the listener, without the limiter's. */
  readonly latencyFrames: number;
  readonly underruns: number;
  /** Taps hold back frames from this one on. It is infinite except offline, where a block can be taken in parts. */
  readonly takenFrame: number;
  /** Whether pipes to the renderer should use shared memory. */
  readonly sharesMemory: boolean;
  listen(listener: HostListener): void;
  send(commands: BatchWriter): void;
  /** Calls never overlap. */
  addModule(url: string | URL): Promise<ModuleContents>;
  /** In a browser: checks a `MediaStream`, media element or `AudioNode`. */
  openInput?(input: unknown): Promise<LiveInput>;
  /** Called once the renderer has faded out and stands still, and before it goes on. The device can rest between. */
  rest?(resting: boolean): Promise<void>;
  /** Called once, after the `Close` command has been sent. Resolves when the last reports have been delivered. */
  close(): Promise<void>;
}

/** An encoded file: a path (in Node), a URL, a `Blob` or its bytes. */
export type FileInput = string | URL | Blob | ArrayBuffer | ArrayBufferView;

export interface LoadHooks {
  signal?: AbortSignal | undefined;
  onProgress?: ((fraction: number) => void) | undefined;
  onWarning(message: string): void;
}

/** A file that the stream thread holds open. */
export interface OpenStream {
  readonly key: number;
  readonly head: Decoded;
  close(): void;
}

/** The game thread's end of the decode threads. Of several files, the first that loads is used. */
export interface Decoding {
  decode(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<Stored>;
  reduce(sound: Decoded, reduction: Reduction, hooks: LoadHooks): Promise<Stored>;
  openStream(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<OpenStream>;
  read(files: readonly EncodedFile[], request: ReadRequest, hooks: LoadHooks): Promise<FileContents>;
  /** Makes a pipe to the stream thread, and returns the renderer's end. `onLost` is called if that thread dies. */
  connectStreams(shared: boolean, onLost: () => void): { end: PipeEnd; disconnect(): void };
}

/** A finished recording on disk. */
export interface RecordedFile {
  /** Absolute. */
  readonly path: string;
  readonly frames: number;
}

/** The game thread's end of a thread that writes a WAV file. */
export interface FileWriter {
  /** The renderer's end of the pipe to it. */
  readonly end: PipeEnd;
  readonly finished: Promise<RecordedFile>;
  /** Resolves once it has written what was sent before the previous call. */
  catchUp(): Promise<void>;
  /** Call it after the renderer's last frame. */
  finish(): void;
}

export interface FileWatcher {
  /** Watches these from now on. With none it holds nothing. */
  follow(paths: readonly string[]): void;
}

/** What the game's side needs from Node or a browser, besides a host. */
export interface Platform {
  readonly decoding: Decoding;
  /** Makes a path or a relative URL absolute: as the file `beside` would mean it, or else as the game does. */
  locate(place: string | URL, beside?: EncodedFile): EncodedFile[];
  openPipe(end: PipeEnd): Pipe;
  /** Returns a function that asks for `work` to run soon, though not so often that it takes over the thread. */
  paced(work: (isLate: () => boolean) => void): () => void;
  /** Waits for `event`, though no longer than that, and resolves with whether it came. */
  settlesWithin(milliseconds: number, event: Promise<unknown>): Promise<boolean>;
  /** Only in Node. Throws if the file is in use, or if it exists and is not to be replaced. */
  openFileWriter?(path: string | URL, layout: WavLayout, replace: boolean): FileWriter;
  /** Only in Node. It tells of the files that have been saved or removed. */
  watchFiles?(onChange: (paths: string[]) => void): FileWatcher;
  /** Only in Node. Keeps recordings off a file, until the function that it returns is called. */
  claimStreamed?(path: string): () => void;
}
