import type { Kernels } from "../kernels.ts";
import { CURSOR_FRACTION, CURSOR_STEP } from "../layout.ts";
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

    resampleSinc(source, target, frames, table, taps, phaseBits) {
      const { floats, doubles } = memory;
      const step = fixed(doubles[CURSOR_STEP]);
      for (let i = 0, position = fixed(doubles[CURSOR_FRACTION]); i < frames; i++, position += step) {
        const whole = position | 0;
        const phase = (position - whole) * (1 << phaseBits);
        const blend = phase - (phase | 0);
        const weights = table + (phase | 0) * taps;
        const samples = source + whole - (taps >> 1) + 1;
        let here = 0;
        let next = 0;
        for (let tap = 0; tap < taps; tap++) {
          const x = floats[(samples + tap) | 0];
          here += x * floats[(weights + tap) | 0];
          next += x * floats[(weights + taps + tap) | 0];
        }
        floats[target + i] = here + blend * (next - here);
      }
    },
  };
}
