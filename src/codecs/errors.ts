// What errors and warnings say about a file.

import { messageOf, TuttiError, type TuttiErrorCode } from "../protocol/errors.ts";
import { hasText, textAt } from "./byte-source.ts";

export const CUT_FILE = "the file is cut short, so only the audio that it still has will play";
export const SKIPPED_BYTES = "bytes that are damaged or not audio were skipped";
export const DAMAGED_PACKET = "damaged audio was replaced with silence";

export const damaged = (message: string): TuttiError => new TuttiError("damaged-file", message);
export const unsupported = (message: string): TuttiError => new TuttiError("unsupported-format", message);

/** Whatever was thrown, as a `TuttiError` whose message starts with the file's name, once. */
export function fileError(name: string, thrown: unknown, fallback: TuttiErrorCode = "damaged-file"): TuttiError {
  if (!(thrown instanceof TuttiError)) {
    const what = fallback === "damaged-file" ? "the file is damaged" : "the file could not be read";
    return new TuttiError(fallback, `${name}: ${what} (${messageOf(thrown)})`, { cause: thrown });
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
  [0, "Extended Module", "a tracker module"],
  [0, "IMPM", "a tracker module"],
  [8, "AVI ", "an AVI file"],
  [0, "PK\x03\x04", "a ZIP archive"],
  [0, "\x1f\x8b", "a gzip archive"],
  [0, "\x89PNG", "a PNG image"],
  [0, "\xff\xd8\xff", "a JPEG image"],
];

/** Says what a file is, as far as its first bytes tell, when no codec knows it. */
export function explainUnknown(head: Uint8Array): TuttiError {
  const text = textAt(head, hasText(head, 0, "\xef\xbb\xbf") ? 3 : 0, 512).trim();
  const textFile = TEXT_FILES.find(([pattern]) => pattern.test(text));
  if (textFile) return unsupported(`the file is ${textFile[1]}`);
  const other = OTHER_FILES.find(([offset, magic]) => hasText(head, offset, magic));
  if (other) return unsupported(`the file is ${other[2]}, which is not a supported format`);
  if (/^[\s -~]+$/.test(text)) return unsupported(`the file is text, not audio: ${JSON.stringify(text.slice(0, 60))}`);
  const hex = Array.from(head.subarray(0, 8), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return unsupported(`the file is in no known audio format (it starts with ${hex})`);
}
