import type { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
import { hasText, viewOf } from "./byte-source.ts";
import type { CodecContext } from "./codec.ts";
import { InstancePool } from "./instance-pool.ts";
import { checkFormat } from "./limits.ts";
import { DAMAGED_PACKET, fromVorbisOrder, type PacketDecoder, type PacketFormat, silence } from "./packet-codec.ts";
import { bitsFor, damagedVorbisHeader, readLongModes } from "./vorbis-setup.ts";

/** The size of the library's input buffer. Only padding makes a packet longer, so the rest can be left off. */
const MAX_PACKET_BYTES = 128 * 1024;

const pool = new InstancePool<OggVorbisDecoder>();

/** From the first and third header packets. The second holds only comments. */
export function vorbisFormat(identification: Uint8Array, setup: Uint8Array): PacketFormat {
  if (identification.length < 30 || !hasText(identification, 0, "\x01vorbis") || !hasText(setup, 0, "\x05vorbis")) {
    throw damagedVorbisHeader();
  }
  const channels = identification[11];
  const sampleRate = viewOf(identification).getUint32(12, true);
  checkFormat(sampleRate, channels);
  const shortBlock = 1 << (identification[28] & 15);
  const longBlock = 1 << (identification[28] >> 4);
  if (shortBlock < 64 || shortBlock > longBlock || longBlock > 8192) throw damagedVorbisHeader();

  const blockOfMode = readLongModes(setup, channels).map((long) => (long ? longBlock : shortBlock));
  const modeMask = (1 << bitsFor(blockOfMode.length - 1)) - 1;
  const blockOf = (packet: Uint8Array) => blockOfMode[(packet[0] >> 1) & modeMask] ?? 0;
  // Copies, so that the format does not hold on to the pieces of the file that these were read from.
  const headers = [identification, setup].map((header) => new Uint8Array(header.subarray(0, MAX_PACKET_BYTES)));
  const format: PacketFormat = {
    sampleRate,
    channels,
    preSkipFrames: 0,
    preRollFrames: 0,
    overlaps: true,
    frameGrid: shortBlock / 4,
    isAudio: (packet) => packet.length > 0 && (packet[0] & 1) === 0 && blockOf(packet) > 0,
    // Output runs from the centre of one block to the centre of the next.
    framesIn: (packet, previous) => (previous ? (blockOf(previous) + blockOf(packet)) / 4 : 0),
    open: (context) => openVorbis(format, headers, context),
  };
  return format;
}

async function openVorbis(format: PacketFormat, headers: Uint8Array[], context: CodecContext): Promise<PacketDecoder> {
  const { OggVorbisDecoder } = await context.libraries.vorbis();
  // Files from one encoder at one quality have the same headers, so a game's effects share a few instances.
  const lease = await pool.lease(headers.join(), async () => {
    const library = new OggVorbisDecoder();
    await library.ready;
    // Errors in the headers show only with the first packet, so send one that is valid in every stream: silence.
    const trial = await send(library, headers, new Uint8Array(format.channels + 2)).catch(() => undefined);
    if (!trial || trial.errors.length > 0) throw damagedVorbisHeader();
    return library;
  });

  let previous: Uint8Array | undefined;
  return {
    async decode(packet) {
      if (!format.isAudio(packet)) return silence(format.channels, 0);
      const frames = format.framesIn(packet, previous);
      previous = packet;
      const { channelData, samplesDecoded, errors } = await lease.use((library) => send(library, headers, packet));
      if (errors.length === 0 && samplesDecoded === frames) return fromVorbisOrder(channelData);
      if (frames > 0) context.warn(DAMAGED_PACKET);
      return silence(format.channels, frames);
    },
    // All that Vorbis remembers is half of the last block, and the output that overlaps it is dropped.
    async reset() {
      previous = undefined;
    },
    close: lease.release,
  };
}

/** The library takes only parsed Ogg pages. These are the fields it reads, and the headers count only the first time. */
function send(library: OggVorbisDecoder, [identification, vorbisSetup]: Uint8Array[], packet: Uint8Array) {
  const codecFrames = [{ data: packet.subarray(0, MAX_PACKET_BYTES), header: { vorbisSetup } }];
  const pages: unknown = [{ data: identification, codecFrames }];
  return library.decodeOggPages(pages as Parameters<typeof library.decodeOggPages>[0]);
}
