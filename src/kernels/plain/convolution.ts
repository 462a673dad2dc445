import type { ConvolutionKernels } from "../kernels.ts";
import { FRAMES } from "../layout.ts";
import type { KernelMemory } from "../memory.ts";

export function plainConvolution(memory: KernelMemory): ConvolutionKernels {
  return {
    forwardPass(source, target, size, roots, period) {
      const { floats } = memory;
      const half = size >> 1;
      for (let i = 0, low = source, pair = target; i < half; i++, low++, pair += 2) {
        const root = roots + (i & (period - 1));
        const re = floats[low + half] * floats[root] - floats[low + half + size] * floats[root + period];
        const im = floats[low + half] * floats[root + period] + floats[low + half + size] * floats[root];
        floats[pair] = floats[low] + re;
        floats[pair + 1] = floats[low] - re;
        floats[pair + size] = floats[low + size] + im;
        floats[pair + size + 1] = floats[low + size] - im;
      }
    },

    inversePass(source, target, size, roots, period) {
      const { floats } = memory;
      const half = size >> 1;
      for (let i = 0, low = target, pair = source; i < half; i++, low++, pair += 2) {
        const root = roots + (i & (period - 1));
        const re = floats[pair] - floats[pair + 1];
        const im = floats[pair + size] - floats[pair + size + 1];
        floats[low] = floats[pair] + floats[pair + 1];
        floats[low + size] = floats[pair + size] + floats[pair + size + 1];
        floats[low + half] = re * floats[root] + im * floats[root + period];
        floats[low + half + size] = im * floats[root] - re * floats[root + period];
      }
    },

    addProduct(a, b, target, size) {
      const { floats } = memory;
      for (const end = a + size; a < end; a++, b++, target++) {
        floats[target] += floats[a] * floats[b] - floats[a + size] * floats[b + size];
        floats[target + size] += floats[a] * floats[b + size] + floats[a + size] * floats[b];
      }
    },

    addSamples(source, target, words) {
      const { floats } = memory;
      for (let i = 0; i < words; i++) floats[target + i] += floats[source + i];
    },

    addFiltered(source, taps, target) {
      const { floats } = memory;
      for (let i = 0; i < FRAMES; i++) {
        let sum = floats[target + i];
        for (let tap = 0; tap < FRAMES; tap++) sum += floats[taps + tap] * floats[source + i - tap];
        floats[target + i] = sum;
      }
    },
  };
}
