// AAC with a header on every frame and no container (ISO/IEC 13818-7). It cannot state its encoder delay.

import { BitReader } from "../bit-reader.ts";
import { PIECE_BYTES } from "../byte-source.ts";
import type { ByteSource, CodecContext, Decoder } from "../codec.ts";
import { damaged } from "../errors.ts";
import { AAC_PACKET_FRAMES, AAC_RATES, type AacHeader, adtsFormat } from "../packets/aac-alac.ts";
import { PacketIndex } from "../packets/packet-index.ts";
import { openTrack } from "../packets/track.ts";
import { endOfAudio } from "../tags.ts";
import { findChain, type SyncHeader, scanSyncFrames } from "./sync-frames.ts";

const HEADER_BYTES = 7;
const PROGRAM_ELEMENT = 5;

export function isAdts(head: Uint8Array): boolean {
  // A surround frame can be too long for a second header to be within the head.
  return findChain(head, parseHeader) !== undefined || (parseHeader(head, 0)?.size ?? 0) > head.length;
}

export async function openAdts(file: ByteSource, context: CodecContext): Promise<Decoder> {
  const end = await endOfAudio(file);
  const first = findChain(await file.read(0, Math.min(PIECE_BYTES, end)), parseHeader);
  if (!first) throw damaged("it holds no whole AAC frame");

  const stream = { start: first.offset, end, signature: first.signature, parse: parseHeader };
  const index = new PacketIndex(file, scanSyncFrames(file, stream, context));
  const { frames } = await index.measure();
  const frame = await file.read(first.offset, first.size);
  const hasChecksum = (frame[1] & 1) === 0;
  const bits = new BitReader(frame, HEADER_BYTES + (hasChecksum ? 2 : 0));
  const format = adtsFormat(first, bits.unsigned(3) === PROGRAM_ELEMENT ? bits : undefined);
  // A layout that no header can name is described in the audio, perhaps only in the first frame.
  if (first.channelConfiguration === 0) format.preRollStart = () => 0;
  return openTrack(format, index, { delayFrames: 0, frames, exact: false }, [], context);
}

function parseHeader(bytes: Uint8Array, at: number): (SyncHeader & AacHeader) | undefined {
  if (at + HEADER_BYTES > bytes.length || bytes[at] !== 0xff || (bytes[at + 1] & 0xf6) !== 0xf0) return undefined;
  const objectType = (bytes[at + 2] >> 6) + 1;
  const sampleRate = AAC_RATES[(bytes[at + 2] >> 2) & 15];
  const channelConfiguration = ((bytes[at + 2] & 1) << 2) | (bytes[at + 3] >> 6);
  const size = ((bytes[at + 3] & 3) << 11) | (bytes[at + 4] << 3) | (bytes[at + 5] >> 5);
  if (!sampleRate || size <= HEADER_BYTES) return undefined;
  const frames = ((bytes[at + 6] & 3) + 1) * AAC_PACKET_FRAMES;
  const signature = ((bytes[at + 2] & 0xfd) << 8) | channelConfiguration;
  return { size, frames, signature, objectType, sampleRate, channelConfiguration };
}
