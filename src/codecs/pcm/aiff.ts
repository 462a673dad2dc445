// AIFF and AIFF-C.

import { TuttiError } from "../../protocol/errors.ts";
import type { LoopPoints } from "../../protocol/pcm.ts";
import { buffered, hasText, textAt, viewOf } from "../byte-source.ts";
import type { Codec } from "../codec.ts";
import { CUT_FILE, damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { appleIma4 } from "./adpcm.ts";
import { type BlockCoding, BlockDecoder } from "./block-decoder.ts";
import { findChunks, readChunk } from "./chunks.ts";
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

/** The Core Audio layouts that are not in WAV order: for each channel in WAV order, its place in the file. */
const LAYOUT_PLACES: Readonly<Record<number, readonly number[]>> = {
  109: [0, 1, 4, 2, 3], // L R Ls Rs C
  114: [1, 2, 0], // C L R
  116: [1, 2, 0, 3], // C L R Cs
  118: [0, 1, 4, 2, 3], // L R Ls Rs C
  119: [0, 2, 1, 3, 4], // L C R Ls Rs
  120: [1, 2, 0, 3, 4], // C L R Ls Rs
  122: [0, 1, 4, 5, 2, 3], // L R Ls Rs C LFE
  123: [0, 2, 1, 5, 3, 4], // L C R Ls Rs LFE
  124: [1, 2, 0, 5, 3, 4], // C L R Ls Rs LFE
  125: [0, 1, 2, 3, 6, 4, 5], // L R C LFE Ls Rs Cs
  127: [3, 4, 0, 7, 5, 6, 1, 2], // C Lc Rc L R Ls Rs LFE
  128: [0, 1, 2, 3, 6, 7, 4, 5], // L R C LFE Ls Rs Rls Rrs
};

export const aiff: Codec = {
  name: "AIFF",
  detect: (head) => hasText(head, 0, "FORM") && (hasText(head, 8, "AIFF") || hasText(head, 8, "AIFC")),

  async open(file, context) {
    const source = buffered(file);
    const compressed = hasText(await source.read(8, 4), 0, "AIFC");
    const chunks = await findChunks(source, RULES);
    const bodyOf = async (id: string) => {
      const chunk = chunks.get(id);
      return chunk ? readChunk(source, chunk) : new Uint8Array(0);
    };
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
    if (sound.cut) context.warn(CUT_FILE);

    const loop = parseLoop(await bodyOf("INST"), parseMarkers(await bodyOf("MARK")));
    const places = parsePlaces(await bodyOf("CHAN"), coding.channels);
    return new BlockDecoder(source, { sampleRate, coding, offset: sound.offset + skipped, size, loop, places });
  },
};

function parseCommon(body: Uint8Array, compressed: boolean) {
  if (body.length < 18) throw damaged('the AIFF file has no complete "COMM" chunk');
  const view = viewOf(body);
  const channels = view.getUint16(0);
  // An 80-bit float. Old Macintosh rates such as 22,254.54 Hz are rounded, as an AudioBuffer's users expect.
  const sampleRate = Math.round(Number(view.getBigUint64(10)) * 2 ** (view.getInt16(8) - 16383 - 63));
  checkFormat(sampleRate, channels);
  const type = compressed && body.length >= 22 ? textAt(body, 18, 4) : "NONE";
  return { sampleRate, statedFrames: view.getUint32(2), coding: codingOf(type, view.getUint16(6), channels) };
}

function codingOf(type: string, bits: number, channels: number): BlockCoding {
  if (type === "ima4") return appleIma4(channels);
  const format = SAMPLE_FORMATS[type.toLowerCase()];
  if (format) return interleaved(format(Math.ceil(bits / 8)), channels);
  const message = `the AIFF-C file is compressed as ${JSON.stringify(type)}, which is not supported`;
  throw unsupported(message);
}

/** Each marker's position by its id. Markers lie between frames, so a loop's end is exclusive. */
function parseMarkers(body: Uint8Array): Map<number, number> {
  const view = viewOf(body);
  const markers = new Map<number, number>();
  for (let at = 2, count = 0; at + 7 <= body.length && count < view.getUint16(0); count++) {
    markers.set(view.getUint16(at), view.getUint32(at + 2));
    const nameBytes = 1 + body[at + 6];
    at += 6 + nameBytes + (nameBytes % 2);
  }
  return markers;
}

/** The instrument's sustain loop, or failing that its release loop. Alternating loops play forward. */
function parseLoop(instrument: Uint8Array, markers: Map<number, number>): LoopPoints | undefined {
  if (instrument.length < 20) return undefined;
  const view = viewOf(instrument);
  for (const at of [8, 14]) {
    const startFrame = markers.get(view.getUint16(at + 2)) ?? Number.NaN;
    const endFrame = markers.get(view.getUint16(at + 4)) ?? Number.NaN;
    if (view.getUint16(at) !== 0 && endFrame > startFrame) return { startFrame, endFrame };
  }
  return undefined;
}

/** Without a layout, channels stay as they are: tools write WAV order, not the order that the specification gives. */
function parsePlaces(layout: Uint8Array, channels: number): readonly number[] | undefined {
  const places = layout.length >= 4 ? LAYOUT_PLACES[viewOf(layout).getUint16(0)] : undefined;
  return places?.length === channels ? places : undefined;
}
