import type { Ramp } from "../dsp/ramp.ts";

export const WAYS = 4;

/** For each way through a junction: where it is read and written, its gain, and its low-pass's pole and state. */
export class Ways {
  readonly reads = new Int32Array(WAYS);
  readonly writes = new Int32Array(WAYS);
  readonly feeds = new Float64Array(WAYS);
  readonly poles = new Float64Array(WAYS);
  readonly filtered = new Float64Array(WAYS);
}

/** A reverb's samples, with its inner loops. Frame `i` of a span of a line is at `(first + line + i) & mask`. */
export interface ReverbRing {
  readonly samples: Float32Array | Float64Array;
  readonly mask: number;
  /** Mixes four lines into four others by a Hadamard matrix, with the first way's feed on all. */
  scatter(ways: Ways, first: number, frames: number): void;
  /** Filters four lines, adds `inlet` to the first, and mixes them likewise. It must not read what the span writes. */
  circulate(ways: Ways, inlet: number, first: number, frames: number): void;
  /** Crossfades `output` by `mix` to the sum of three taps less a fourth. */
  blend(taps: readonly number[], first: number, output: Float32Array, frames: number, mix: Ramp): void;
}
