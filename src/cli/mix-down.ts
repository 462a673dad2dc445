import type { OfflineMixer } from "../index.ts";
import { type Arrangement, SILENCE } from "./arrangement.ts";
import type { Request } from "./request.ts";

/** Rendered at a time. It is longer than the gap between a dry sound and its reverb. */
const PIECE_SECONDS = 0.5;
/** The end of a voice is reported within this many frames. */
const REPORT_FRAMES = 384;

function peakOf(samples: Float32Array): number {
  let peak = 0;
  for (let i = 0; i < samples.length; i++) peak = Math.max(peak, Math.abs(samples[i]));
  return peak;
}

/**
 * Renders piece by piece until the files and the reverb have ended. The last piece may go past that, so it gives the
 * number of `frames` that count.
 */
export async function mixDown(
  mixer: OfflineMixer,
  { length, ended }: Arrangement,
  request: Request,
  onPiece: (channels: Float32Array[]) => void,
): Promise<{ frames: number; peak: number }> {
  const rate = mixer.sampleRate;
  const lastFrame = Math.round((request.duration ?? Number.POSITIVE_INFINITY) * rate);
  let endFrame = Number.POSITIVE_INFINITY;
  let failure: string | undefined;
  void ended.then((problem) => {
    // A header's length is exact to the frame, unless it was an estimate or the file was cut short.
    const [stated, seen] = [Math.round(length * rate), Math.round(mixer.time * rate)];
    endFrame = Math.abs(seen - stated) <= REPORT_FRAMES ? stated : seen;
    failure = problem;
  });

  let [written, audibleFrames, peak] = [0, 0, 0];
  const isRinging = (): boolean => written < Math.max(endFrame, audibleFrames) + PIECE_SECONDS * rate;
  while (written < lastFrame && (request.reverb ? isRinging() : written < endFrame)) {
    const piece = await mixer.render(PIECE_SECONDS);
    if (failure) throw new Error(failure);
    // The limiter's delay is left out, so that the output lines up with the inputs.
    const from = written === 0 ? Math.round(mixer.stats.latency * rate) : 0;
    const to = Math.min(piece.length, from + lastFrame - written);
    const channels = Array.from({ length: mixer.channels }, (_, i) => piece.getChannelData(i).subarray(from, to));
    for (const samples of channels) {
      const highest = peakOf(samples);
      peak = Math.max(peak, highest);
      if (highest <= SILENCE) continue;
      audibleFrames = Math.max(audibleFrames, written + 1 + samples.findLastIndex((x) => Math.abs(x) > SILENCE));
    }
    onPiece(channels);
    written += to - from;
  }
  return { frames: Math.min(lastFrame, Math.max(endFrame, request.reverb ? audibleFrames : 0)), peak };
}
