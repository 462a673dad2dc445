import type { PackedError } from "./errors.ts";
import type { LoopPoints, Marker, Pcm, Storage, StoredPcm } from "./pcm.ts";
import type { PipeEnd } from "./pipe.ts";

/** An encoded file, in a form that can cross threads. `name` is what errors call it. */
export type EncodedFile = {
  readonly name: string;
  /** The bytes of it that count, if not all. The end is exclusive. */
  readonly range?: readonly [start: number, end: number] | undefined;
  /** Whether it is opened again when it has been saved. A loop that streams it then waits for that, and does not end. */
  readonly watched?: boolean | undefined;
} & ({ readonly path: string } | { readonly url: string } | { readonly blob: Blob } | { readonly bytes: Uint8Array });

/** How to shrink a sound as it loads. */
export interface Reduction {
  /** In hertz. A sound at a higher rate is converted to this one. Streams keep their rate. Default: none. */
  maxSampleRate?: number | undefined;
  /** Folds all channels into one. Default false. */
  mono?: boolean | undefined;
  /** By default the least that loses nothing to hear. */
  storage?: Storage | undefined;
}

export interface SoundFacts {
  /** In hertz. */
  sampleRate: number;
  /** That of the file that loaded, among its alternatives. */
  name: string;
  /** Of the whole sound. For a stream it may be an estimate. */
  frames: number;
  loop?: LoopPoints | undefined;
  markers?: readonly Marker[] | undefined;
  /** Set if the sound was converted to a lower rate. */
  fileSampleRate?: number;
}

/** A sound as floats, or the head of a stream. */
export interface Decoded extends SoundFacts, Pcm {}

/** A whole sound, ready for the renderer. */
export interface Stored extends SoundFacts, StoredPcm {
  /** Set for a file. It is equal for sounds whose rate, channels, length, storage and samples are. */
  fingerprint?: string;
}

/** How to read a file as it is. */
export interface ReadRequest {
  /** The most bytes that it may have. With 0, only its size and version are found. */
  readonly limit: number;
  /** Whether a browser must ask the server, whatever its cache holds. */
  readonly fresh: boolean;
}

/** A file as it is. */
export interface FileContents {
  /** Which of the alternatives it was. */
  readonly index: number;
  /** 0 if its server does not say. */
  readonly size: number;
  /** It changes with the file. It is `undefined` where that can't be told without reading it. */
  readonly version: string | undefined;
  readonly bytes: Uint8Array;
}

/** What the game thread asks of a decode thread. A stream's key is the id of the job that opened it. */
export type DecodeJob =
  | { type: "decode" | "openStream"; files: EncodedFile[]; reduction: Reduction }
  | ({ type: "read"; files: EncodedFile[] } & ReadRequest)
  | { type: "reduce"; sound: Decoded; reduction: Reduction }
  | { type: "addCodec"; url: string };

export type DecodeRequest =
  ({ id: number } & DecodeJob) | { type: "abort" | "closeStream"; id: number } | { type: "connect"; renderer: PipeEnd };

export type DecodeReply = { id: number } & (
  | { type: "progress"; fraction: number }
  | { type: "warning"; message: string }
  | { type: "done"; result?: Decoded | Stored | FileContents | undefined }
  | { type: "failed"; error: PackedError }
);
