import type { Kernels } from "../kernels.ts";
import { CURSOR_FRACTION, CURSOR_STEP, SINC_PHASE_BITS, SINC_TABLE, SINC_TAPS, SINC_UNIT } from "../layout.ts";
import type { KernelMemory } from "../memory.ts";

/** Cuts a position or a step to the 32 bits of fraction that the SIMD kernels keep. */
const fixed = (x: number): number => Math.floor(x * 2 ** 32) / 2 ** 32;

export function plainResamplers(
  memory: KernelMemory,
): Pick<Kernels, "resampleLinear" | "resampleCubic" | "resampleSinc"> {
  return {
    resampleLinear(source, target, frames) {
      const { floats, doubles } = memory;
      const step = fixed(doubles[CURSOR_STEP]);
      for (let i = 0, position = fixed(doubles[CURSOR_FRACTION]); i < frames; i++, position += step) {
        const whole = position | 0;
        const here = floats[source + whole];
        floats[target + i] = here + (position - whole) * (floats[source + whole + 1] - here);
      }
    },

    resampleCubic(source, target, frames) {
      const { floats, doubles } = memory;
      const step = fixed(doubles[CURSOR_STEP]);
      for (let i = 0, position = fixed(doubles[CURSOR_FRACTION]); i < frames; i++, position += step) {
        const whole = position | 0;
        const t = position - whole;
        const here = floats[source + whole];
        const next = floats[source + whole + 1];
        const slope = next - here;
        const bendHere = slope - (here - floats[source + whole - 1]);
        const bendNext = floats[source + whole + 2] - next - slope;
        floats[target + i] = here + t * (slope + (t - 1) * 0.5 * (bendHere + t * (bendNext - bendHere)));
      }
    },

    resampleSinc(page, frame, target, frames, filter) {
      const { floats, integers, shorts, doubles } = memory;
      const taps = integers[filter + SINC_TAPS];
      const phases = 1 << integers[filter + SINC_PHASE_BITS];
      const gain = floats[page] * floats[filter + SINC_UNIT];
      const step = fixed(doubles[CURSOR_STEP]);
      for (let i = 0, position = fixed(doubles[CURSOR_FRACTION]); i < frames; i++, position += step) {
        const whole = position | 0;
        const phase = (position - whole) * phases;
        const weights = 2 * (filter + SINC_TABLE) + (phase | 0) * taps;
        const samples = 2 * (page + 1) + frame + whole;
        let here = 0;
        let next = 0;
        for (let tap = 0; tap < taps; tap += 2) {
          const x0 = shorts[(samples + tap) | 0];
          const x1 = shorts[(samples + tap + 1) | 0];
          const at = (weights + tap) | 0;
          here += (Math.imul(x0, shorts[at]) + Math.imul(x1, shorts[(at + 1) | 0])) | 0;
          next += (Math.imul(x0, shorts[(at + taps) | 0]) + Math.imul(x1, shorts[(at + taps + 1) | 0])) | 0;
        }
        floats[target + i] = gain * (here + (phase - (phase | 0)) * (next - here));
      }
    },
  };
}
