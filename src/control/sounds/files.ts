import type { EncodedFile } from "../../protocol/decode-jobs.ts";
import { type LoopPoints, type Marker, STORAGES } from "../../protocol/pcm.ts";
import type { Warning } from "../../protocol/reports.ts";
import type { FileInput, Platform } from "../host.ts";
import {
  abortSignal,
  boolean,
  callback,
  choice,
  type Input,
  integer,
  optional,
  options,
  parse,
  wrong,
} from "../schema.ts";
import { type AudioBuffer, toAudioBuffer } from "./audio-buffer.ts";

const shapeOptions = options({
  /** In hertz. A sound at a higher rate is converted to this one. Streams keep their rate. Default: none. */
  maxSampleRate: optional(integer(3000)),
  /** Folds all channels into one. Default false. */
  mono: optional(boolean),
});

export const reductionOptions = options({
  ...shapeOptions.entries,
  /** How a sound that is not streamed is held: in 32, 16 or 5 bits a sample. Only `"compressed"` loses anything that can be heard. Default: `"float32"` for an `AudioBuffer` or a lossless file of more than 16 bits, or else `"int16"`. */
  storage: optional(choice(STORAGES)),
});

/** How to shrink a sound as it loads. */
export interface Reduction extends Input<typeof reductionOptions> {}

/** What `decode` and `mixer.load` both take. */
export const readOptions = options({
  /** Aborting rejects with the code `"aborted"`. */
  signal: optional(abortSignal),
  /** Called with a share that rises to 1. */
  onProgress: optional(callback<(fraction: number) => void>()),
  ...shapeOptions.entries,
});

const decodeOptions = options({
  ...readOptions.entries,
  /** Told of damage that was worked around. Default: the console. */
  onWarning: optional(callback<(warning: Warning) => void>()),
});

/** For `decode`. */
export interface DecodeOptions extends Input<typeof decodeOptions> {}

/** What `decode` gives. `mixer.load` accepts it whole. */
export interface DecodedSound {
  /** At the file's own rate, unless `maxSampleRate` lowered it. */
  buffer: AudioBuffer;
  /** The loop that the file holds, if any. */
  loop: LoopPoints | undefined;
  /** The markers that the file holds, if any. */
  markers?: readonly Marker[] | undefined;
}

function describeOne(platform: Platform, file: FileInput, expected: string): EncodedFile[] {
  if ((typeof file === "string" && file !== "") || file instanceof URL) return platform.locate(file);
  if (file instanceof Blob) return [{ name: (file as { name?: string }).name || "the Blob", blob: file }];
  const isBuffer = /ArrayBuffer/.test(Object.prototype.toString.call(file));
  if (!isBuffer && !ArrayBuffer.isView(file)) throw wrong("source", expected, file);
  const view = ArrayBuffer.isView(file) ? file : new Uint8Array(file as ArrayBuffer);
  // A copy, so that the caller keeps theirs, and so that the rest of a larger buffer stays behind.
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
  return [{ name: `the ${bytes.length} bytes given`, bytes }];
}

/** Checks a file or a list of alternatives, and puts it in the form that the decode threads take. */
export function describeFiles(
  platform: Platform,
  source: FileInput | readonly FileInput[],
  expected: string,
): EncodedFile[] {
  const files: readonly FileInput[] = Array.isArray(source) ? source : [source as FileInput];
  if (files.length === 0) throw wrong("source", "a list of at least one file", source);
  return files.flatMap((file) => describeOne(platform, file, expected));
}

export async function decodeOn(
  platform: Platform,
  source: FileInput | readonly FileInput[],
  given: DecodeOptions,
): Promise<DecodedSound> {
  const {
    signal,
    onProgress,
    maxSampleRate,
    mono,
    onWarning = ({ message }: Warning) => console.warn(`Tutti: ${message}`),
  } = parse("decode", decodeOptions, given);
  const files = describeFiles(platform, source, "a path, URL, Blob or bytes");

  const hooks = { signal, onProgress, onWarning: (message: string) => onWarning({ code: "damaged-file", message }) };
  const sound = await platform.decoding.decode(files, { maxSampleRate, mono, storage: "float32" }, hooks);
  const channels = sound.channels.map((buffer) => new Float32Array(buffer));
  return {
    buffer: toAudioBuffer({ ...sound, channels }),
    loop: sound.loop,
    ...(sound.markers && { markers: sound.markers }),
  };
}
