// Decode thread. In WebKit on Linux, `decodeAudioData` leaves an MP4's encoder delay in, or cuts its end. It leaves ADTS
// as it is, so the file's packets go to it in that form, and are trimmed here as on other platforms.

import type { AacHeader, ByteSource, Codec, CodecContext, PlatformDecoders } from "../../codecs/codec.ts";
import { adtsHeaderFor } from "../../codecs/mpeg/adts.ts";
import { openDecoder } from "../../codecs/open.ts";
import { createBlock } from "../../dsp/blocks.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import { decodeOnPage } from "./page-requests.ts";

const decode: PlatformDecoders["decode"] = async function* (track, packets) {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  for (let packet = await packets.next(); !packet.done; packet = await packets.next()) {
    parts.push(adtsHeaderFor(track.aacHeader as AacHeader, packet.value.length), packet.value.slice());
  }
  yield await decodeOnPage(await new Blob(parts).arrayBuffer(), track.sampleRate);
};

/** For a file whose track `fitsAdts`. */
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
