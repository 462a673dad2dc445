// AIFF and AIFF-C.

import { TuttiError } from "../../protocol/errors.ts";
import type { LoopPoints } from "../../protocol/pcm.ts";
import { type Fields, hasText, viewOf } from "../byte-source.ts";
import type { ByteSource, CodecContext, Decoder } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { MASK_SPEAKERS, type Speaker, speakersIn, speakersOfMask } from "../speakers.ts";
import { labelOf, timingFromTags } from "../tags.ts";
import { appleIma4 } from "./adpcm.ts";
import { type BlockCoding, blockDecoder } from "./block-decoder.ts";
import { findChunks } from "./chunks.ts";
import {
  A_LAW,
  float,
  interleaved,
  MU_LAW,
  type SampleFormat,
  signedInteger,
  UNSIGNED_BYTE,
} from "./sample-formats.ts";

const RULES = { littleEndian: false, formatId: "COMM", audioId: "SSND", optionalIds: ["MARK", "INST", "CHAN"] };
const SOUND_HEADER_BYTES = 8;

/** By compression type in lower case, from the bytes that the stated bit depth needs. */
const SAMPLE_FORMATS: Readonly<Record<string, (bytes: number) => SampleFormat>> = {
  none: (bytes) => signedInteger(bytes, false),
  twos: (bytes) => signedInteger(bytes, false),
  sowt: (bytes) => signedInteger(bytes, true),
  in24: () => signedInteger(3, false),
  in32: () => signedInteger(4, false),
  "42ni": () => signedInteger(3, true),
  "23ni": () => signedInteger(4, true),
  fl32: () => float(4, false),
  fl64: () => float(8, false),
  "raw ": () => UNSIGNED_BYTE,
  alaw: () => A_LAW,
  ulaw: () => MU_LAW,
};

const [BY_DESCRIPTIONS, BY_MASK] = [0, 1];
/** By Core Audio's layout tag, for those that differ from the engine's layout with as many channels. */
const LAYOUT_SPEAKERS: Readonly<Record<number, string>> = {
  109: "L R BL BR C",
  110: "L R BL BR C BC",
  111: "L R BL BR C BC SL SR",
  114: "C L R",
  115: "L R C BC",
  116: "C L R BC",
  118: "L R BL BR C",
  119: "L C R BL BR",
  120: "C L R BL BR",
  122: "L R BL BR C LFE",
  123: "L C R BL BR LFE",
  124: "C L R BL BR LFE",
  125: "L R C LFE SL SR BC",
  126: "L R C LFE BL BR L R",
  127: "C L R L R BL BR LFE",
  128: "L R C LFE SL SR BL BR",
  129: "L R BL BR C LFE L R",
  131: "L R BC",
  133: "L R LFE",
  134: "L R LFE BC",
  135: "L R LFE BL BR",
  136: "L R C LFE",
  137: "L R C LFE BC",
  138: "L R BL BR LFE",
  139: "L R SL SR C BC",
  140: "L R SL SR C BL BR",
};

export async function openAiff(source: ByteSource, context: CodecContext): Promise<Decoder> {
  const compressed = hasText(await source.read(8, 4), 0, "AIFC");
  const { chunks, bodyOf, readTags } = await findChunks(source, RULES, context);
  const { sampleRate, statedFrames, coding } = parseCommon(await bodyOf("COMM"), compressed);
  const sound = chunks.get("SSND");
  if (!sound || sound.size < SOUND_HEADER_BYTES) {
    throw new TuttiError(statedFrames > 0 ? "damaged-file" : "empty-file", 'the AIFF file has no "SSND" chunk');
  }

  const header = viewOf(await source.read(sound.offset, SOUND_HEADER_BYTES));
  const skipped = SOUND_HEADER_BYTES + header.getUint32(0);
  const alignment = Math.max(2, header.getUint32(4));
  // As in Apple's reader, the chunk's size outranks the stated length, unless all that it adds is padding.
  const stored = Math.max(0, sound.size - skipped);
  const stated = statedFrames * coding.blockBytes;
  const size = stated > 0 && stored > stated && stored - stated < alignment ? stated : stored;

  const [marks, tagged] = [parseMarks(await bodyOf("MARK")), timingFromTags(await readTags(), sampleRate)];
  const loop = parseLoop(await bodyOf("INST"), marks) ?? tagged.loop;
  const markers =
    marks.size > 0
      ? Array.from(marks.values(), ({ name, frame }) => ({ name, start: frame / sampleRate }))
      : tagged.markers;
  const speakers = parseSpeakers(await bodyOf("CHAN"), coding.channels);
  return blockDecoder(
    source,
    { sampleRate, coding, offset: sound.offset + skipped, size, loop, markers, speakers },
    context,
  );
}

