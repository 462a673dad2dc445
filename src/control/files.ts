import type { Decoded, EncodedFile, Reduction } from "../protocol/decode-jobs.ts";
import type { Warning } from "../protocol/events.ts";
import type { LoopPoints } from "../protocol/pcm.ts";
import { type AudioBuffer, toAudioBuffer } from "./audio-buffer.ts";
import { checkBoolean, checkFunction, checkInteger, checkOptions, wrong } from "./check.ts";
import type { FileInput, Platform } from "./platform.ts";

/** What `decode` and `mixer.load` both take. */
export interface ReadOptions extends Reduction {
  /** Aborting rejects with the code `"aborted"`. */
  signal?: AbortSignal;
  /** Called with a share that rises to 1. */
  onProgress?: (fraction: number) => void;
}

/** For `decode`. */
export interface DecodeOptions extends ReadOptions {
  /** Told of damage that was worked around. Default: the console. */
  onWarning?: (warning: Warning) => void;
}

/** What `decode` gives. `mixer.load` accepts it whole. */
export interface DecodedSound {
  /** At the file's own rate, unless `maxSampleRate` lowered it. */
  buffer: AudioBuffer;
  /** The loop that the file holds, if any. */
  loop: LoopPoints | undefined;
}

export const DECODE_OPTIONS = ["signal", "onProgress", "maxSampleRate", "mono"];

export function checkDecodeOptions<T extends ReadOptions>(name: string, options: T, known: readonly string[]): T {
  const { signal, onProgress, maxSampleRate, mono } = checkOptions(name, options, known);
  if (signal !== undefined && typeof signal?.addEventListener !== "function")
    throw wrong("signal", "an AbortSignal", signal);
  if (onProgress !== undefined) checkFunction("onProgress", onProgress);
  if (maxSampleRate !== undefined) checkInteger("maxSampleRate", maxSampleRate, 3000);
  if (mono !== undefined) checkBoolean("mono", mono);
  return options;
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
  options: DecodeOptions,
): Promise<DecodedSound> {
  const {
    signal,
    onProgress,
    maxSampleRate,
    mono,
    onWarning = ({ message }: Warning) => console.warn(`Tutti: ${message}`),
  } = checkDecodeOptions("decode's options", options, [...DECODE_OPTIONS, "onWarning"]);
  const files = describeFiles(platform, source, "a path, URL, Blob or bytes");
  checkFunction("onWarning", onWarning);
  const hooks = { signal, onProgress, onWarning: (message: string) => onWarning({ code: "damaged-file", message }) };
  const sound: Decoded = await platform.decoding.decode(files, { maxSampleRate, mono }, hooks);
  return { buffer: toAudioBuffer(sound), loop: sound.loop };
}
