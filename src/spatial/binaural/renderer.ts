import { FIR_STEP_FRAMES, FIR_STEP_TAPS } from "../../kernels/kernels.ts";
import { simdFir } from "../../kernels/load.ts";
import { KernelMemory } from "../../kernels/memory.ts";
import { plainFir } from "../../kernels/plain/fir.ts";
import type { FieldDecoder, SpatializerDefinition } from "../contract.ts";
import { CHANNELS, MID_CHANNELS, SIDE_CHANNELS, writeHarmonics } from "./harmonics.ts";

/** What `load` hands to the render thread. */
export interface BinauralFilters {
  /** From each channel of the field to the left ear, at the mixer's rate. All have the same length. */
  readonly leftEar: readonly Float32Array[];
  /** The share of pink noise's power that orders 0 to 3 each bring to the ears, over all directions. */
  readonly orderShares: Float64Array;
}

const CHANNEL_OF_ROW = [...MID_CHANNELS, ...SIDE_CHANNELS];
const MID_ROWS = MID_CHANNELS.length;

const roundUp = (count: number, step: number): number => (Math.ceil(count / step) * step) | 0;

/**
 * Filters fields for both ears. The head is symmetric, so one filter a channel is enough: the left ear hears mid plus
 * side, and the right ear mid minus side. Decoders share one kernel memory and keep only their history, so that it
 * never grows and a dropped decoder leaves nothing behind.
 */
function decoderMaker(leftEar: readonly Float32Array[], maxFrames: number, simd = true): () => FieldDecoder {
  const memory = new KernelMemory();
  const kernel = (simd && simdFir(memory)?.sumFiltered) || plainFir(memory);
  const taps = roundUp(leftEar[0].length, FIR_STEP_TAPS);
  const room = roundUp(maxFrames, FIR_STEP_FRAMES);
  // One row a channel: `taps` frames of the past, then the block.
  const stride = taps + room;
  const firstRow = memory.allot(CHANNELS * stride);
  const block = firstRow + taps;
  const filters = memory.allot(CHANNELS * taps);
  const mid = memory.allot(room);
  const side = memory.allot(room);
  const { floats } = memory;
  const rows = floats.subarray(firstRow, firstRow + CHANNELS * stride);
  for (const [row, channel] of CHANNEL_OF_ROW.entries()) floats.set(leftEar[channel], filters + row * taps);

  function copyIn(samples: Float32Array, start: number, frames: number): void {
    if (samples.length === frames) floats.set(samples, start);
    else for (let i = 0; i < frames; i++) floats[start + i] = samples[i];
  }

  /** Writes the ears to the first two channels of `output`, or their fold to its only one. */
  function convolve(output: readonly Float32Array[], frames: number): void {
    const left = output[0];
    kernel(block, stride, MID_ROWS, filters, taps, mid, frames);
    if (output.length === 1) {
      // The ears' sum at equal power, in which the side cancels.
      for (let i = 0; i < frames; i++) left[i] = Math.SQRT2 * floats[mid + i];
      return;
    }
    const right = output[1];
    kernel(block + MID_ROWS * stride, stride, CHANNELS - MID_ROWS, filters + MID_ROWS * taps, taps, side, frames);
    for (let i = 0; i < frames; i++) {
      left[i] = floats[mid + i] + floats[side + i];
      right[i] = floats[mid + i] - floats[side + i];
    }
  }

  return () => {
    const history = new Float32Array(rows.length);
    return {
      tailFrames: taps - 1,
      process(field, output, frames) {
        rows.set(history);
        for (let row = 0; row < CHANNELS; row++) copyIn(field[CHANNEL_OF_ROW[row]], block + row * stride, frames);
        convolve(output, frames);
        // One move ages every row. What spills into a row from the next lands where new frames go.
        history.set(rows.copyWithin(0, frames));
      },
      reset: () => void history.fill(0),
    };
  };
}

function encode(orderShares: Float64Array, direction: Float64Array, gains: Float64Array): void {
  writeHarmonics(direction, gains);
  // Makes up the power that the higher orders lose as they fade.
  const square = direction[0] * direction[0] + direction[1] * direction[1] + direction[2] * direction[2];
  const power = orderShares[0] + square * (orderShares[1] + square * (orderShares[2] + square * orderShares[3]));
  const makeUp = 1 / Math.sqrt(power);
  for (let channel = 0; channel < CHANNELS; channel++) gains[channel] *= makeUp;
}

/** The binaural spatializer without `load`, so that a render thread's bundle does not hold the filters. */
export const binauralRenderer: SpatializerDefinition<BinauralFilters> = {
  name: "binaural",
  channels: CHANNELS,
  create: ({ data: { leftEar, orderShares }, maxFrames, simd }) => ({
    encode: (direction, gains) => encode(orderShares, direction, gains),
    createDecoder: decoderMaker(leftEar, maxFrames, simd),
  }),
};