function parseCommon(body: Fields, compressed: boolean) {
  if (body.bytes.length < 18) throw damaged('the AIFF file has no complete "COMM" chunk');
  const channels = body.uint16(0);
  // An 80-bit float. Old Macintosh rates such as 22,254.54 Hz are rounded, as an AudioBuffer's users expect.
  const sampleRate = Math.round(body.uint64(10) * 2 ** ((body.int32(8) >> 16) - 16383 - 63));
  checkFormat(sampleRate, channels);
  const type = compressed && body.bytes.length >= 22 ? body.text(18, 4) : "NONE";
  return { sampleRate, statedFrames: body.uint32(2), coding: codingOf(type, body.uint16(6), channels) };
}

function codingOf(type: string, bits: number, channels: number): BlockCoding {
  if (type === "ima4") return appleIma4(channels);
  const format = SAMPLE_FORMATS[type.toLowerCase()];
  if (format) return interleaved(format(Math.ceil(bits / 8)), channels);
  throw unsupported(`the AIFF-C file is compressed as ${JSON.stringify(type)}, which is not supported`);
}

type Marks = Map<number, { name: string; frame: number }>;

/** By id. Markers lie between frames, so a loop's end is exclusive. */
function parseMarks(body: Fields): Marks {
  const marks: Marks = new Map();
  for (let at = 2, count = 0; at + 7 <= body.bytes.length && count < body.uint16(0); count++) {
    const nameBytes = 1 + body.bytes[at + 6];
    marks.set(body.uint16(at), {
      name: labelOf(body.bytes.subarray(at + 7, at + 6 + nameBytes)),
      frame: body.uint32(at + 2),
    });
    at += 6 + nameBytes + (nameBytes % 2);
  }
  return marks;
}

/** The instrument's sustain loop, or failing that its release loop. Alternating loops play forward. */
function parseLoop(instrument: Fields, marks: Marks): LoopPoints | undefined {
  if (instrument.bytes.length < 20) return undefined;
  for (const at of [8, 14]) {
    const startFrame = marks.get(instrument.uint16(at + 2))?.frame ?? Number.NaN;
    const endFrame = marks.get(instrument.uint16(at + 4))?.frame ?? Number.NaN;
    if (instrument.uint16(at) !== 0 && endFrame > startFrame) return { startFrame, endFrame };
  }
  return undefined;
}

/** Without a layout, channels stay as they are: tools write WAV order, not the order that the specification gives. */
function parseSpeakers(layout: Fields, channels: number): Speaker[] | undefined {
  if (layout.bytes.length < 12) return undefined;
  const tag = layout.uint16(0);
  if (tag === BY_MASK) return speakersOfMask(layout.uint32(4));
  if (tag !== BY_DESCRIPTIONS)
    return LAYOUT_SPEAKERS[tag] && layout.uint16(2) === channels ? speakersIn(LAYOUT_SPEAKERS[tag]) : undefined;
  const labels: number[] = [];
  for (let at = 12; at + 20 <= layout.bytes.length; at += 20) labels.push(layout.uint32(at));
  // A label is the number of a mask's bit, from 1. Beside a rear pair, the surround pair stands at the sides.
  const others: Record<number, Speaker> = labels.includes(33) ? { 5: "SL", 6: "SR", 33: "BL", 34: "BR" } : {};
  return labels.flatMap((label) => others[label] ?? MASK_SPEAKERS[label - 1] ?? []);
}
