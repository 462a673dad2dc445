import type { DeviceFormat } from "../../../control/output-node.ts";
import { LAYOUTS, mixGain } from "../../../dsp/channel-layouts.ts";
import { sincFilterFor, weightsAt } from "../../../dsp/sinc.ts";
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

/** `step` is the frames read for each frame given. */
function resampler(step: number, channels: number): Converter {
  if (step === 1) return (block) => block;
  const filter = sincFilterFor(step);
  const { taps } = filter;
  const recent = new Float32Array((taps + BLOCK_FRAMES) * channels);
  const converted = new Float32Array((Math.ceil(BLOCK_FRAMES / step) + 1) * channels);
  let position = 0;
  return (block) => {
    recent.copyWithin(0, block.length);
    recent.set(block, taps * channels);
    let length = 0;
    for (; position < BLOCK_FRAMES; position += step) {
      const first = Math.floor(position);
      const weights = weightsAt(filter, position - first);
      for (let channel = 0; channel < channels; channel++) {
        let sum = 0;
        for (let tap = 0; tap < taps; tap++) sum += weights[tap] * recent[(first + tap) * channels + channel];
        converted[length++] = sum;
      }
    }
    position -= BLOCK_FRAMES;
    return converted.subarray(0, length);
  };
}

/** From the mixer's rate and channels, in WAV order, to a device's. */
export function createConverter(from: Format, to: Format): Converter {
  const remix = remixer(from.channels, to);
  const resample = resampler(from.sampleRate / to.sampleRate, to.channels);
  return (block) => resample(remix(block));
}
