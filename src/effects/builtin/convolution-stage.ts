import type { SteppedFft } from "../../kernels/convolution.ts";
import { FRAMES } from "../../kernels/layout.ts";
import type { Partitions } from "./convolution-response.ts";

/** An input that reaches an output through one channel of the response. */
export type Path = readonly [input: number, channel: number];

/** The audio that a convolver's stages share. Each ring is `ringFrames` long, four of the largest partition. */
export interface Wiring {
  readonly ringFrames: number;
  /** The ring of each input. */
  readonly inputs: readonly number[];
  /** Each output's ring, where a frame lies one block after its input's place, and the paths that lead to it. */
  readonly outputs: readonly { readonly ring: number; readonly paths: readonly Path[] }[];
}

/** Convolves with the partitions of one size, by overlap-add. A round of steps is spread over the time of a partition. */
export class ConvolutionStage {
  readonly #partitions: Partitions;
  readonly #steps: (() => void)[] = [];
  #nextStep = 0;
  /** Since the reset, until the response is all prepared. */
  #blocks = 0;
  /** Where in the rings this round's input ends. */
  #end = 0;
  /** An input's spectra lie in a ring too. Counting those that are valid saves clearing them. */
  #newest = 0;
  #valid = 0;

  constructor(fft: SteppedFft, partitions: Partitions, { ringFrames, inputs, outputs }: Wiring) {
    const { memory, kernels } = fft;
    const { size, passes, count } = partitions;
    const mask = ringFrames - 1;
    const steps = this.#steps;
    const scratch = memory.allot(4 * size);
    const sum = scratch + 2 * size * (passes & 1);
    const spectra = memory.allot(2 * size * count * inputs.length);
    const spectrumOf = (input: number, age: number): number =>
      spectra + 2 * size * (input * count + ((this.#newest + count - age) % count));
    this.#partitions = partitions;

    inputs.forEach((ring, input) => {
      steps.push(() => {
        const start = ring + ((this.#end - size) & mask);
        memory.floats.copyWithin(scratch, start, start + size).fill(0, scratch + size, scratch + 2 * size);
      });
      for (let pass = 0; pass < passes; pass++)
        steps.push(() => fft.forward(scratch, size, pass, spectrumOf(input, 0)));
    });
    for (const { ring, paths } of outputs) {
      steps.push(() => memory.floats.fill(0, sum, sum + 2 * size));
      for (const [input, channel] of paths) {
        for (let age = 0; age < count; age++) {
          steps.push(() => {
            if (age >= this.#valid) return;
            kernels.addProduct(spectrumOf(input, age), partitions.spectrum(age, channel), sum, size);
          });
        }
      }
      for (let pass = passes - 1; pass >= 0; pass--) steps.push(() => fft.inverse(scratch, size, pass));
      steps.push(() => {
        kernels.addSamples(scratch, ring + ((this.#end + size) & mask), size);
        kernels.addSamples(scratch + size, ring + ((this.#end + 2 * size) & mask), size);
      });
    }
  }

  /** Does a block's share of the work. The input is complete up to `position` in the rings. */
  advance(position: number): void {
    const { size, count, passes } = this.#partitions;
    if (this.#blocks * FRAMES < count * size) this.#partitions.prepare(++this.#blocks);
    const intoRound = position & (size - 1);
    if (intoRound === 0) {
      this.#end = position;
      this.#newest = (this.#newest + 1) % count;
      this.#valid = Math.min(this.#valid + 1, count);
      this.#nextStep = 0;
    }
    if (this.#valid === 0) return;
    const due = (this.#steps.length * (intoRound + FRAMES)) >> passes;
    while (this.#nextStep < due) this.#steps[this.#nextStep++]();
  }

  reset(): void {
    this.#blocks = this.#valid = 0;
  }
}
