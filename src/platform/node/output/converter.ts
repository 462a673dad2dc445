import type { DeviceFormat } from "../../../control/output-node.ts";
import { LAYOUTS, mixGain } from "../../../dsp/channel-layouts.ts";
import { StreamResampler } from "../../../dsp/resampler.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";

type Format = Pick<DeviceFormat, "sampleRate" | "channels" | "speakers">;

/** Takes one interleaved block. What it gives is valid until the next call. */
export type Converter = (block: Float32Array) => Float32Array;

/** From the mixer's rate and channels, in WAV order, to a device's. */
export function createConverter(from: Format, to: Format): Converter {
  const inputs = from.channels;
  const { sampleRate, channels, speakers = LAYOUTS[channels] } = to;
  const isSameRate = sampleRate === from.sampleRate;
  if (isSameRate && speakers.join() === LAYOUTS[inputs].join()) return (block) => block;
  const outputs = speakers.map((speaker) => {
    const gains = LAYOUTS[inputs].map((_, i) => mixGain(inputs, i, channels, LAYOUTS[channels].indexOf(speaker)));
    const resampler = isSameRate ? undefined : new StreamResampler(from.sampleRate, sampleRate);
    // Silence fills the filter, so that the first block is as long as the others.
    resampler?.process(new Float32Array(resampler.reach));
    return { gains, resampler };
  });
  const mixed = new Float32Array(BLOCK_FRAMES);
  const converted = new Float32Array((Math.ceil((BLOCK_FRAMES * sampleRate) / from.sampleRate) + 1) * channels);
  return (block) => {
    let frames = 0;
    for (const [channel, { gains, resampler }] of outputs.entries()) {
      mixed.fill(0);
      for (let i = 0; i < block.length; i++) mixed[Math.floor(i / inputs)] += gains[i % inputs] * block[i];
      const samples = resampler?.process(mixed) ?? mixed;
      frames = samples.length;
      for (let i = 0; i < frames; i++) converted[i * channels + channel] = samples[i];
    }
    return converted.subarray(0, frames * channels);
  };
}
