import { mixGain } from "../dsp/channel-layouts.ts";
import { mirrored, StreamResampler } from "../dsp/resampler.ts";
import { LARGEST_STEP } from "../dsp/sinc.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { LoopPoints } from "../protocol/pcm.ts";

/** The standard down-mix, or the mean for more channels than any layout has. */
export function foldToMono(channels: readonly Float32Array[]): Float32Array[] {
  if (channels.length === 1) return [...channels];
  const mono = new Float32Array(channels[0].length);
  channels.forEach((samples, channel) => {
    const gain = channels.length > MAX_CHANNELS ? 1 / channels.length : mixGain(channels.length, channel, 1, 0);
    for (let i = 0; i < mono.length; i++) mono[i] += gain * samples[i];
  });
  return [mono];
}

/** Takes a sound in pieces, one array a channel. */
export interface PieceSink {
  add(piece: readonly Float32Array[]): void;
  finish(): void;
}

function downsampling(fromRate: number, toRate: number, next: PieceSink): PieceSink {
  const midway = fromRate / LARGEST_STEP;
  if (toRate < midway) return downsampling(fromRate, midway, downsampling(midway, toRate, next));
  let resamplers: StreamResampler[] | undefined;
  let [taken, given] = [0, 0];
  return {
    add(piece) {
      resamplers ??= piece.map(() => new StreamResampler(fromRate, toRate, mirrored));
      const converted = resamplers.map((resampler, channel) => resampler.process(piece[channel]));
      taken += piece[0].length;
      given += converted[0].length;
      next.add(converted);
    },
    finish() {
      const left = Math.max(1, Math.round((taken * toRate) / fromRate)) - given;
      if (resamplers) next.add(resamplers.map((resampler) => resampler.finish().subarray(0, left)));
      next.finish();
    },
  };
}

/** Passes a sound on with fewer channels or frames. */
export function reducing(fromRate: number, toRate: number, mono: boolean, next: PieceSink): PieceSink {
  const sink = toRate < fromRate ? downsampling(fromRate, toRate, next) : next;
  return mono ? { add: (piece) => sink.add(foldToMono(piece)), finish: () => sink.finish() } : sink;
}

/** Where a loop lies once a sound has been downsampled by `step` to `frames`. */
export function loopAfter(loop: LoopPoints, step: number, frames: number): LoopPoints {
  const startFrame = Math.min(frames - 1, Math.round(loop.startFrame / step));
  // The loop's length is rounded once, which keeps its seam within half a frame.
  const length = Math.max(1, Math.round((loop.endFrame - loop.startFrame) / step));
  return { startFrame, endFrame: Math.min(frames, startFrame + length) };
}
