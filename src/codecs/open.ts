import { messageOf, TuttiError } from "../protocol/errors.ts";
import { hasText, PIECE_BYTES, sourceFrom } from "./byte-source.ts";
import { CheckedDecoder } from "./checked-decoder.ts";
import type { ByteSource, Codec, CodecContext, CodecLibraries, Decoder } from "./codec.ts";
import { explainUnknown, fileError } from "./errors.ts";
import { flac } from "./flac/flac.ts";
import { matroska } from "./matroska/matroska.ts";
import { mp4 } from "./mp4/mp4.ts";
import { adts } from "./mpeg/adts.ts";
import { mp3 } from "./mpeg/mp3.ts";
import { ogg } from "./ogg/ogg.ts";
import { aiff } from "./pcm/aiff.ts";
import { wav } from "./pcm/wav.ts";

/** In the order of detection: formats with a signature come before those told only by a frame's sync word. */
const BUILT_IN_CODECS: readonly Codec[] = [wav, aiff, ogg, flac, matroska, mp4, adts, mp3];

const HEAD_BYTES = 4096;
const ID3_HEADER_BYTES = 10;
const MAX_ID3_TAGS = 64;
const MAX_WARNINGS = 16;

/**
 * Opens a file in whichever format its content shows, trying `extraCodecs` first. Every failure, now or from a later
 * `read` or `seek`, is a `TuttiError`. Errors and warnings start with the file's name.
 */
export async function openDecoder(
  source: ByteSource,
  context: CodecContext,
  extraCodecs: readonly Codec[] = [],
): Promise<Decoder> {
  let decoder: Decoder | undefined;
  try {
    if (source.size === 0) throw new TuttiError("empty-file", "the file is empty");
    const { codec, audio } = await identify(guardReads(source), extraCodecs);
    const warn = warnOnce(source.name, context);
    decoder = await codec.open(audio, { ...context, warn, libraries: guardLoads(context.libraries) });
    return new CheckedDecoder(decoder, source, warn);
  } catch (thrown) {
    decoder?.close();
    throw fileError(source.name, thrown);
  }
}

async function identify(file: ByteSource, extraCodecs: readonly Codec[]): Promise<{ codec: Codec; audio: ByteSource }> {
  let audio = file;
  let head = await audio.read(0, HEAD_BYTES);
  const skip = async (bytes: number) => {
    audio = sourceFrom(audio, bytes);
    head = await audio.read(0, HEAD_BYTES);
  };
  const codecs = [...extraCodecs, ...BUILT_IN_CODECS];
  const detect = () => codecs.find((codec) => codec.detect(head));

  for (let tags = 0; tags < MAX_ID3_TAGS && id3Length(head) > 0; tags++) await skip(id3Length(head));
  if (head.length === 0) throw new TuttiError("empty-file", "the file holds an ID3 tag and no audio");
  let codec = detect();
  if (!codec && audio !== file && head[0] === 0) {
    // Some taggers leave padding that the tag's size does not count.
    const padding = (await audio.read(0, PIECE_BYTES)).findIndex((byte) => byte !== 0);
    await skip(Math.max(padding, 0));
    codec = detect();
  }
  if (!codec) throw explainUnknown(head);
  return { codec, audio };
}

/** The whole length of the ID3v2 tag that starts here, or 0. */
function id3Length(head: Uint8Array): number {
  if (head.length < ID3_HEADER_BYTES || !hasText(head, 0, "ID3")) return 0;
  const size = head.subarray(6, 10).reduce((sum, byte) => sum * 128 + (byte & 0x7f), 0);
  const hasFooter = head[3] >= 4 && (head[5] & 0x10) !== 0;
  return size + ID3_HEADER_BYTES * (hasFooter ? 2 : 1);
}

/** Keeps reads inside the file, and tells a failing disk or network from a damaged file. */
function guardReads(source: ByteSource): ByteSource {
  const { name, size } = source;
  const read = async (offset: number, length: number) => {
    if (!(offset >= 0 && offset < size && length > 0)) return new Uint8Array(0);
    try {
      return await source.read(offset, Math.min(length, size - offset));
    } catch (thrown) {
      throw fileError(name, thrown, "read-failed");
    }
  };
  return { name, size, read };
}

/** Tells a decoder that fails to load from a damaged file. */
function guardLoads(libraries: CodecLibraries): CodecLibraries {
  const guarded = Object.entries(libraries).map(([name, load]: [string, () => Promise<unknown>]) => [
    name,
    () =>
      load.call(libraries).catch((cause: unknown) => {
        if (cause instanceof TuttiError) throw cause;
        const message = `the "${name}" decoder could not be loaded (${messageOf(cause)})`;
        throw new TuttiError("module-failed", message, { cause });
      }),
  ]);
  return Object.fromEntries(guarded);
}

/** A looping stream meets the same damage on every turn. */
function warnOnce(name: string, context: CodecContext): (message: string) => void {
  const given = new Set<string>();
  return (message) => {
    if (given.has(message) || given.size >= MAX_WARNINGS) return;
    given.add(message);
    context.warn(`${name}: ${message}`);
  };
}
