// The last resort for compressed audio: `decodeAudioData`, which takes whole files only.

import { CheckedDecoder } from "../../codecs/checked-decoder.ts";
import type {
  ByteSource,
  Codec,
  CodecContext,
  Decoder,
  PacketDecoder,
  PacketFormat,
  PlatformDecoders,
} from "../../codecs/codec.ts";
import { fileError } from "../../codecs/errors.ts";
import { checkDecodedSize } from "../../codecs/limits.ts";
import { openDecoder } from "../../codecs/open.ts";
import { createBlock } from "../../dsp/blocks.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import { decodeOnPage } from "./page-requests.ts";

const PIECE_FRAMES = 16384;
/** The header of a WebAssembly module, which is a valid one by itself. */
const EMPTY_MODULE = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];

/** Each voice of a stream opens its file again. They share one decode. */
const decodedFiles = new WeakMap<object, Promise<Pcm>>();
let compiles: Promise<boolean> | undefined;

/**
 * Opens a file like `openDecoder`. Where its packets need WebAssembly that a content security policy forbids, or
 * WebCodecs that the browser lacks, only its headers are read here, and the browser decodes the rest.
 */
export async function openWithBrowserHelp(
  source: ByteSource,
  context: CodecContext,
  codecs: readonly Codec[],
  file: object,
): Promise<CheckedDecoder> {
  let needsHelp = false;
  const openPackets = async (format: PacketFormat): Promise<PacketDecoder> => {
    compiles ??= WebAssembly.compile(new Uint8Array(EMPTY_MODULE)).then(
      () => true,
      () => false,
    );
    if (await compiles) return format.open(context);
    needsHelp = true;
    return { decode: async () => createBlock(format.channels, 0), reset: async () => {}, close: () => {} };
  };
  const standIn: PlatformDecoders = {
    async *decode({ sampleRate, channels, packetFrames }) {
      needsHelp = true;
      yield { sampleRate, channels: createBlock(channels, packetFrames) };
    },
  };
  const libraries = {
    ...context.libraries,
    ...(typeof AudioDecoder === "undefined" && { platform: async () => standIn }),
  };
  const headers = await openDecoder(source, { ...context, libraries, openPackets }, codecs);
  if (!needsHelp) return headers;
  const whole = decodedFiles.get(file) ?? decodeAll(source, headers);
  decodedFiles.set(file, whole);
  try {
    const decoder = { ...memoryDecoder(await whole), speakers: headers.inner.speakers };
    const warn = (message: string): void => context.warn(`${source.name}: ${message}`);
    return new CheckedDecoder(decoder, source, warn, headers.loopWithin(Number.POSITIVE_INFINITY));
  } catch (thrown) {
    throw fileError(source.name, thrown);
  } finally {
    headers.close();
  }
}

async function decodeAll(source: ByteSource, { frames, channels, sampleRate }: Decoder): Promise<Pcm> {
  checkDecodedSize(frames, channels);
  const bytes = (await source.read(0, source.size)).slice();
  return decodeOnPage(bytes.buffer, sampleRate).catch((cause: unknown) => {
    throw new TuttiError("unsupported-format", `this browser cannot decode it (${messageOf(cause)})`, { cause });
  });
}

function memoryDecoder({ sampleRate, channels }: Pcm): Decoder {
  const frames = channels[0].length;
  let position = 0;
  return {
    sampleRate,
    channels: channels.length,
    frames,
    async read() {
      const start = position;
      position += PIECE_FRAMES;
      return start < frames ? channels.map((samples) => samples.subarray(start, position)) : undefined;
    },
    async seek(frame) {
      position = frame;
    },
    close() {},
  };
}
