// Joins a container's packets to whatever decodes them: one of our libraries, or the platform.

import type { Pcm } from "../../protocol/pcm.ts";
import type { CodecContext, Decoder, PacketDecoder, PacketFormat, PlatformAudio, PlatformTrack } from "../codec.ts";
import { damaged, unsupported } from "../errors.ts";
import { checkFormat } from "../limits.ts";
import { type Tag, timingFromTags } from "../tags.ts";
import type { PacketIndex } from "./packet-index.ts";
import { type Extent, nextOf, PieceDecoder, type PieceSource } from "./piece-decoder.ts";

export interface PlatformFormat
  extends PlatformTrack,
    Pick<PacketFormat, "bits" | "preSkipFrames" | "isAudio" | "framesIn"> {
  /** From the header, for a decoder that does not tell them. */
  speakers?: Decoder["speakers"];
  /** The earliest frame that decoding must start from for the audio at `frame` to be right. */
  preRollStart(frame: number): number;
}

/** The codec of a container's track. Packets are counted at its rate, though HE-AAC decodes to twice as many frames. */
export type TrackFormat = PacketFormat | PlatformFormat;

export async function openTrack(
  format: TrackFormat,
  index: PacketIndex,
  extent: Extent,
  tags: Iterable<Tag>,
  context: CodecContext,
): Promise<Decoder> {
  checkFormat(format.sampleRate, format.channels);
  const audio = await ("open" in format ? startLibrary(format, index, context) : startPlatform(format, index, context));
  const decoded = (counted: number): number => Math.round((counted * audio.sampleRate) / format.sampleRate);
  const [delayFrames, frames] = [extent.delayFrames, extent.frames].map(decoded);
  const timing = timingFromTags([...tags], audio.sampleRate);
  return new PieceDecoder({ ...audio, bits: format.bits }, { ...extent, delayFrames, frames, ...timing }, context);
}

export function openPackets(format: PacketFormat, context: CodecContext): Promise<PacketDecoder> {
  return context.openPackets?.(format) ?? format.open(context);
}

const LONGEST_OVERLAP_FRAMES = 8192;

async function startLibrary(format: PacketFormat, index: PacketIndex, context: CodecContext): Promise<PieceSource> {
  const preRollFrames = format.preRollFrames + (format.overlaps ? LONGEST_OVERLAP_FRAMES : 0);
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
    speakers: unused.first.speakers?.length ? unused.first.speakers : format.speakers,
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
