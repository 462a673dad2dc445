import type { WavLayout } from "../codecs/wav-writer.ts";
import type { Decoded, EncodedFile, Reduction } from "../protocol/decode-jobs.ts";
import type { Pipe, PipeEnd } from "../protocol/pipe.ts";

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
  decode(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<Decoded>;
  reduce(sound: Decoded, reduction: Reduction, hooks: LoadHooks): Promise<Decoded>;
  openStream(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<OpenStream>;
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

/** What the game's side needs from Node or a browser, besides a host. */
export interface Platform {
  readonly decoding: Decoding;
  /** Makes a path or a relative URL absolute. */
  locate(place: string | URL): EncodedFile[];
  openPipe(end: PipeEnd): Pipe;
  /** Returns a function that asks for `work` to run soon, though not so often that it takes over the thread. */
  paced(work: (isLate: () => boolean) => void): () => void;
  /** Only in Node. */
  openFileWriter?(path: string | URL, layout: WavLayout): FileWriter;
}
