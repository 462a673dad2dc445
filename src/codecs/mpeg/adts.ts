// AAC with a header on every frame and no container (ISO/IEC 13818-7). It cannot state its encoder delay.

import { BitReader } from "../bit-reader.ts";
import { PIECE_BYTES } from "../byte-source.ts";
import type { AacHeader, ByteSource, CodecContext, Decoder, PlatformTrack } from "../codec.ts";
import { damaged } from "../errors.ts";
import { AAC_PACKET_FRAMES, AAC_RATES, adtsFormat } from "../packets/aac-alac.ts";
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

/** Whether the track is AAC in a container, of a kind that an ADTS header can describe. */
export function fitsAdts({ aacHeader, packetFrames }: PlatformTrack): boolean {
  if (!aacHeader || packetFrames !== AAC_PACKET_FRAMES) return false;
  const { objectType, sampleRate, channelConfiguration } = aacHeader;
  return objectType <= 4 && AAC_RATES.includes(sampleRate) && channelConfiguration > 0 && channelConfiguration < 8;
}

/** The header that `parseHeader` reads, for one packet. */
export function adtsHeaderFor(
  { objectType, sampleRate, channelConfiguration }: AacHeader,
  packetBytes: number,
): Uint8Array<ArrayBuffer> {
  const size = HEADER_BYTES + packetBytes;
  const format = ((objectType - 1) << 6) | (AAC_RATES.indexOf(sampleRate) << 2) | (channelConfiguration >> 2);
  return Uint8Array.of(
    0xff,
    0xf1,
    format,
    (channelConfiguration << 6) | (size >> 11),
    size >> 3,
    (size << 5) | 0x1f,
    0xfc,
  );
}
