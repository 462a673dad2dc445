// Joins a container's packets to whatever decodes them: one of our libraries, or the platform.

import type { Pcm } from "../../protocol/pcm.ts";
import type { CodecContext, Decoder, PacketDecoder, PacketFormat, PlatformAudio, PlatformTrack } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import type { PacketIndex } from "./packet-index.ts";
import { nextOf, type PieceSource } from "./piece-decoder.ts";

/** What a container needs from the codec of its track. */
export interface TrackCoding extends Pick<PacketFormat, "preSkipFrames" | "isAudio" | "framesIn"> {
  /** The rate that packets are counted in. HE-AAC decodes to twice as many frames. */
  readonly sampleRate: number;
  /** Set where packets have one length, so that none need be read to count them. */
  readonly packetFrames?: number;
  /** Whether some may be shorter than that all the same. */
  readonly shortPackets?: boolean;
  start(index: PacketIndex, context: CodecContext): Promise<PieceSource>;
}

export function openPackets(format: PacketFormat, context: CodecContext): Promise<PacketDecoder> {
  return context.openPackets?.(format) ?? format.open(context);
}

const LONGEST_OVERLAP_FRAMES = 8192;

export function libraryCoding(format: PacketFormat): TrackCoding {
  const preRollFrames = format.preRollFrames + (format.overlaps ? LONGEST_OVERLAP_FRAMES : 0);
  return {
    ...format,
    async start(index, context) {
      const decoder = await openPackets(format, context);
      return {
        sampleRate: format.sampleRate,
        channels: format.channels,
        async *piecesFrom(frame) {
          await decoder.reset();
          for await (const packet of index.packetsFrom(frame - preRollFrames)) {
            const decoded = await decoder.decode(await index.bytesOf(packet));
            const end = Math.max(0, decoded[0].length - (packet.paddingFrames ?? 0));
            const frames = Math.min(packet.frames, end);
            const channels = decoded.map((samples) => samples.subarray(end - frames, end));
            yield { firstFrame: packet.endFrame - frames, channels };
          }
        },
        close: () => decoder.close(),
      };
    },
  };
}

export interface PlatformFormat extends PlatformTrack {
  /** From the header, for a decoder that does not tell them. */
  speakers?: Decoder["speakers"];
  /** Set where a packet can be shorter than `packetFrames`. */
  framesIn?(packet: Uint8Array): number;
  /** The earliest frame that decoding must start from for the audio at `frame` to be right. */
  preRollStart(frame: number): number;
}

export function platformCoding(format: PlatformFormat): TrackCoding {
  const { sampleRate, packetFrames } = format;
  checkFormat(sampleRate, format.channels);
  return {
    sampleRate,
    packetFrames,
    shortPackets: format.framesIn !== undefined,
    preSkipFrames: 0,
    isAudio: (packet) => packet.length > 0,
    framesIn: format.framesIn ?? (() => packetFrames),
    start: (index, context) => startPlatform(format, index, context),
  };
}

/** A platform decoder that has given its first audio. */
interface Run {
  /** In the frames that packets are counted in. */
  startFrame: number;
  first: PlatformAudio;
  rest: AsyncGenerator<Pcm, void>;
}

async function startPlatform(format: PlatformFormat, index: PacketIndex, context: CodecContext): Promise<PieceSource> {
  const platform = await context.libraries.platform();

  async function startRun(frame: number): Promise<Run | undefined> {
    const packets = index.packetsFrom(frame);
    const firstPacket = await nextOf(packets);
    if (!firstPacket) return undefined;
    const contents = async function* (): AsyncGenerator<Uint8Array, void> {
      yield await index.bytesOf(firstPacket);
      for await (const packet of packets) yield await index.bytesOf(packet);
    };
    const rest = platform.decode(format, contents(), context.warn);
    const first = await nextOf(rest);
    return first && { startFrame: firstPacket.endFrame - firstPacket.frames, first, rest };
  }

  // Only decoding tells the true format, since HE-AAC need not declare itself. That run then serves the first read.
  let unused = await startRun(0);
  if (!unused) throw damaged(`none of its ${format.codec} audio could be decoded`);
  const { sampleRate } = unused.first;
  const channelCount = unused.first.channels.length;
  const scale = sampleRate / format.sampleRate;

  return {
    sampleRate,
    channels: channelCount,
    speakers: unused.first.speakers ?? format.speakers,
    async *piecesFrom(frame) {
      const from = Math.max(0, format.preRollStart(Math.floor(frame / scale)));
      let run = unused;
      unused = undefined;
      if (!run || from > 0) {
        await run?.rest.return();
        run = await startRun(from);
      }
      if (!run) return;
      try {
        let firstFrame = Math.round(run.startFrame * scale);
        for (let audio: Pcm | undefined = run.first; audio; audio = await nextOf(run.rest)) {
          if (audio.sampleRate !== sampleRate || audio.channels.length !== channelCount) {
            throw unsupported("its sample rate or channel count changes part of the way in");
          }
          yield { firstFrame, channels: audio.channels };
          firstFrame += audio.channels[0].length;
        }
      } finally {
        await run.rest.return();
      }
    },
    close: () => void unused?.rest.return(),
  };
}
