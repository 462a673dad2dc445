// Decode thread. In WebKit on Linux, `decodeAudioData` leaves an MP4's encoder delay in, or cuts its end. It leaves ADTS
// as it is, so the file's packets go to it in that form, and are trimmed here as on other platforms.

import type { ByteSource, Codec, CodecContext, PlatformDecoders, PlatformTrack } from "../../codecs/codec.ts";
import { openDecoder } from "../../codecs/open.ts";
import { createBlock } from "../../dsp/blocks.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import { decodeOnPage } from "./page-requests.ts";

const HEADER_BYTES = 7;

/** The start of an AudioSpecificConfig (ISO/IEC 14496-3, section 1.6.2.1). */
function fieldsOf({
  config: [first, second] = new Uint8Array(2),
}: PlatformTrack): Record<"type" | "rate" | "layout", number> {
  return { type: first >> 3, rate: ((first & 7) << 1) | (second >> 7), layout: (second >> 3) & 15 };
}

/** Whether the track is AAC in a container, of a kind that an ADTS header can describe. */
export function fitsAdts(track: PlatformTrack): boolean {
  const { type, rate, layout } = fieldsOf(track);
  return track.codec === "AAC" && track.packetFrames === 1024 && type <= 4 && rate < 13 && layout > 0 && layout < 8;
}

const decode: PlatformDecoders["decode"] = async function* (track, packets) {
  const { type, rate, layout } = fieldsOf(track);
  const parts: Uint8Array<ArrayBuffer>[] = [];
  for (let packet = await packets.next(); !packet.done; packet = await packets.next()) {
    const size = HEADER_BYTES + packet.value.length;
    const format = [((type - 1) << 6) | (rate << 2) | (layout >> 2), (layout << 6) | (size >> 11)];
    parts.push(Uint8Array.of(0xff, 0xf1, ...format, size >> 3, (size << 5) | 0x1f, 0xfc), packet.value.slice());
  }
  yield await decodeOnPage(await new Blob(parts).arrayBuffer(), track.sampleRate);
};

export async function decodeAsAdts(source: ByteSource, context: CodecContext, codecs: readonly Codec[]): Promise<Pcm> {
  const libraries = { ...context.libraries, platform: async () => ({ decode }) };
  const { inner } = await openDecoder(source, { ...context, libraries }, codecs);
  try {
    // It all comes in one piece.
    return { sampleRate: inner.sampleRate, channels: (await inner.read()) ?? createBlock(inner.channels, 0) };
  } finally {
    inner.close();
  }
}
