import { binaural } from "../../src/spatial/binaural/index.ts";

export const silence = (channels: number, frames: number) =>
  Array.from({ length: channels }, () => new Float32Array(frames));

/** Runs a whole field through a decoder, in blocks whose sizes go round `sizes`. */
export function decode(decoder, field: Float32Array[], { sizes = [128], channels = 2 } = {}) {
  const { length } = field[0];
  const output = silence(channels, length);
  for (let at = 0, block = 0; at < length; block++) {
    const frames = Math.min(sizes[block % sizes.length], length - at);
    // The arrays may be longer than the block.
    const from = (rows) => rows.map((row) => row.subarray(at, at + Math.max(frames, 128)));
    decoder.process(from(field), from(output), frames);
    at += frames;
  }
  return output;
}

export async function binauralRig(sampleRate = 48000, { outputChannels = 2, maxFrames = 128 } = {}) {
  const data = structuredClone(await binaural.load(sampleRate));
  const processor = binaural.create({ sampleRate, outputChannels, maxFrames, data });
  const gainsFor = (direction) => {
    const gains = new Float64Array(binaural.channels);
    processor.encode(Float64Array.from(direction), gains);
    return gains;
  };
  const responseTo = (direction) => {
    const decoder = processor.createDecoder();
    const field = silence(binaural.channels, decoder.tailFrames + 1);
    for (const [channel, gain] of gainsFor(direction).entries()) field[channel][0] = gain;
    return decode(decoder, field, { channels: outputChannels });
  };
  return { data, processor, gainsFor, responseTo };
}
