import { createBlock } from "../dsp/blocks.ts";
import { TuttiError } from "../protocol/errors.ts";
import type { Pcm } from "../protocol/pcm.ts";
import type { CheckedDecoder } from "./checked-decoder.ts";
import { fileError } from "./errors.ts";
import { checkDecodedSize, maxDecodedFrames } from "./limits.ts";
import type { Timing } from "./tags.ts";

interface DecodeWholeOptions {
  /** Called with a rising fraction, about a hundred times at most, and with 1 at the end. */
  onProgress?(fraction: number): void;
  /** Looked at before each piece. */
  signal?: { readonly aborted: boolean };
}

/**
 * A stated length is believed up to this many samples for each byte of the file, which is 24 kbit/s for stereo at
 * 48 kHz. Beyond that, memory is taken only as audio arrives.
 */
const BELIEVABLE_SAMPLES_PER_BYTE = 32;
const ALWAYS_BELIEVABLE_SAMPLES = 2 ** 18;
const PROGRESS_STEP = 0.01;

/** Reads a decoder to its end and closes it. Each channel fills an `ArrayBuffer` of its own, ready to transfer. */
export async function decodeWhole(decoder: CheckedDecoder, options: DecodeWholeOptions = {}): Promise<Pcm & Timing> {
  try {
    const channels = await readAll(decoder, options);
    const frames = channels[0].length;
    if (frames === 0) throw new TuttiError("empty-file", "the file holds no audio");
    const [loop, { markers }] = [decoder.loopWithin(frames), decoder];
    options.onProgress?.(1);
    return { sampleRate: decoder.sampleRate, channels, ...(loop && { loop }), ...(markers.length > 0 && { markers }) };
  } catch (thrown) {
    throw fileError(decoder.fileName, thrown);
  } finally {
    decoder.close();
  }
}

async function readAll(decoder: CheckedDecoder, options: DecodeWholeOptions): Promise<Float32Array[]> {
  const { frames: stated, channels: count, fileBytes } = decoder;
  checkDecodedSize(stated, count);
  const believable = Math.ceil(Math.max(fileBytes * BELIEVABLE_SAMPLES_PER_BYTE, ALWAYS_BELIEVABLE_SAMPLES) / count);
  const channels = createBlock(count, Math.min(stated, believable));
  let frames = 0;
  let reported = 0;
  for (;;) {
    if (options.signal?.aborted) throw new TuttiError("aborted", "loading was aborted");
    const piece = await decoder.read();
    if (!piece) break;
    const needed = frames + piece[0].length;
    if (needed > channels[0].length) {
      checkDecodedSize(needed, count);
      const room = needed <= stated ? Math.min(needed * 4, stated) : Math.ceil(needed * 1.5);
      resize(channels, Math.min(room, maxDecodedFrames(count)));
    }
    for (let channel = 0; channel < count; channel++) channels[channel].set(piece[channel], frames);
    frames = needed;
    if (frames < stated && frames / stated >= reported + PROGRESS_STEP) {
      reported = frames / stated;
      options.onProgress?.(reported);
    }
  }
  if (frames < channels[0].length) resize(channels, frames);
  return channels;
}

/** One channel at a time, so that the old and the new sound are never both held whole. */
function resize(channels: Float32Array[], frames: number): void {
  channels.forEach((samples, channel) => {
    channels[channel] = new Float32Array(frames);
    channels[channel].set(samples.subarray(0, frames));
  });
}
