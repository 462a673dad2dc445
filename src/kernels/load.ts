import type { Kernels } from "./kernels.ts";
import type { KernelMemory } from "./memory.ts";
import { mixerBinary } from "./mixer.generated.ts";
import { plainFilters } from "./plain/filter.ts";
import { plainMixing } from "./plain/mix.ts";
import { plainResamplers } from "./plain/resample.ts";

let compiled: WebAssembly.Module | undefined;

/** The SIMD kernels, or `undefined` where the platform has no SIMD or a content security policy forbids compiling. */
export function simdKernels(memory: KernelMemory): Kernels | undefined {
  if (!memory.wasm) return undefined;
  try {
    // Only compiling tells: `WebAssembly.validate` says yes under a policy that forbids it.
    compiled ??= new WebAssembly.Module(mixerBinary());
  } catch {
    return undefined;
  }
  const { exports } = new WebAssembly.Instance(compiled, { env: { memory: memory.wasm } });
  return { ...exports } as unknown as Kernels;
}

export function plainKernels(memory: KernelMemory): Kernels {
  return { ...plainResamplers(memory), ...plainFilters(memory), ...plainMixing(memory) };
}
