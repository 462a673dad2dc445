import type { FieldDecoder, SpatializerDefinition } from "../contract.ts";
import { Convolver } from "./convolver.ts";
import type { BinauralFilters } from "./filters.ts";
import { CHANNELS, writeHarmonics } from "./harmonics.ts";

function encode(orderShares: Float64Array, direction: Float64Array, gains: Float64Array): void {
  writeHarmonics(direction, gains);
  // Makes up the power that the higher orders lose as they fade.
  const square = direction[0] * direction[0] + direction[1] * direction[1] + direction[2] * direction[2];
  const power = orderShares[0] + square * (orderShares[1] + square * (orderShares[2] + square * orderShares[3]));
  const makeUp = 1 / Math.sqrt(power);
  for (let channel = 0; channel < CHANNELS; channel++) gains[channel] *= makeUp;
}

function createDecoder(convolver: Convolver): FieldDecoder {
  const history = convolver.createHistory();
  return {
    tailFrames: convolver.taps - 1,
    process: (field, output, frames) => convolver.process(history, field, output, frames),
    reset() {
      history.fill(0);
    },
  };
}

/** The binaural spatializer without `load`, so that a render thread's bundle does not hold the filters. */
export const binauralRenderer: SpatializerDefinition<BinauralFilters> = {
  name: "binaural",
  channels: CHANNELS,
  create({ data: { leftEar, orderShares }, maxFrames, simd }) {
    const convolver = new Convolver(leftEar, maxFrames, simd);
    return {
      encode: (direction, gains) => encode(orderShares, direction, gains),
      createDecoder: () => createDecoder(convolver),
    };
  },
};
