import type { Kernels } from "./kernels.ts";
import type { KernelMemory } from "./memory.ts";
import { mixerBinary } from "./mixer.generated.ts";
import { plainFilters } from "./plain/filter.ts";
import { plainMixing } from "./plain/mix.ts";
import { plainResamplers } from "./plain/resample.ts";
import { simdLoader } from "./simd-loader.ts";

export const simdKernels = /* @__PURE__ */ simdLoader<Kernels>(mixerBinary);

export function plainKernels(memory: KernelMemory): Kernels {
  return { ...plainResamplers(memory), ...plainFilters(memory), ...plainMixing(memory) };
}
