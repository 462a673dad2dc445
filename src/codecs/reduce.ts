import { mixGain } from "../dsp/channel-layouts.ts";
import { mirrored, Resampler } from "../dsp/resampler.ts";
import { LARGEST_STEP } from "../dsp/sinc.ts";
import type { Decoded, Reduction } from "../protocol/decode-jobs.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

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

function downsample(samples: Float32Array, step: number): Float32Array {
  if (step > LARGEST_STEP) return downsample(downsample(samples, LARGEST_STEP), step / LARGEST_STEP);
  const result = new Float32Array(Math.max(1, Math.round(samples.length / step)));
  new Resampler(step).read(samples, 0, result, mirrored);
  return result;
}

export function needsReducing({ sampleRate, channels }: Decoded, { maxSampleRate, mono }: Reduction): boolean {
  return (mono === true && channels.length > 1) || sampleRate > (maxSampleRate ?? sampleRate);
}

/** A sound with fewer channels or frames, and its loop moved to match. */
export function reduce(sound: Decoded, { maxSampleRate = sound.sampleRate, mono }: Reduction): Decoded {
  const folded = mono ? foldToMono(sound.channels) : sound.channels;
  const step = sound.sampleRate / maxSampleRate;
  if (step <= 1) return { ...sound, channels: folded };
  const channels = folded.map((samples) => downsample(samples, step));
  const frames = channels[0].length;
  const startFrame = Math.min(frames - 1, Math.round((sound.loop?.startFrame ?? 0) / step));
  // The loop's length is rounded once, which keeps its seam within half a frame.
  const length = Math.max(1, Math.round(((sound.loop?.endFrame ?? 0) - (sound.loop?.startFrame ?? 0)) / step));
  const loop = sound.loop && { startFrame, endFrame: Math.min(frames, startFrame + length) };
  return {
    name: sound.name,
    sampleRate: maxSampleRate,
    fileSampleRate: sound.sampleRate,
    channels,
    frames,
    loop,
    markers: sound.markers,
  };
}
