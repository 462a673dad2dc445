// MP4, M4A and QuickTime, whole or in fragments.

import { TuttiError } from "../../protocol/errors.ts";
import type { Fields } from "../byte-source.ts";
import type { ByteSource, CodecContext, Decoder } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { PacketIndex } from "../packets/packet-index.ts";
import { openTrack, type TrackFormat } from "../packets/track.ts";
import { MAX_TAG_BYTES } from "../tags.ts";
import { Box, isWide, rowCount } from "./boxes.ts";
import { readFormat } from "./description.ts";
import { type Mp4Track, readFragmentSizes, readSampleTable, scanSamples } from "./samples.ts";

export async function openMp4(file: ByteSource, context: CodecContext): Promise<Decoder> {
  const movie = await new Box(file).find("moov");
  if (!movie) throw damaged('its index (the "moov" box) is missing, so it is probably cut short');
  const { format, ...boxes } = await chooseTrack(movie);
  const header = await boxes.track.fields("tkhd");
  const track = {
    id: header.uint32(isWide(header) ? 20 : 12),
    format,
    even: hasEvenDurations(await boxes.sampleTable.fields("stts")),
    table: await readSampleTable(boxes.sampleTable),
    fragmentSizes: await readFragmentSizes(movie),
  };
  // A file in fragments has too many boxes to look through.
  if (!track.fragmentSizes && (await new Box(file).skipping(movie.end).find("moov")))
    context.warn("only the first of the MP4 files joined in it will play");
  const index = new PacketIndex(file, scanSamples(file, track, context));
  const tags = await readTags(movie);
  const { delay, length, exact } = await readSpan({ movie, ...boxes }, track, index, tags.get("iTunSMPB"));
  const extent = { delayFrames: delay * format.sampleRate, frames: length * format.sampleRate, exact };
  return openTrack(format, index, extent, tags, context);
}

/** The first audio track that can be decoded. If none can, the error is the first one's. */
async function chooseTrack(movie: Box): Promise<{ track: Box; sampleTable: Box; format: TrackFormat }> {
  let refusal: TuttiError | undefined;
  for await (const track of movie.children("trak")) {
    const sampleTable = await track.find("mdia", "minf", "stbl");
    if (!sampleTable || (await track.fields("mdia", "hdlr")).text(8, 4) !== "soun") continue;
    try {
      return { track, sampleTable, format: await readFormat(sampleTable) };
    } catch (thrown) {
      if (!(thrown instanceof TuttiError && thrown.code === "unsupported-format")) throw thrown;
      refusal ??= thrown;
    }
  }
  throw refusal ?? unsupported("it has no audio track");
}

/** The part of a track that is the sound, in seconds. */
interface Span {
  delay: number;
  length: number;
  exact: boolean;
}

/** The comment, the tags with free-form names as iTunes stores them, and QuickTime's keys that may hold a loop. */
async function readTags(movie: Box): Promise<Map<string, string>> {
  const tags = new Map<string, string>();
  for (const box of [await movie.find("udta", "meta"), await movie.find("meta")]) {
    // MP4 gives this box a version, and QuickTime does not.
    const meta = (await box?.skipping(4).find("ilst")) ? box?.skipping(4) : box;
    const names = new Map([["\xa9cmt", "comment"]]);
    let number = 0;
    for await (const key of (await meta?.find("keys"))?.skipping(8).children() ?? []) {
      // An item's type is the number of its key, counted from 1.
      const type = String.fromCharCode(0, 0, ++number >> 8, number & 255);
      const name = (await key.fields()).text(0, MAX_TAG_BYTES).replace(/.*\./, "");
      if (/^(loop|comment)/i.test(name)) names.set(type, name);
    }
    for await (const item of (await meta?.find("ilst"))?.children() ?? []) {
      const name = item.type === "----" ? (await item.fields("name")).text(4, MAX_TAG_BYTES) : names.get(item.type);
      if (name) tags.set(name, (await item.fields("data")).text(8, MAX_TAG_BYTES));
    }
  }
  return tags;
}

async function readSpan(
  boxes: { movie: Box; track: Box; sampleTable: Box },
  track: Mp4Track,
  index: PacketIndex,
  gaplessTag = "",
): Promise<Span> {
  const { format, fragmentSizes } = track;
  const mediaScale = timescaleOf(await boxes.track.fields("mdia", "mdhd")) || format.sampleRate;
  const movieScale = timescaleOf(await boxes.movie.fields("mvhd")) || mediaScale;
  const edit = soleEdit(await boxes.track.fields("edts", "elst"));
  const stored = fragmentSizes
    ? (await index.measure()).frames / format.sampleRate
    : storedSeconds(track, totalDuration(await boxes.sampleTable.fields("stts")) / mediaScale);

  const [, tagDelay, , tagLength] = gaplessTag
    .trim()
    .split(/\s+/, 4)
    .map((hex) => Number.parseInt(hex, 16) / mediaScale);
  // A tag that does not fit the audio was copied from another file.
  const tagFits = fragmentSizes || tagDelay + tagLength <= stored + 1 / mediaScale;
  if (!edit?.mediaTime && tagDelay >= 0 && tagLength > 0 && tagFits) {
    return { delay: tagDelay, length: tagLength, exact: true };
  }

  const delay = edit ? edit.mediaTime / mediaScale : format.preSkipFrames / format.sampleRate;
  const edited = (edit?.duration ?? 0) / movieScale;
  const rest = stored - delay;
  if (fragmentSizes) return edited > 0 ? { delay, length: edited, exact: true } : { delay, length: rest, exact: false };
  // An edit is often rounded to a millisecond, so where the two agree the sample table is the more exact.
  return { delay, length: edited > 0 && edited <= rest - 1 / movieScale ? edited : rest, exact: true };
}

function timescaleOf(header: Fields): number {
  return header.uint32(isWide(header) ? 20 : 12);
}

/** Empty edits only hold the track back against a picture. Of several others, only the first's start is kept. */
function soleEdit(list: Fields): { mediaTime: number; duration: number } | undefined {
  const rowBytes = isWide(list) ? 20 : 12;
  let found: { mediaTime: number; duration: number } | undefined;
  for (let row = 0; row < rowCount(list, 4, rowBytes); row++) {
    const at = 8 + row * rowBytes;
    if (list.int32(at + (isWide(list) ? 8 : 4)) < 0) continue;
    if (found) return { ...found, duration: 0 };
    found = isWide(list)
      ? { duration: list.uint64(at), mediaTime: list.uint64(at + 8) }
      : { duration: list.uint32(at), mediaTime: list.uint32(at + 4) };
  }
  return found;
}

/** From the table of durations, which is empty where fragments hold them all. */
function hasEvenDurations(times: Fields): boolean {
  const rows = rowCount(times, 4, 8);
  return rows === 1 || (rows === 2 && times.uint32(16) === 1);
}

function totalDuration(times: Fields): number {
  let total = 0;
  for (let row = 0; row < rowCount(times, 4, 8); row++) total += times.uint32(8 + row * 8) * times.uint32(12 + row * 8);
  return total;
}

/** A short last duration marks the padding. Any other difference is a recorder's drifting clock, and trims nothing. */
function storedSeconds({ format, table }: Mp4Track, timed: number): number {
  if (!("packetFrames" in format)) return timed;
  const packetSeconds = format.packetFrames / format.sampleRate;
  const counted = table.count * packetSeconds;
  return timed < counted && timed > counted - packetSeconds ? timed : counted;
}
