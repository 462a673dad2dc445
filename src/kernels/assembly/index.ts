// AssemblyScript. `../kernels.ts` states what each kernel does.
export { filterGliding, filterSteady } from "./filter";
export { accumulate, clear, copy, copyMetered, inspect, mix, scale, spread } from "./mix";
export { resampleCubic, resampleLinear, resampleSinc } from "./resample";
export { packInt16, unpackAdpcm, unpackInt16 } from "./storage";
