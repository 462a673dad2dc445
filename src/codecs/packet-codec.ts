import type { CodecContext } from "./codec.ts";

/** What the headers of a packet stream say, whichever container carries it. It holds no decoder, so it is cheap. */
export interface PacketFormat {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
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

export function openPackets(format: PacketFormat, context: CodecContext): Promise<PacketDecoder> {
  return context.openPackets?.(format) ?? format.open(context);
}

export const DAMAGED_PACKET = "damaged audio was replaced with silence";

export function silence(channels: number, frames: number): Float32Array[] {
  return Array.from({ length: channels }, () => new Float32Array(frames));
}

/** For each channel in WAV order, its place in the order of Vorbis and Opus, which put the centre second and LFE last. */
const VORBIS_PLACES: Readonly<Record<number, readonly number[]>> = {
  3: [0, 2, 1],
  5: [0, 2, 1, 3, 4],
  6: [0, 2, 1, 5, 3, 4],
  7: [0, 2, 1, 6, 5, 3, 4],
  8: [0, 2, 1, 7, 5, 6, 3, 4],
};

export function fromVorbisOrder<Channel>(channels: Channel[]): Channel[] {
  return VORBIS_PLACES[channels.length]?.map((place) => channels[place]) ?? channels;
}
