import { mixGain } from "../dsp/channel-layouts.ts";
import { FILTER_COUNT, FILTERS_PER_OCTAVE, sincFilterFor, weightsAt } from "../dsp/sinc.ts";
import type { Decoded, Reduction } from "../protocol/decode-jobs.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

const LARGEST_STEP = 2 ** ((FILTER_COUNT - 1) / FILTERS_PER_OCTAVE);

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

/** Continues a sound past its ends by turning it about them, so that the seam of a loop does not dip. */
function extended(samples: Float32Array, frame: number): number {
  const last = samples.length - 1;
  if (frame < 0) return 2 * samples[0] - samples[Math.min(last, -frame)];
  return frame > last ? 2 * samples[last] - samples[Math.max(0, 2 * last - frame)] : samples[frame];
}

function downsample(samples: Float32Array, step: number): Float32Array {
  if (step > LARGEST_STEP) return downsample(downsample(samples, LARGEST_STEP), step / LARGEST_STEP);
  const filter = sincFilterFor(step);
  const { taps } = filter;
  const result = new Float32Array(Math.max(1, Math.round(samples.length / step)));
  for (let i = 0; i < result.length; i++) {
    const whole = Math.floor(i * step);
    const weights = weightsAt(filter, i * step - whole);
    const first = whole - taps / 2 + 1;
    const inside = first >= 0 && first + taps <= samples.length;
    let sum = 0;
    for (let tap = 0; tap < taps; tap++) {
      const sample = inside ? samples[first + tap] : extended(samples, first + tap);
      sum += sample * weights[tap];
    }
    result[i] = sum;
  }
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
  return { name: sound.name, sampleRate: maxSampleRate, fileSampleRate: sound.sampleRate, channels, frames, loop };
}
