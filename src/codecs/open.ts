import { messageOf, TuttiError } from "../protocol/errors.ts";
import { buffered, hasText, PIECE_BYTES, sourceFrom, textAt } from "./byte-source.ts";
import { CheckedDecoder } from "./checked-decoder.ts";
import type { ByteSource, Codec, CodecContext, CodecLibraries, Decoder, RareFormats } from "./codec.ts";
import { explainUnknown, fileError, isTrackerModule } from "./errors.ts";
import { flac } from "./flac/flac.ts";
import { isAdts } from "./mpeg/adts.ts";
import { mp3 } from "./mpeg/mp3.ts";
import { ogg } from "./ogg/ogg.ts";
import { wav } from "./pcm/wav.ts";
import { id3Length, readId3, type Tag, timingFromTags } from "./tags.ts";

/** Few games ship these, so a page fetches their code only when it meets one. */
function onDemand(name: string, opener: keyof RareFormats, detect: Codec["detect"]): Codec {
  return { name, detect, open: async (file, context) => (await context.libraries.formats())[opener](file, context) };
}

/** Old QuickTime files have no "ftyp". */
const FIRST_BOXES = ["ftyp", "moov", "mdat", "wide"];
const FORMATS_WITH_SIGNATURE = [
  wav,
  onDemand("AIFF", "openAiff", (head) => hasText(head, 0, "FORM") && ["AIFF", "AIFC"].includes(textAt(head, 8, 4))),
  ogg,
  flac,
  onDemand("Matroska", "openMatroska", (head) => hasText(head, 0, "\x1a\x45\xdf\xa3")),
  onDemand("MP4", "openMp4", (head) => FIRST_BOXES.includes(textAt(head, 4, 4))),
];
/** Told only by their frames' sync words, which the samples in a tracker module can pass for. */
const FRAME_FORMATS = [onDemand("AAC", "openAdts", isAdts), mp3];

const HEAD_BYTES = 4096;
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
): Promise<CheckedDecoder> {
  let decoder: Decoder | undefined;
  try {
    if (source.size === 0) throw new TuttiError("empty-file", "the file is empty");
    const { codec, audio, tags } = await identify(buffered(guardReads(source)), extraCodecs);
    const warn = warnOnce(source.name, context);
    decoder = await codec.open(audio, { ...context, warn, libraries: guardLoads(context.libraries) });
    return new CheckedDecoder(decoder, source, warn, timingFromTags(tags, decoder.sampleRate));
  } catch (thrown) {
    decoder?.close();
    throw fileError(source.name, thrown);
  }
}

async function identify(
  file: ByteSource,
  extraCodecs: readonly Codec[],
): Promise<{ codec: Codec; audio: ByteSource; tags: Tag[] }> {
  let audio = file;
  let head = await audio.read(0, HEAD_BYTES);
  const skip = async (bytes: number) => {
    audio = sourceFrom(audio, bytes);
    head = await audio.read(0, HEAD_BYTES);
  };
  const detect = () =>
    [...extraCodecs, ...FORMATS_WITH_SIGNATURE, ...(isTrackerModule(head) ? [] : FRAME_FORMATS)].find((codec) =>
      codec.detect(head),
    );

  const tags: Tag[] = [];
  for (let count = 0; count < MAX_ID3_TAGS && id3Length(head) > 0; count++) {
    tags.push(...(await readId3(audio, 0)));
    await skip(id3Length(head));
  }
  if (head.length === 0) throw new TuttiError("empty-file", "the file holds an ID3 tag and no audio");
  let codec = detect();
  if (!codec && audio !== file && head[0] === 0) {
    // Some taggers leave padding that the tag's size does not count.
    const padding = (await audio.read(0, PIECE_BYTES)).findIndex((byte) => byte !== 0);
    await skip(Math.max(padding, 0));
    codec = detect();
  }
  if (!codec) throw explainUnknown(head);
  return { codec, audio, tags };
}

/** Tells a failing disk or network from a damaged file. */
function guardReads(source: ByteSource): ByteSource {
  const { name, size } = source;
  const read = (offset: number, length: number) =>
    source.read(offset, length).catch((thrown: unknown) => Promise.reject(fileError(name, thrown, "read-failed")));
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
