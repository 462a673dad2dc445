// What errors and warnings say about a file.

import { messageOf, TuttiError } from "../protocol/errors.ts";
import { hasText, textAt } from "./byte-source.ts";

export const CUT_FILE = "the file is cut short, so only the audio that it still has will play";
export const SKIPPED_BYTES = "bytes that are damaged or not audio were skipped";
export const DAMAGED_PACKET = "damaged audio was replaced with silence";

export const damaged = (message: string): TuttiError => new TuttiError("damaged-file", message);
export const unsupported = (message: string): TuttiError => new TuttiError("unsupported-format", message);

export const changedFile = (name: string): TuttiError =>
  new TuttiError("file-changed", `${name}: the file has changed since it was opened; load it again`);

const UNEXPECTED = {
  "decoder-failed": "its decoder failed, which need not be the file's fault",
  "read-failed": "the file could not be read",
};

/**
 * Whatever was thrown, as a `TuttiError` whose message starts with the file's name, once. A codec reports damage
 * with a `TuttiError`, so anything else that it throws is a fault in code.
 */
export function fileError(name: string, thrown: unknown, code: keyof typeof UNEXPECTED = "decoder-failed"): TuttiError {
  if (!(thrown instanceof TuttiError)) {
    return new TuttiError(code, `${name}: ${UNEXPECTED[code]} (${messageOf(thrown)})`, { cause: thrown });
  }
  if (thrown.message.startsWith(`${name}:`)) return thrown;
  return new TuttiError(thrown.code, `${name}: ${thrown.message}`, { cause: thrown.cause });
}

const TEXT_FILES: readonly (readonly [RegExp, string])[] = [
  [/^version https:\/\/(git-lfs|hawser)\./, 'a Git LFS pointer, not audio; run "git lfs pull" to get the real file'],
  [/^<(!doctype html|html|head|body|title|h1|!--)|^<\?xml.*<html/is, "an HTML page, not audio; check the URL"],
  [/^<[?!a-z]/i, "an XML document, not audio; check the URL"],
  [/^(\{\s*["}]|\[\s*[[{"\]\d])/, "JSON, not audio; check the URL"],
  [/^(#EXTM3U|\[playlist\])/i, "a playlist, not audio"],
];

const OTHER_FILES: readonly (readonly [offset: number, magic: string, what: string])[] = [
  [0, "MThd", "a MIDI file"],
  [0, "caff", "a Core Audio (CAF) file"],
  [0, ".snd", "a Sun AU file"],
  [0, "riff", "a Wave64 file"],
  [0, "wvpk", "a WavPack file"],
  [0, "MAC ", "a Monkey's Audio file"],
  [0, "#!AMR", "an AMR file"],
  [0, "0&\xb2u", "a Windows Media file"],
  [0, "FSB", "an FMOD sound bank"],
  [0, "BKHD", "a Wwise sound bank"],
  [8, "AVI ", "an AVI file"],
  [0, "PK\x03\x04", "a ZIP archive"],
  [0, "\x1f\x8b", "a gzip archive"],
  [0, "\x89PNG", "a PNG image"],
  [0, "\xff\xd8\xff", "a JPEG image"],
];

/** XM, IT, MultiTracker, MED and Oktalyzer; STM; S3M; and the signatures that follow a MOD's table of samples. */
const TRACKER_MODULE =
  /^(Extended Module|IMPM|MTM[^ -~]|MMD[0-3]|OKTASONG|.{20}!Scream!|.{44}SCRM|.{1080}(M[.!]K[.!]|FLT[48]|OCTA|CD81|\dCHN|\d\dC[HN]))/s;

export function isTrackerModule(head: Uint8Array): boolean {
  return TRACKER_MODULE.test(textAt(head, 0, 1084));
}

/** Says what a file is, as far as its first bytes tell, when no codec knows it. */
export function explainUnknown(head: Uint8Array): TuttiError {
  if (isTrackerModule(head)) return unsupported("the file is a tracker module, which is not a supported format");
  const text = textAt(head, hasText(head, 0, "\xef\xbb\xbf") ? 3 : 0, 512).trim();
  const textFile = TEXT_FILES.find(([pattern]) => pattern.test(text));
  if (textFile) return unsupported(`the file is ${textFile[1]}`);
  const other = OTHER_FILES.find(([offset, magic]) => hasText(head, offset, magic));
  if (other) return unsupported(`the file is ${other[2]}, which is not a supported format`);
  if (/^[\s -~]+$/.test(text)) return unsupported(`the file is text, not audio: ${JSON.stringify(text.slice(0, 60))}`);
  const hex = Array.from(head.subarray(0, 8), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return unsupported(`the file is in no known audio format (it starts with ${hex})`);
}
