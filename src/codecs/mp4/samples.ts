// Where the packets of an MP4 track lie: first those in its sample table, then those in movie fragments
// (ISO/IEC 14496-12, sections 8.7 and 8.8). The standard calls a packet a sample.

import type { Fields } from "../byte-source.ts";
import type { ByteSource, CodecContext } from "../codec.ts";
import { CUT_FILE } from "../errors.ts";
import type { Packet, PacketScan } from "../packets/packet-index.ts";
import type { TrackFormat } from "../packets/track.ts";
import { Box, hasFlag, rowCount } from "./boxes.ts";

type Sample = Omit<Packet, "frames">;

const MAX_PACKET_BYTES = 2 ** 22;

interface SampleTable extends Iterable<Sample> {
  readonly count: number;
}

/** The tables stay as the file has them, which is four to eight bytes a packet. */
export async function readSampleTable(box: Box): Promise<SampleTable> {
  const wide = await box.find("co64");
  const offsets = await (wide ? wide.fields() : box.fields("stco"));
  const [sizes, runs] = [await box.fields("stsz"), await box.fields("stsc")];
  const count = sizes.uint32(4) > 0 ? sizes.uint32(8) : rowCount(sizes, 8, 4);
  const [runCount, chunkCount] = [rowCount(runs, 4, 12), rowCount(offsets, 4, wide ? 8 : 4)];
  return {
    count,
    *[Symbol.iterator]() {
      for (let chunk = 0, run = 0, sample = 0; chunk < chunkCount; chunk++) {
        // A run names its first chunk, counting from 1, and how many samples each of its chunks holds.
        while (run + 1 < runCount && runs.uint32(8 + (run + 1) * 12) <= chunk + 1) run++;
        const end = Math.min(count, sample + runs.uint32(12 + run * 12));
        let offset = wide ? offsets.uint64(8 + chunk * 8) : offsets.uint32(8 + chunk * 4);
        for (; sample < end; sample++) {
          const size = sizes.uint32(4) || sizes.uint32(12 + sample * 4);
          yield { offset, size };
          offset += size;
        }
      }
    },
  };
}

export interface Mp4Track {
  id: number;
  format: TrackFormat;
  table: SampleTable;
  /** Whether all packets but the last have one duration. Files that were joined have short ones in the middle. */
  even: boolean;
  /** The size of a sample in a fragment that does not say, by track id. Unset if the movie has no fragments. */
  fragmentSizes: Map<number, number> | undefined;
}

export async function readFragmentSizes(movie: Box): Promise<Mp4Track["fragmentSizes"]> {
  const extensions = await movie.find("mvex");
  if (!extensions) return undefined;
  const sizes = new Map<number, number>();
  for await (const box of extensions.children("trex")) {
    const defaults = await box.fields();
    sizes.set(defaults.uint32(4), defaults.uint32(16));
  }
  return sizes;
}

export function scanSamples(file: ByteSource, track: Mp4Track, context: CodecContext): PacketScan {
  const { format } = track;
  // Where packets have one length, none need be read to count them.
  const packetFrames = "codec" in format && (format.codec === "AAC" || track.even) ? format.packetFrames : undefined;
  async function* groupsFrom(restartAt: number | undefined): AsyncGenerator<Iterable<Sample>, void> {
    if (restartAt === undefined) yield track.table;
    if (!track.fragmentSizes) return;
    for await (const fragment of new Box(file).skipping(restartAt ?? 0).children("moof")) {
      yield* fragmentRuns(fragment, track);
    }
  }

  return async function* (restartAt) {
    // Damaged tables can list the same bytes over and over.
    let bytesLeft = file.size;
    for await (const samples of groupsFrom(restartAt)) {
      for (const sample of samples) {
        const { offset, size } = sample;
        bytesLeft -= Math.max(size, 1);
        if (offset < 0 || offset + size > file.size || size > MAX_PACKET_BYTES || bytesLeft < 0) {
          return context.warn(CUT_FILE);
        }
        if (size === 0) continue;
        yield { ...sample, frames: packetFrames ?? format.framesIn(await file.read(offset, size), undefined) };
      }
    }
  };
}

const HEADER_FLAG = { baseOffset: 0x1, description: 0x2, duration: 0x8, size: 0x10, baseIsFragment: 0x20000 };
const RUN_FLAG = { dataOffset: 0x1, firstFlags: 0x4, durations: 0x100, sizes: 0x200, flags: 0x400, timeOffsets: 0x800 };

/** The runs of other tracks are measured too, since a run with no offset follows on from the one before. */
async function* fragmentRuns(fragment: Box, track: Mp4Track): AsyncGenerator<Iterable<Sample>, void> {
  let offset = fragment.offset;
  let restartAt: number | undefined = fragment.offset;
  for await (const part of fragment.children("traf")) {
    const header = await part.fields("tfhd");
    const trackId = header.uint32(4);
    let base = hasFlag(header, HEADER_FLAG.baseIsFragment) ? fragment.offset : offset;
    if (hasFlag(header, HEADER_FLAG.baseOffset)) base = header.uint64(8);
    const sizeAt =
      8 +
      2 * bytesFor(header, HEADER_FLAG.baseOffset) +
      bytesFor(header, HEADER_FLAG.description, HEADER_FLAG.duration);
    const defaultSize = hasFlag(header, HEADER_FLAG.size) ? header.uint32(sizeAt) : track.fragmentSizes?.get(trackId);

    offset = base;
    for await (const box of part.children("trun")) {
      const fields = await box.fields();
      if (hasFlag(fields, RUN_FLAG.dataOffset)) offset = base + fields.int32(8);
      const run = readRun(fields, defaultSize ?? 0, offset, restartAt);
      if (trackId === track.id && run.count > 0) {
        yield run.samples();
        restartAt = undefined;
      }
      offset = run.end;
    }
  }
}

/** The room taken by optional 32-bit fields. */
function bytesFor(fields: Fields, ...flags: number[]): number {
  return 4 * flags.filter((flag) => hasFlag(fields, flag)).length;
}

/** The samples of a run, which lie end to end from `start` up to `end`. */
function readRun(fields: Fields, defaultSize: number, start: number, restartAt: number | undefined) {
  const { dataOffset, firstFlags, durations, sizes, flags, timeOffsets } = RUN_FLAG;
  const hasSizes = hasFlag(fields, sizes);
  const firstSizeAt = 8 + bytesFor(fields, dataOffset, firstFlags, durations);
  const rowBytes = bytesFor(fields, durations, sizes, flags, timeOffsets);
  const stated = fields.uint32(4);
  const count = hasSizes ? Math.min(stated, Math.ceil((fields.bytes.length - firstSizeAt) / rowBytes)) : stated;
  function* samples(): Generator<Sample, void> {
    for (let sample = 0, offset = start; sample < count; sample++) {
      const size = hasSizes ? fields.uint32(firstSizeAt + sample * rowBytes) : defaultSize;
      yield { offset, size, restartAt: sample === 0 ? restartAt : undefined };
      offset += size;
    }
  }
  let end = hasSizes ? start : start + count * defaultSize;
  if (hasSizes) for (const { size } of samples()) end += size;
  return { count, samples, end };
}
