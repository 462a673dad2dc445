// Matroska and WebM (RFC 9559): the headers, and the choice of a track.

import type { ByteSource, CodecContext, Decoder } from "../codec.ts";
import { CUT_FILE, damaged, unsupported } from "../errors.ts";
import { aacFormat } from "../packets/aac-alac.ts";
import { opusHeadFormat } from "../packets/opus.ts";
import { PacketIndex } from "../packets/packet-index.ts";
import { openTrack, type TrackFormat } from "../packets/track.ts";
import { vorbisFormat } from "../packets/vorbis.ts";
import { findCluster, readElementHeader, scanBlocks, unlaceXiph } from "./blocks.ts";
import { EbmlElement, type ElementHeader, ID } from "./ebml.ts";

const AUDIO_TRACK = 2;
const DEFAULT_TIMESTAMP_NANOSECONDS = 1e6;
const MAX_SECTION_BYTES = 2 ** 20;
const MAX_SECTIONS = 16;
const WANTED_SECTIONS = new Set<number>([ID.seekHead, ID.info, ID.tracks, ID.tags]);

/** By codec id, from the track's private data. */
const FORMATS = new Map<string, (header: Uint8Array) => TrackFormat>([
  ["A_OPUS", opusHeadFormat],
  ["A_AAC", aacFormat],
  ["A_VORBIS", lacedVorbisFormat],
]);

function lacedVorbisFormat(headers: Uint8Array): TrackFormat {
  const [identification = headers, , setup = headers] = unlaceXiph(headers) ?? [];
  return vorbisFormat(identification, setup);
}

export async function openMatroska(file: ByteSource, context: CodecContext): Promise<Decoder> {
  const segment = await findSegment(file);
  if (Number.isFinite(segment.end) && segment.end > file.size) context.warn(CUT_FILE);
  const { sections, firstCluster } = await readSections(file, segment);
  const within = (section: number, id: number): EbmlElement[] =>
    sections.filter((found) => found.id === section).flatMap(({ body }) => body.all(id));

  const { number, format, delayFrames } = chooseTrack(within(ID.tracks, ID.trackEntry));
  const index = new PacketIndex(file, scanBlocks(file, { number, format, firstCluster }, context));
  const measured = await index.measure();
  const tick = within(ID.info, ID.timestampScale)[0]?.unsigned ?? DEFAULT_TIMESTAMP_NANOSECONDS;
  const seconds = ((within(ID.info, ID.duration)[0]?.float ?? 0) * tick) / 1e9;
  const frames = measured.whole || !(seconds > 0) ? measured.frames : seconds * format.sampleRate;
  const tags = within(ID.tags, ID.tag)
    .flatMap((tag) => tag.all(ID.simpleTag))
    .map((tag) => [tag.first(ID.tagName)?.text ?? "", tag.first(ID.tagString)?.text ?? ""] as const);
  return openTrack(format, index, { delayFrames, frames: frames - delayFrames, exact: false }, tags, context);
}

async function findSegment(file: ByteSource): Promise<ElementHeader> {
  let element = await readElementHeader(file, 0);
  while (element && element.id !== ID.segment) element = await readElementHeader(file, element.end);
  if (!element) throw damaged("its Matroska header is damaged");
  return element;
}

interface Section {
  id: number;
  start: number;
  body: EbmlElement;
}

/** The wanted children of the segment: those before the audio, and those after it that a seek head points to. */
async function readSections(
  file: ByteSource,
  segment: ElementHeader,
): Promise<{ sections: Section[]; firstCluster: number }> {
  const sections: Section[] = [];
  const collect = async (element: ElementHeader | undefined): Promise<void> => {
    if (!element || !WANTED_SECTIONS.has(element.id) || sections.length >= MAX_SECTIONS) return;
    const { id, start, end } = element;
    if (sections.some((section) => section.start === start)) return;
    sections.push({
      id,
      start,
      body: new EbmlElement(await file.read(start, Math.min(end - start, MAX_SECTION_BYTES))),
    });
  };

  let offset = segment.start;
  for (;;) {
    const element = await readElementHeader(file, offset);
    if (!element || element.id === ID.cluster || element.end > file.size) break;
    await collect(element);
    offset = element.end;
  }
  const firstCluster = await findCluster(file, offset);

  // The list grows during the loop, since one seek head may point to another.
  for (const { id, body } of sections) {
    for (const entry of id === ID.seekHead ? body.all(ID.seek) : []) {
      if (!WANTED_SECTIONS.has(entry.first(ID.seekId)?.unsigned ?? 0)) continue;
      await collect(await readElementHeader(file, segment.start + (entry.first(ID.seekPosition)?.unsigned ?? 0)));
    }
  }
  return { sections, firstCluster };
}

/** The default audio track if it can be decoded, or else the first that can. */
function chooseTrack(entries: EbmlElement[]): { number: number; format: TrackFormat; delayFrames: number } {
  if (entries.length === 0) throw damaged("its list of Matroska tracks is missing");
  const audio = entries.filter((entry) => entry.first(ID.trackType)?.unsigned === AUDIO_TRACK);
  if (audio.length === 0) throw unsupported("it has no audio track");

  const codecOf = (entry: EbmlElement): string => entry.first(ID.codecId)?.text ?? "";
  const playable = audio.filter((entry) => FORMATS.has(codecOf(entry)));
  const entry = playable.find((track) => track.first(ID.flagDefault)?.unsigned !== 0) ?? playable[0] ?? audio[0];
  const codec = codecOf(entry);
  const format = FORMATS.get(codec)?.(entry.first(ID.codecPrivate)?.bytes ?? new Uint8Array(0));
  if (!format)
    throw unsupported(`its audio is ${JSON.stringify(codec)}, and only Opus, Vorbis and AAC are supported in Matroska`);
  if (entry.first(ID.contentEncodings)) throw unsupported("its audio track is encrypted or compressed a second time");

  // The delay that ffmpeg states for Vorbis is that of the first packet, which decodes to nothing anyway.
  const nanoseconds = codec === "A_VORBIS" ? 0 : (entry.first(ID.codecDelay)?.unsigned ?? 0);
  const delayFrames = Math.round((nanoseconds * format.sampleRate) / 1e9) || format.preSkipFrames;
  return { number: entry.first(ID.trackNumber)?.unsigned ?? 0, format, delayFrames };
}
