// Opus packets (RFC 6716 and RFC 7845), in whatever container they came.

import type { OpusDecodedAudio, OpusDecoder } from "opus-decoder";
import type { TuttiError } from "../../protocol/errors.ts";
import { hasText, viewOf } from "../byte-source.ts";
import type { CodecContext, PacketDecoder, PacketFormat } from "../codec.ts";
import { DAMAGED_PACKET, damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { fromVorbisOrder } from "../speakers.ts";
import { InstancePool } from "./instance-pool.ts";
import { silence } from "./piece-decoder.ts";

/** Opus always decodes at this rate. The rate in its header only says what the encoder was given. */
const OPUS_RATE = 48000;

const SHORTEST_PACKET_FRAMES = 120;
const MAX_PACKET_FRAMES = 5760;
/**
 * After the 80 ms that RFC 7845 suggests, CELT is only 22 dB from an unbroken decode; after 500 ms, 140 dB. SILK, used
 * at speech bit rates, rounds to integers in a feedback loop, and stays 54 to 67 dB away however long it runs.
 */
const PRE_ROLL_FRAMES = OPUS_RATE / 2;
const SILENT_CHANNEL = 255;
const FIRST_CELT_CONFIG = 16;

const pool = new InstancePool<OpusInstance>();

/** The fields of an identification header (RFC 7845, section 5.1). */
interface OpusHeader {
  channels: number;
  preSkipFrames: number;
  gainDb: number;
  mappingFamily: number;
  streamCount: number;
  coupledStreamCount: number;
  /** For each output channel, the decoded channel that feeds it. */
  mapping: number[];
}

/** Reads an `OpusHead` packet, which is also the `CodecPrivate` of a Matroska track. */
export function parseOpusHead(packet: Uint8Array): OpusHeader {
  if (packet.length < 19 || !hasText(packet, 0, "OpusHead")) throw damagedHeader();
  if (packet[8] >> 4 !== 0) throw unsupported(`Opus version ${packet[8]} is not supported`);
  const view = viewOf(packet);
  const channels = packet[9];
  const mappingFamily = packet[18];
  const layout =
    mappingFamily === 0
      ? { streamCount: 1, coupledStreamCount: channels - 1, mapping: [0, 1].slice(0, channels) }
      : { streamCount: packet[19], coupledStreamCount: packet[20], mapping: [...packet.subarray(21, 21 + channels)] };
  const gainDb = view.getInt16(16, true) / 256;
  return { channels, preSkipFrames: view.getUint16(10, true), gainDb, mappingFamily, ...layout };
}

export function opusFormat(header: OpusHeader): PacketFormat {
  const { channels, mappingFamily, streamCount, coupledStreamCount, mapping } = header;
  checkFormat(OPUS_RATE, channels);
  // 0 is mono or stereo, 1 is surround, 2 is ambisonics, and 255 is channels with no stated meaning.
  if (![0, 1, 2, 255].includes(mappingFamily)) {
    throw unsupported(`Opus channel mapping family ${mappingFamily} is not supported`);
  }
  const decoded = streamCount + coupledStreamCount;
  const validStreams = streamCount >= 1 && coupledStreamCount <= streamCount && decoded <= 255;
  const validMapping = mapping.length === channels && mapping.every((i) => i < decoded || i === SILENT_CHANNEL);
  if (!validStreams || !validMapping) throw damagedHeader();
  return {
    sampleRate: OPUS_RATE,
    channels,
    preSkipFrames: header.preSkipFrames,
    preRollFrames: PRE_ROLL_FRAMES,
    overlaps: false,
    isAudio: (packet) => packet.length > 0 && !hasText(packet, 0, "OpusHead") && !hasText(packet, 0, "OpusTags"),
    framesIn,
    frameGrid: SHORTEST_PACKET_FRAMES,
    neverSettles: (packet) => packet[0] >> 3 < FIRST_CELT_CONFIG,
    open: (context) => openOpus(header, context),
  };
}

function damagedHeader(): TuttiError {
  return damaged("the Opus header is damaged");
}

/** From the packet's first byte or two (RFC 6716, section 3.1), or 0 if they are invalid. */
export function framesIn(packet: Uint8Array): number {
  if (packet.length === 0) return 0;
  const config = packet[0] >> 3;
  const code = packet[0] & 3;
  const count = code === 3 ? packet[1] & 0x3f : Math.min(code + 1, 2);
  let each = SHORTEST_PACKET_FRAMES << (config & 3); // CELT: 2.5 to 20 ms
  if (config < 12)
    each = Math.min(480 << (config & 3), 2880); // SILK: 10 to 60 ms
  else if (config < FIRST_CELT_CONFIG) each = 480 << (config & 1); // Hybrid: 10 or 20 ms
  return count * each <= MAX_PACKET_FRAMES ? count * each : 0;
}

async function openOpus(header: OpusHeader, context: CodecContext): Promise<PacketDecoder> {
  const { OpusDecoder } = await context.libraries.opus();
  const { channels, streamCount, coupledStreamCount, mapping } = header;
  const channelMappingTable = header.mappingFamily === 1 ? fromVorbisOrder(mapping) : mapping;
  const layout = { channels, streamCount, coupledStreamCount, channelMappingTable };
  const lease = await pool.lease(JSON.stringify(layout), () => OpusInstance.create(OpusDecoder, layout));
  const reset = () => lease.use((instance) => instance.restart());
  await reset();

  const gain = 10 ** (header.gainDb / 20);
  return {
    async decode(packet) {
      const frames = framesIn(packet);
      const output = frames > 0 ? await lease.use((instance) => instance.decode(packet)) : undefined;
      if (output?.samplesDecoded !== frames) {
        context.warn(DAMAGED_PACKET);
        return silence(channels, frames);
      }
      if (gain !== 1) for (const samples of output.channelData) for (let i = 0; i < frames; i++) samples[i] *= gain;
      return output.channelData;
    },
    reset,
    close: lease.release,
  };
}

interface OpusLayout {
  channels: number;
  streamCount: number;
  coupledStreamCount: number;
  channelMappingTable: number[];
}

/** The undocumented fields of `opus-decoder` that are used here, which is why its version is pinned. */
interface Internals {
  _inputSize: number;
  /** A new instance allocates these in rising order, and libopus's state between the last two. */
  _input: { buf: Uint8Array };
  _output: { ptr: number };
  _decoder: number;
}

/** The longest packet that RFC 7845 asks a decoder to take. */
const MAX_PACKET_BYTES_PER_STREAM = 61_440;

/**
 * An `OpusDecoder` that restarts cheaply, by copying its first state back. The library's own `reset` makes a whole new
 * WebAssembly instance, which would happen on every turn of a streamed loop. Nor can a used instance make a second
 * decoder, since the library then writes through a pointer that it has not set.
 */
class OpusInstance {
  readonly #library: OpusDecoder;
  readonly #maxPacketBytes: number;
  readonly #state: Uint8Array;
  readonly #firstState: Uint8Array;

  static async create(Library: typeof OpusDecoder, layout: OpusLayout): Promise<OpusInstance> {
    const library = new Library(layout);
    // Its input buffer, not yet allocated, would hold 256 kbit/s a channel, which long packets can pass.
    const streams = Math.min(layout.streamCount, layout.channels);
    (library as unknown as Internals)._inputSize = streams * MAX_PACKET_BYTES_PER_STREAM;
    await library.ready;
    return new OpusInstance(library);
  }

  private constructor(library: OpusDecoder) {
    const { _input: input, _output: output, _decoder: end } = library as unknown as Internals;
    this.#library = library;
    this.#maxPacketBytes = input.buf.length;
    this.#state = new Uint8Array(input.buf.buffer).subarray(output.ptr, end);
    this.#firstState = this.#state.slice();
  }

  /** Gives `undefined` for a packet that is too long. */
  decode(packet: Uint8Array): OpusDecodedAudio | undefined {
    return packet.length <= this.#maxPacketBytes ? this.#library.decodeFrame(packet) : undefined;
  }

  restart(): void {
    this.#state.set(this.#firstState);
  }
}
