// The contracts between the decode thread, the file formats and the decoders of packets.

import type { Speaker } from "../dsp/channel-layouts.ts";
import type { LoopPoints, Marker, Pcm } from "../protocol/pcm.ts";

/** Random access to an encoded file, wherever it lies. A codec's source reads ahead, so small reads in order are cheap. */
export interface ByteSource {
  /** What errors and warnings call the file. */
  readonly name: string;
  /** In bytes. */
  readonly size: number;
  /** Resolves with fewer than `length` bytes only at the end of the file. The caller must not change them. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

/** One open file. Calls never overlap. */
export interface Decoder {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /**
   * The length without encoder delay and padding, or an estimate where only a full scan could tell. The audio ends
   * when `read` says so.
   */
  readonly frames: number;
  readonly loop?: LoopPoints | undefined;
  readonly markers?: readonly Marker[] | undefined;
  /** The depth of its samples, which counts as 16 for a lossy format. Up to 16 they are held in half the memory. Default 32. */
  readonly bits?: number | undefined;
  /** @internal The speaker of each channel, where the file names them. */
  readonly speakers?: readonly Speaker[] | undefined;
  /** The next piece, one array a channel in WAV order and valid until the next call, or `undefined` at the end. */
  read(): Promise<Float32Array[] | undefined>;
  /** Makes the next `read` start on exactly this frame. */
  seek(frame: number): Promise<void>;
  /** Frees what it holds. */
  close(): void;
}

/** What the decode thread lends to a codec. */
export interface CodecContext {
  /** Reports damage that the codec worked around, such as a cut file. The caller adds the file's name. */
  warn(message: string): void;
  /** @internal */
  readonly libraries: CodecLibraries;
  /** @internal Stands in for `format.open`, where the libraries may not be able to run. */
  readonly openPackets?: (format: PacketFormat) => Promise<PacketDecoder>;
}

/** A file format. */
export interface Codec {
  readonly name: string;
  /** Whether the file is in this format, from its first bytes (up to 4,096 of them, after any ID3 tag). */
  detect(head: Uint8Array): boolean;
  /** Reads a file's headers, on a decode thread. */
  open(source: ByteSource, context: CodecContext): Promise<Decoder>;
}

/**
 * @internal Loads decoders on first use. Each platform supplies its own loaders, so that in a browser every
 * library is a file of its own, and pages download only what they play.
 */
export interface CodecLibraries {
  vorbis(): Promise<Pick<typeof import("@wasm-audio-decoders/ogg-vorbis"), "OggVorbisDecoder">>;
  opus(): Promise<Pick<typeof import("libopus-wasm"), "createDecoder" | "isOpusError">>;
  mp3(): Promise<typeof import("./mpeg/minimp3.generated.ts")>;
  formats(): Promise<RareFormats>;
  platform(): Promise<PlatformDecoders>;
}

/** @internal What `rare-formats.ts` exports. */
export type RareFormats = Record<"openAdts" | "openAiff" | "openMatroska" | "openMp4", Codec["open"]>;

/** What the headers of a packet stream say, whichever container carries it. It holds no decoder, so it is cheap. */
export interface PacketFormat {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** The depth of a lossless format. */
  readonly bits?: number;
  /** Encoder delay that the headers state. The container drops these frames; the decoder does not. */
  readonly preSkipFrames: number;
  /** How much output to decode and drop before a seek's target, for the decoder to settle. */
  readonly preRollFrames: number;
  /** Whether packets overlap, so that the first after a start or a `reset` gives no frames and only primes the next. */
  readonly overlaps: boolean;
  /** What the length of every packet is a multiple of, where that is more than 1. */
  readonly frameGrid?: number;
  /** Whether a packet is audio and not a header or filler. Pass no others to `framesIn` or `decode`. */
  isAudio(packet: Uint8Array): boolean;
  /** How many frames `decode` gives for `packet` when it follows `previous`, found without decoding. */
  framesIn(packet: Uint8Array, previous: Uint8Array | undefined): number;
  /** Whether this packet is coded in a way for which no pre-roll gives quite the samples of an unbroken decode. */
  neverSettles?(packet: Uint8Array): boolean;
  open(context: CodecContext): Promise<PacketDecoder>;
}

/** Calls never overlap. */
export interface PacketDecoder {
  /**
   * One array a channel in WAV order, valid until the next call, and always as long as `framesIn` says: a damaged
   * packet becomes silence and a warning.
   */
  decode(packet: Uint8Array): Promise<Float32Array[]>;
  /** Forgets earlier packets, for a seek. */
  reset(): Promise<void>;
  close(): void;
}

export interface AacHeader {
  objectType: number;
  sampleRate: number;
  channelConfiguration: number;
}

/** What a platform's decoder must know before the first packet. */
export interface PlatformTrack {
  codec: "AAC" | "ALAC";
  /** The name in the WebCodecs registry, such as "mp4a.40.2". */
  codecString: string;
  /** AAC's AudioSpecificConfig or ALAC's magic cookie. Without it, each packet is an ADTS frame with its header. */
  config?: Uint8Array;
  /** What the start of that AudioSpecificConfig says. */
  aacHeader?: AacHeader;
  /** As declared. HE-AAC may turn out to have twice the rate, and two channels for one. */
  sampleRate: number;
  channels: number;
  packetFrames: number;
}

/** A piece of a track, with its speakers if the decoder tells them. */
export type PlatformAudio = Pcm & { speakers?: readonly Speaker[] };

/** Decoders that Tutti does not ship: WebCodecs in a browser, `ffmpeg` in Node. */
export interface PlatformDecoders {
  /**
   * Decodes bare packets to untrimmed audio in WAV channel order, and fails with a `TuttiError`. It takes packets only
   * while its own `next` is pending, and a bounded number ahead. Ending the generator frees the decoder.
   */
  decode(
    track: PlatformTrack,
    packets: AsyncIterator<Uint8Array>,
    warn: (message: string) => void,
  ): AsyncGenerator<PlatformAudio, void>;
}

const DEFINED = Symbol.for("tutti-audio.codecs");

/** The codecs defined on this thread. They hang on the global object because a bundled module has no exports to read. */
export function definedCodecs(): Codec[] {
  const holder = globalThis as { [DEFINED]?: Codec[] };
  holder[DEFINED] ??= [];
  return holder[DEFINED];
}

/** Defines a file format, in a module whose URL goes to `addCodec`. It is tried before the built-in formats. */
export function defineCodec(codec: Codec): Codec {
  if (typeof codec?.name !== "string" || typeof codec.detect !== "function" || typeof codec.open !== "function") {
    throw new TypeError("defineCodec: the codec must have a name, and detect and open methods");
  }
  definedCodecs().unshift(codec);
  return codec;
}
