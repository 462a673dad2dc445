// The sample description of an MP4 track, which names its codec and holds that codec's header.

import type { TuttiError } from "../../protocol/errors.ts";
import type { Fields } from "../byte-source.ts";
import { damaged, unsupported } from "../errors.ts";
import { aacFormat, alacFormat } from "../packets/aac-alac.ts";
import { opusFormat } from "../packets/opus.ts";
import type { TrackFormat } from "../packets/track.ts";
import type { Box } from "./boxes.ts";

/** The fields before an audio entry's children, by the version that QuickTime gives it. */
const ENTRY_BYTES = [28, 44, 64];
const [ES_DESCRIPTOR, DECODER_CONFIG, DECODER_SPECIFIC_INFO] = [3, 4, 5];
/** MPEG-4 audio, and the three profiles of MPEG-2 AAC. */
const AAC_OBJECT_TYPES = [0x40, 0x66, 0x67, 0x68];
const OTHER_OBJECT_TYPES: Record<number, string> = { 105: "MP3", 107: "MP3", 169: "DTS", 221: "Vorbis" };
const OTHER_ENTRIES = new Map([
  [".mp3", "MP3"],
  ["ac-3", "AC-3"],
  ["ec-3", "E-AC-3"],
  ["fLaC", "FLAC"],
  ["samr", "AMR"],
  ["enca", "encrypted"],
  ["drms", "encrypted"],
]);

export async function readFormat(sampleTable: Box): Promise<TrackFormat> {
  const entry = (await (await sampleTable.find("stsd"))?.skipping(8).children().next())?.value;
  if (!entry) throw damaged("its audio track has no description");
  const children = entry.skipping(ENTRY_BYTES[(await entry.fields()).uint16(8)] ?? ENTRY_BYTES[0]);
  // QuickTime keeps the codec's header one level further down.
  const headers = (await children.find("wave")) ?? children;

  if (entry.type === "mp4a") return aacFormat(aacConfig(await headers.fields("esds")));
  if (entry.type === "alac") return alacFormat((await headers.fields("alac")).bytes.subarray(4));
  if (entry.type === "Opus") return opusFormat(await headers.fields("dOps"));
  throw otherCodec(OTHER_ENTRIES.get(entry.type) ?? JSON.stringify(entry.type));
}

function otherCodec(codec: string): TuttiError {
  return unsupported(`its audio is ${codec}, and only AAC, ALAC and Opus are supported in MP4`);
}

/** The AudioSpecificConfig, three descriptors deep (ISO/IEC 14496-1, section 7.2.6). */
function aacConfig(esds: Fields): Uint8Array {
  const stream = descriptorBody(esds.bytes.subarray(4), ES_DESCRIPTOR);
  const flags = stream[2];
  let at = 3;
  if (flags & 0x80) at += 2; // The stream that this one depends on
  if (flags & 0x40) at += 1 + stream[at]; // A URL
  if (flags & 0x20) at += 2; // The stream that holds the clock
  const decoder = descriptorBody(stream.subarray(at), DECODER_CONFIG);
  const objectType = decoder[0];
  if (!AAC_OBJECT_TYPES.includes(objectType)) {
    throw otherCodec(OTHER_OBJECT_TYPES[objectType] ?? `of MPEG-4 object type ${objectType}`);
  }
  return descriptorBody(decoder.subarray(13), DECODER_SPECIFIC_INFO);
}

function descriptorBody(bytes: Uint8Array, tag: number): Uint8Array {
  if (bytes[0] !== tag) throw damaged("the description of its audio track is damaged");
  let size = 0;
  let at = 1;
  do size = size * 128 + (bytes[at] & 0x7f);
  while (bytes[at++] >= 0x80 && at <= 4);
  return bytes.subarray(at, at + size);
}
