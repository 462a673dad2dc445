import { firBinary } from "./fir.generated.ts";
import type { KernelMemory } from "./memory.ts";

/** A kernel may read and write on to the next multiple of this many frames. */
export const FIR_STEP_FRAMES = 16;
/** A filter's length must be a multiple of this. */
export const FIR_STEP_TAPS = 8;

/**
 * Convolves each of `rows` rows, `stride` words apart, with its own filter, and writes their sum to `target`. `source`
 * is the first row's first new frame, and each row has `taps - 1` older frames before that. The filters lie end to end.
 */
export type FirKernel = (
  source: number,
  stride: number,
  rows: number,
  filters: number,
  taps: number,
  target: number,
  frames: number,
) => void;

/** The SIMD kernel, or `undefined` where it can't be compiled. */
export function simdFir({ wasm: memory }: KernelMemory): FirKernel | undefined {
  if (!memory) return undefined;
  try {
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(firBinary()), { env: { memory } });
    return exports.sumFiltered as FirKernel;
  } catch {
    return undefined;
  }
}
