import { convolutionBinary } from "./convolution.generated.ts";
import type { ConvolutionKernels } from "./kernels.ts";
import { simdLoader } from "./load.ts";
import { KernelMemory } from "./memory.ts";
import { plainConvolution } from "./plain/convolution.ts";

const simdConvolution = /* @__PURE__ */ simdLoader<ConvolutionKernels>(convolutionBinary);

/** Of the largest transform. */
export const MAX_PASSES = 13;

const rootsOffset = (pass: number): number => (2 << pass) + 16 * pass;

/**
 * A memory with an FFT that runs one pass at a time, so that a long one can be spread over blocks.
 *
 * It transforms polynomials modulo `x ** size - i`. The product of two real ones then has its first `size` terms in the
 * real parts and the rest in the imaginary parts, so real signals need no untangling. Bins are in no useful order.
 */
export class SteppedFft {
  readonly memory = new KernelMemory();
  readonly kernels: ConvolutionKernels;
  readonly #roots = this.memory.allot(rootsOffset(MAX_PASSES));
  #passesWithRoots = 0;

  constructor(simd = true) {
    this.kernels = (simd && simdConvolution(this.memory)) || plainConvolution(this.memory);
  }

  /** Grows the memory once for several allotments. An engine counts each growth in full towards its next collection. */
  reserve(words: number): void {
    this.memory.free(this.memory.allot(words), words);
  }

  /** Pass number `pass` of `log2(size)`. `scratch` is two complex arrays, and the first holds the input. */
  forward(scratch: number, size: number, pass: number, spectrum: number): void {
    if (pass === this.#passesWithRoots) this.#addRoots(this.#passesWithRoots++);
    const target = 2 << pass === size ? spectrum : scratch + 2 * size * (~pass & 1);
    const roots = this.#roots + rootsOffset(pass);
    this.kernels.forwardPass(scratch + 2 * size * (pass & 1), target, size, roots, Math.max(4, 1 << pass));
  }

  /** Undoes a pass, from array `(pass + 1) % 2` of `scratch`. The first ends up holding `size` times the signal. */
  inverse(scratch: number, size: number, pass: number): void {
    const source = scratch + 2 * size * (~pass & 1);
    const roots = this.#roots + rootsOffset(pass);
    this.kernels.inversePass(source, scratch + 2 * size * (pass & 1), size, roots, Math.max(4, 1 << pass));
  }

  #addRoots(pass: number): void {
    const { floats } = this.memory;
    const period = Math.max(4, 1 << pass);
    const roots = this.#roots + rootsOffset(pass);
    for (let i = 0; i < period; i++) {
      let reversed = 0;
      for (let bit = 0; bit < pass; bit++) reversed = (reversed << 1) | ((i >> bit) & 1);
      const angle = (Math.PI * (reversed + 0.25)) / (1 << pass);
      floats[roots + i] = Math.cos(angle);
      floats[roots + period + i] = Math.sin(angle);
    }
  }
}
