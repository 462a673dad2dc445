// Decode thread: chooses between Tutti's libraries, WebCodecs and `decodeAudioData`, which takes whole files only.

import { CheckedDecoder } from "../../codecs/checked-decoder.ts";
import type {
  ByteSource,
  Codec,
  CodecContext,
  CodecLibraries,
  Decoder,
  PacketDecoder,
  PacketFormat,
  PlatformDecoders,
} from "../../codecs/codec.ts";
import { fileError } from "../../codecs/errors.ts";
import { checkDecodedSize } from "../../codecs/limits.ts";
import { fitsAdts } from "../../codecs/mpeg/adts.ts";
import { openDecoder } from "../../codecs/open.ts";
import { createBlock } from "../../dsp/blocks.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import { decodeAsAdts } from "./adts-decoder.ts";
import { decodeOnPage, importAsset } from "./page-requests.ts";
import { decodeWithWebCodecs, isWebKitOnLinux, webCodecsTakes } from "./webcodecs-decoders.ts";

const PIECE_FRAMES = 16384;
/** The header of a WebAssembly module, which is a valid one by itself. */
const EMPTY_MODULE = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const LIBRARIES: Omit<CodecLibraries, "platform"> = {
  vorbis: () => importAsset("vorbis"),
  opus: () => importAsset("opus"),
  mp3: () => importAsset("mp3"),
  formats: () => importAsset("formats"),
};
const LIKELY_LIBRARIES = [
  { extension: /\.og[ga]($|[?#])/i, load: LIBRARIES.vorbis },
  { extension: /\.opus($|[?#])/i, load: LIBRARIES.opus },
  { extension: /\.mp3($|[?#])/i, load: LIBRARIES.mp3 },
  { extension: /\.(aac|aif[cf]?|m4a|mka|mp4|webm)($|[?#])/i, load: LIBRARIES.formats },
];

/** Each voice of a stream opens its file again. They share one decode. */
const decodedFiles = new WeakMap<object, Promise<Pcm>>();
let compiles: Promise<boolean> | undefined;

/** A content security policy can forbid it. */
function canRunWebAssembly(): Promise<boolean> {
  compiles ??= WebAssembly.compile(new Uint8Array(EMPTY_MODULE)).then(
    () => true,
    () => false,
  );
  return compiles;
}

/** Fetches the library that a file's name suggests while the file downloads. A wrong guess costs only those bytes. */
export async function fetchLikelyLibrary(name: string): Promise<void> {
  const library = LIKELY_LIBRARIES.find(({ extension }) => extension.test(name));
  // If it fails, the decoder that needs it tries again and says why.
  if (library && (await canRunWebAssembly())) await library.load().catch(() => {});
}

/**
 * Opens a file like `openDecoder`. Where its packets need WebAssembly that can't run, or a codec that WebCodecs lacks,
 * only its headers are read here, and `decodeAudioData` decodes the whole file.
 */
export async function openInBrowser(
  source: ByteSource,
  warn: CodecContext["warn"],
  codecs: readonly Codec[],
  file: object,
): Promise<CheckedDecoder> {
  /** Set once the audio is left to the page: what to say if that fails too. */
  let refusal: string | undefined;
  let decodeWhole = async ({ sampleRate }: Decoder): Promise<Pcm> =>
    decodeOnPage((await source.read(0, source.size)).slice().buffer, sampleRate);
  const openPackets = async (format: PacketFormat): Promise<PacketDecoder> => {
    if (await canRunWebAssembly()) return format.open(context);
    refusal = "this browser cannot decode it without WebAssembly. Add 'wasm-unsafe-eval' to the page's script-src";
    return { decode: async () => createBlock(format.channels, 0), reset: async () => {}, close: () => {} };
  };
  const platform: PlatformDecoders = {
    async *decode(track, packets, warnOnce) {
      if (await webCodecsTakes(track)) return yield* decodeWithWebCodecs(track, packets, warnOnce);
      refusal = `this browser cannot decode ${track.codec}. Offer the sound as Opus, Vorbis, FLAC or MP3 too`;
      if (isWebKitOnLinux() && fitsAdts(track)) decodeWhole = () => decodeAsAdts(source, context, codecs);
      yield { sampleRate: track.sampleRate, channels: createBlock(track.channels, track.packetFrames) };
    },
  };
  const context: CodecContext = { warn, libraries: { ...LIBRARIES, platform: async () => platform } };
  const headers = await openDecoder(source, { ...context, openPackets }, codecs);
  if (!refusal) return headers;
  const whole = decodedFiles.get(file) ?? decodeAll(decodeWhole, headers, refusal);
  decodedFiles.set(file, whole);
  try {
    const decoder = { ...memoryDecoder(await whole), bits: headers.bits, speakers: headers.inner.speakers };
    const warnByName = (message: string): void => warn(`${source.name}: ${message}`);
    return new CheckedDecoder(decoder, source, warnByName, {
      loop: headers.loopWithin(Number.POSITIVE_INFINITY),
      markers: headers.markers,
    });
  } catch (thrown) {
    throw fileError(source.name, thrown);
  } finally {
    headers.close();
  }
}

async function decodeAll(decode: (headers: Decoder) => Promise<Pcm>, headers: Decoder, refusal: string): Promise<Pcm> {
  checkDecodedSize(headers.frames, headers.channels);
  return decode(headers).catch((cause: unknown) => {
    throw new TuttiError("unsupported-format", `${refusal} (${messageOf(cause)})`, { cause });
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
