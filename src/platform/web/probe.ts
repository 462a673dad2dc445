import { simdKernels } from "../../kernels/load.ts";
import { KernelMemory } from "../../kernels/memory.ts";
import type { FromRenderer } from "./messages.ts";

/** Render thread. The page can't tell whether the kernels compile here, since a Worker has a policy of its own. */
export const probe = (): FromRenderer => ({ type: "probed", simd: simdKernels(new KernelMemory()) !== undefined });
