import { firBinary } from "./fir.generated.ts";
import type { FirKernel, Kernels } from "./kernels.ts";
import type { KernelMemory } from "./memory.ts";
import { mixerBinary } from "./mixer.generated.ts";
import { plainFilters } from "./plain/filter.ts";
import { plainMixing } from "./plain/mix.ts";
import { plainResamplers } from "./plain/resample.ts";
import { plainStorage } from "./plain/storage.ts";

/**
 * Makes a function that binds a module's kernels to a memory. It gives `undefined` where the platform has no SIMD or a
 * content security policy forbids compiling.
 */
export function simdLoader<K>(binary: () => Uint8Array<ArrayBuffer>): (memory: KernelMemory) => K | undefined {
  let compiled: WebAssembly.Module | undefined;
  return (memory) => {
    if (!memory.wasm) return undefined;
    try {
      // Only compiling tells: `WebAssembly.validate` says yes under a policy that forbids it.
      compiled ??= new WebAssembly.Module(binary());
    } catch {
      return undefined;
    }
    const { exports } = new WebAssembly.Instance(compiled, { env: { memory: memory.wasm } });
    return { ...exports } as K;
  };
}

export const simdKernels = /* @__PURE__ */ simdLoader<Kernels>(mixerBinary);
export const simdFir = /* @__PURE__ */ simdLoader<{ sumFiltered: FirKernel }>(firBinary);

export function plainKernels(memory: KernelMemory): Kernels {
  return { ...plainResamplers(memory), ...plainStorage(memory), ...plainFilters(memory), ...plainMixing(memory) };
}
