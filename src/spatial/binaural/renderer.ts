import { FIR_STEP_FRAMES, FIR_STEP_TAPS, type FirKernel } from "../../kernels/kernels.ts";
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
 * side, and the right ear mid minus side. Decoders share one convolver and keep only their history, so that kernel
 * memory never grows and a dropped decoder leaves nothing behind.
 */
class Convolver {
  readonly taps: number;
  readonly #kernel: FirKernel;
  readonly #floats: Float32Array;
  /** One row a channel: `taps` frames of the past, then the block. */
  readonly #rows: Float32Array;
  readonly #stride: number;
  // Addresses in kernel memory.
  readonly #block: number;
  readonly #filters: number;
  readonly #mid: number;
  readonly #side: number;

  constructor(leftEar: readonly Float32Array[], maxFrames: number, simd = true) {
    const memory = new KernelMemory();
    const taps = roundUp(leftEar[0].length, FIR_STEP_TAPS);
    const room = roundUp(maxFrames, FIR_STEP_FRAMES);
    this.taps = taps;
    this.#stride = taps + room;
    const rows = memory.allot(CHANNELS * this.#stride);
    this.#block = rows + taps;
    this.#filters = memory.allot(CHANNELS * taps);
    this.#mid = memory.allot(room);
    this.#side = memory.allot(room);
    this.#floats = memory.floats;
    this.#rows = memory.floats.subarray(rows, rows + CHANNELS * this.#stride);
    this.#kernel = (simd && simdFir(memory)?.sumFiltered) || plainFir(memory);
    for (const [row, channel] of CHANNEL_OF_ROW.entries()) {
      memory.floats.set(leftEar[channel], this.#filters + row * taps);
    }
  }

  createHistory(): Float32Array {
    return new Float32Array(this.#rows.length);
  }

  /** Writes the ears to the first two channels of `output`, or their fold to its only one, and updates `history`. */
  process(
    history: Float32Array,
    field: readonly Float32Array[],
    output: readonly Float32Array[],
    frames: number,
  ): void {
    const { taps } = this;
    const stride = this.#stride;
    this.#rows.set(history);
    for (let row = 0; row < CHANNELS; row++) this.#copyIn(field[CHANNEL_OF_ROW[row]], row, frames);

    this.#kernel(this.#block, stride, MID_ROWS, this.#filters, taps, this.#mid, frames);
    if (output.length === 1) {
      this.#writeMono(output[0], frames);
    } else {
      const sideBlock = this.#block + MID_ROWS * stride;
      const sideFilters = this.#filters + MID_ROWS * taps;
      this.#kernel(sideBlock, stride, CHANNELS - MID_ROWS, sideFilters, taps, this.#side, frames);
      this.#writeEars(output[0], output[1], frames);
    }

    // One move ages every row. What spills into a row from the next lands where new frames go.
    this.#rows.copyWithin(0, frames);
    history.set(this.#rows);
  }

  #copyIn(samples: Float32Array, row: number, frames: number): void {
    const floats = this.#floats;
    const start = this.#block + row * this.#stride;
    if (samples.length === frames) floats.set(samples, start);
    else for (let i = 0; i < frames; i++) floats[start + i] = samples[i];
  }

  /** The ears' sum at equal power, in which the side cancels. */
  #writeMono(mono: Float32Array, frames: number): void {
    for (let i = 0; i < frames; i++) mono[i] = Math.SQRT2 * this.#floats[this.#mid + i];
  }

  #writeEars(left: Float32Array, right: Float32Array, frames: number): void {
    const floats = this.#floats;
    for (let i = 0; i < frames; i++) {
      const mid = floats[this.#mid + i];
      const side = floats[this.#side + i];
      left[i] = mid + side;
      right[i] = mid - side;
    }
  }
}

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
