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
      const words = integers[filter + SINC_TAPS] >> 1;
      const phases = 1 << integers[filter + SINC_PHASE_BITS];
      const gain = floats[page] * floats[filter + SINC_UNIT];
      const step = fixed(doubles[CURSOR_STEP]);
      for (let i = 0, position = fixed(doubles[CURSOR_FRACTION]); i < frames; i++, position += step) {
        const whole = position | 0;
        const phase = (position - whole) * phases;
        const first = (filter + SINC_TABLE + (phase | 0) * words) | 0;
        let at = (2 * (page + 1) + frame + whole) | 0;
        let here = 0;
        let next = 0;
        // Reading costs more than arithmetic, so the taps are read two at a time.
        for (let word = first, end = (first + words) | 0; word < end; word++, at = (at + 2) | 0) {
          const x0 = shorts[at];
          const x1 = shorts[(at + 1) | 0];
          const taps = integers[word];
          const nextTaps = integers[(word + words) | 0];
          here += (Math.imul(x0, (taps << 16) >> 16) + Math.imul(x1, taps >> 16)) | 0;
          next += (Math.imul(x0, (nextTaps << 16) >> 16) + Math.imul(x1, nextTaps >> 16)) | 0;
        }
        floats[target + i] = gain * (here + (phase - (phase | 0)) * (next - here));
      }
    },
  };
}
