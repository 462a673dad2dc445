// MP4, M4A and QuickTime, whole or in fragments.

import { TuttiError } from "../protocol/errors.ts";
import { buffered, textAt } from "./byte-source.ts";
import type { Codec } from "./codec.ts";
import { loopFromTags } from "./loop-tags.ts";
import { Box } from "./mp4-boxes.ts";
import { readCoding } from "./mp4-codings.ts";
import { hasEvenDurations, readFreeformTags, readSpan } from "./mp4-extent.ts";
import { readFragmentSizes, SampleTable, scanSamples } from "./mp4-samples.ts";
import { PacketIndex } from "./packet-index.ts";
import { PieceDecoder } from "./piece-decoder.ts";
import type { TrackCoding } from "./track-coding.ts";

/** Old QuickTime files have no "ftyp". */
const FIRST_BOXES = ["ftyp", "moov", "mdat", "wide"];

export const mp4: Codec = {
  name: "MP4",
  detect: (head) => FIRST_BOXES.includes(textAt(head, 4, 4)),
  async open(source, context) {
    const file = buffered(source);
    const movie = await new Box(file).find("moov");
    if (!movie)
      throw new TuttiError("damaged-file", 'its index (the "moov" box) is missing, so it is probably cut short');
    const { coding, ...boxes } = await chooseTrack(movie);
    const header = await boxes.track.fields("tkhd");
    const track = {
      id: header.uint32(header.wide ? 20 : 12),
      coding,
      even: hasEvenDurations(await boxes.sampleTable.fields("stts")),
      table: await SampleTable.read(boxes.sampleTable),
      fragmentSizes: await readFragmentSizes(movie),
    };
    const index = new PacketIndex(file, scanSamples(file, track, context));
    const tags = await readFreeformTags(movie);
    const { delay, length, exact } = await readSpan({ movie, ...boxes }, track, index, tags.get("iTunSMPB"));

    const audio = await coding.start(index, context);
    const [delayFrames, frames] = [delay, length].map((seconds) => Math.round(seconds * audio.sampleRate));
    return new PieceDecoder(audio, { delayFrames, frames, exact, loop: loopFromTags(tags, audio.sampleRate) }, context);
  },
};

/** The first audio track that can be decoded. If none can, the error is the first one's. */
async function chooseTrack(movie: Box): Promise<{ track: Box; sampleTable: Box; coding: TrackCoding }> {
  let refusal: TuttiError | undefined;
  for await (const track of movie.children("trak")) {
    const sampleTable = await track.find("mdia", "minf", "stbl");
    if (!sampleTable || (await track.fields("mdia", "hdlr")).text(8, 4) !== "soun") continue;
    try {
      return { track, sampleTable, coding: await readCoding(sampleTable) };
    } catch (thrown) {
      if (!(thrown instanceof TuttiError && thrown.code === "unsupported-format")) throw thrown;
      refusal ??= thrown;
    }
  }
  throw refusal ?? new TuttiError("unsupported-format", "it has no audio track");
}
