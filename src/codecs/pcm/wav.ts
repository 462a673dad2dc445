// WAV, with its big-endian twin RIFX and its 64-bit forms RF64 and BW64.

import type { LoopPoints, Marker } from "../../protocol/pcm.ts";
import { Fields, hasText, sourceFrom, textAt } from "../byte-source.ts";
import type { Codec } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { mp3 } from "../mpeg/mp3.ts";
import { speakersOfMask } from "../speakers.ts";
import { labelOf, MAX_TAG_BYTES, timingFromTags } from "../tags.ts";
import { imaAdpcm, MS_PREDICTORS, msAdpcm } from "./adpcm.ts";
import { type BlockCoding, blockDecoder } from "./block-decoder.ts";
import { findChunks } from "./chunks.ts";
import { A_LAW, float, interleaved, MU_LAW, signedInteger, UNSIGNED_BYTE } from "./sample-formats.ts";

const TAG = {
  pcm: 1,
  msAdpcm: 2,
  float: 3,
  aLaw: 6,
  muLaw: 7,
  imaAdpcm: 0x11,
  mpeg: 0x50,
  mp3: 0x55,
  extensible: 0xfffe,
};
const UNSUPPORTED_TAGS: Readonly<Record<number, string>> = {
  49: "GSM 6.10",
  105: "Xbox ADPCM",
  255: "AAC",
  353: "Windows Media Audio",
  357: "XMA",
  358: "XMA2",
  8192: "AC-3",
  65535: "Wwise Vorbis",
};

export const wav: Codec = {
  name: "WAV",
  detect: (head) => ["RIFF", "RIFX", "RF64", "BW64"].includes(textAt(head, 0, 4)) && hasText(head, 8, "WAVE"),
  async open(source, context) {
    const head = await source.read(0, 36);
    const littleEndian = !hasText(head, 0, "RIFX");
    const audioBytes = hasText(head, 12, "ds64") ? new Fields(head, true).uint64(28) : undefined;
    const optionalIds = ["smpl", "cue ", "adtl"];
    const rules = { littleEndian, formatId: "fmt ", audioId: "data", optionalIds, audioBytes };
    const { chunks, bodyOf, readTags } = await findChunks(source, rules, context);
    const data = chunks.get("data");
    if (!chunks.has("fmt ") || !data)
      throw damaged(`the WAV file has no "${chunks.has("fmt ") ? "data" : "fmt"}" chunk`);

    const format = await bodyOf("fmt ");
    if (format.bytes.length < 14) throw damaged('the WAV file\'s "fmt" chunk is too short');
    const sampleRate = format.uint32(4);
    const extensible = format.uint16(0) === TAG.extensible;
    // An extensible header's GUID starts with the real tag, as 32 bits. In RIFX, some writers swap only 16 of them.
    const tag = extensible ? format.uint16(24) || format.uint16(26) || TAG.pcm : format.uint16(0);
    const speakers = speakersOfMask(extensible ? format.uint32(20) : 0);
    const tagged = timingFromTags(await readTags(), sampleRate);
    const cues = parseCues(await bodyOf("cue "), await bodyOf("adtl"));
    const loop = parseLoop(await bodyOf("smpl")) ?? tagged.loop ?? loopAmong(cues);
    const inSeconds = ({ name, startFrame, endFrame }: Cue): Marker => ({
      name,
      start: startFrame / sampleRate,
      end: endFrame / sampleRate,
    });
    const markers = cues.length > 0 ? cues.map(inSeconds) : tagged.markers;
    if (tag === TAG.mp3 || tag === TAG.mpeg) {
      return Object.assign(await mp3.open(sourceFrom(source, data.offset, data.offset + data.size), context), {
        loop,
        markers,
      });
    }
    checkFormat(sampleRate, format.uint16(2));
    const coding = codingOf(tag, format, littleEndian);
    // The length comes from the data alone, since `fact` and the byte rate are often wrong.
    return blockDecoder(source, { ...data, sampleRate, coding, loop, markers, speakers }, context);
  },
};

function codingOf(tag: number, format: Fields, littleEndian: boolean): BlockCoding {
  const [channels, blockBytes, bits, blockFrames] = [2, 12, 14, 18].map((at) => format.uint16(at));
  // The bit depth is more often right than the block size, which matters only for 24 bits stored in four bytes.
  const byDepth = Math.ceil(bits / 8);
  const byBlock = Math.floor(blockBytes / channels);
  const bytes = byDepth === 0 || (byDepth === 3 && byBlock === 4) ? byBlock : byDepth;
  switch (tag) {
    case TAG.pcm:
      return interleaved(bytes === 1 ? UNSIGNED_BYTE : signedInteger(bytes, littleEndian), channels);
    case TAG.float:
      return interleaved(float(bytes, littleEndian), channels);
    case TAG.aLaw:
      return interleaved(A_LAW, channels);
    case TAG.muLaw:
      return interleaved(MU_LAW, channels);
    case TAG.imaAdpcm:
      if (bits !== 4) throw unsupported(`${bits}-bit IMA ADPCM is not supported`);
      return imaAdpcm(channels, blockBytes, blockFrames);
    case TAG.msAdpcm:
      return msAdpcm(channels, blockBytes, blockFrames, msPredictors(format));
    default: {
      const name = UNSUPPORTED_TAGS[tag] ?? "a codec";
      const hex = tag.toString(16).padStart(4, "0");
      throw unsupported(`the WAV file holds ${name} (tag 0x${hex}), which is not supported`);
    }
  }
}

function msPredictors(format: Fields): typeof MS_PREDICTORS {
  const count = format.uint16(0) === TAG.msAdpcm ? format.uint16(20) : 0;
  if (count < MS_PREDICTORS.length || format.bytes.length < 22 + 4 * count) return MS_PREDICTORS;
  return Array.from({ length: count }, (_, i) => [22, 24].map((at) => (format.uint16(at + 4 * i) << 16) >> 16));
}

/** The first loop of a `smpl` chunk, whose end is inclusive. Backward and alternating loops play forward. */
function parseLoop(body: Fields): LoopPoints | undefined {
  const [count, startFrame, lastFrame] = [28, 44, 48].map((at) => body.uint32(at));
  return count > 0 && lastFrame > startFrame ? { startFrame, endFrame: lastFrame + 1 } : undefined;
}

interface Cue extends LoopPoints {
  name: string;
}

/** The cue points, with their labels and lengths. */
function parseCues(points: Fields, list: Fields): Cue[] {
  const cues = new Map<number, Cue>();
  for (let at = 4; at + 24 <= points.bytes.length; at += 24)
    cues.set(points.uint32(at), { name: "", startFrame: points.uint32(at + 20), endFrame: 0 });
  for (let at = 4, size = 0; at + 12 <= list.bytes.length; at += 8 + size + (size % 2)) {
    size = list.uint32(at + 4);
    const [kind, cue] = [list.text(at, 4), cues.get(list.uint32(at + 8))];
    if (cue && kind === "ltxt") cue.endFrame = cue.startFrame + list.uint32(at + 12);
    if (cue && kind === "labl")
      cue.name = labelOf(list.bytes.subarray(at + 12, at + 8 + Math.min(size, MAX_TAG_BYTES)));
  }
  return [...cues.values()];
}

/** A cue point with a length: the one whose label says "loop", or else the only one. Several are a sound's slices. */
function loopAmong(cues: readonly Cue[]): LoopPoints | undefined {
  const regions = cues.filter(({ startFrame, endFrame }) => endFrame > startFrame);
  return regions.length === 1 ? regions[0] : regions.find(({ name }) => /loop/i.test(name));
}
