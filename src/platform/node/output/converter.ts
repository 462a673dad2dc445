import type { DeviceFormat } from "../../../control/output-node.ts";
import { LAYOUTS, mixGain } from "../../../dsp/channel-layouts.ts";
import { StreamResampler } from "../../../dsp/resampler.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";

export type Format = Pick<DeviceFormat, "sampleRate" | "channels" | "speakers">;

/** Takes one interleaved block. What it gives is valid until the next call. */
export type Converter = (block: Float32Array) => Float32Array;

function remixer(inputs: number, { channels, speakers = LAYOUTS[channels] }: Format): Converter {
  const layout = LAYOUTS[channels];
  if (inputs === channels && speakers.every((speaker, i) => speaker === layout[i])) return (block) => block;
  const gains = speakers.flatMap((speaker) =>
    Array.from({ length: inputs }, (_, input) => mixGain(inputs, input, channels, layout.indexOf(speaker))),
  );
  const mixed = new Float32Array(BLOCK_FRAMES * channels);
  return (block) => {
    for (let frame = 0; frame < BLOCK_FRAMES; frame++) {
      for (let output = 0; output < channels; output++) {
        let sum = 0;
        for (let input = 0; input < inputs; input++)
          sum += gains[output * inputs + input] * block[frame * inputs + input];
        mixed[frame * channels + output] = sum;
      }
    }
    return mixed;
  };
}

function resampler(fromRate: number, { sampleRate, channels }: Format): Converter {
  if (fromRate === sampleRate) return (block) => block;
  const streams = Array.from({ length: channels }, () => new StreamResampler(fromRate, sampleRate));
  // Silence fills the filters, so that the first block is as long as the others.
  for (const stream of streams) stream.process(new Float32Array(stream.reach));
  const planar = new Float32Array(BLOCK_FRAMES);
  const converted = new Float32Array((Math.ceil((BLOCK_FRAMES * sampleRate) / fromRate) + 1) * channels);
  return (block) => {
    let frames = 0;
    for (let channel = 0; channel < channels; channel++) {
      for (let i = 0; i < BLOCK_FRAMES; i++) planar[i] = block[i * channels + channel];
      const samples = streams[channel].process(planar);
      frames = samples.length;
      for (let i = 0; i < frames; i++) converted[i * channels + channel] = samples[i];
    }
    return converted.subarray(0, frames * channels);
  };
}

/** From the mixer's rate and channels, in WAV order, to a device's. */
export function createConverter(from: Format, to: Format): Converter {
  const remix = remixer(from.channels, to);
  const resample = resampler(from.sampleRate, to);
  return (block) => resample(remix(block));
}
