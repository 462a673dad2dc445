import { BLOCK_FRAMES } from "./blocks.ts";
import type { RnnoiseModule } from "./libraries.ts";
import type { Processor } from "./step.ts";

/** RNNoise takes floats in the range of 16-bit samples. */
const SCALE = 32768;
const BUILT_IN_MODEL = 0;
const WARM_UP_BLOCKS = 20;

/** RNNoise, which also tells speech from other sound. */
export class NoiseSuppressor implements Processor {
  /** One block of overlap, and one of looking ahead. */
  readonly delayFrames = 2 * BLOCK_FRAMES;
  /** From 0 to 1, for the last block. */
  speechProbability = 0;
  readonly #module: RnnoiseModule;
  readonly #state: number;
  readonly #address: number;

  /** The module must be this suppressor's own: it is freed by dropping both. */
  constructor(module: RnnoiseModule) {
    this.#module = module;
    this.#state = module._rnnoise_create(BUILT_IN_MODEL);
    this.#address = module._malloc(BLOCK_FRAMES * Float32Array.BYTES_PER_ELEMENT);
    // RNNoise skips its network in silence, which would leave that to be compiled during the first word.
    const spareState = module._rnnoise_create(BUILT_IN_MODEL);
    const at = this.#address / Float32Array.BYTES_PER_ELEMENT;
    for (let block = 0; block < WARM_UP_BLOCKS; block++) {
      for (let i = 0; i < BLOCK_FRAMES; i++) module.HEAPF32[at + i] = 0.1 * SCALE * Math.sin(i * i);
      module._rnnoise_process_frame(spareState, this.#address, this.#address);
    }
  }

  process(block: Float32Array): void {
    const module = this.#module;
    const at = this.#address / Float32Array.BYTES_PER_ELEMENT;
    for (let i = 0; i < BLOCK_FRAMES; i++) module.HEAPF32[at + i] = block[i] * SCALE;
    this.speechProbability = module._rnnoise_process_frame(this.#state, this.#address, this.#address);
    for (let i = 0; i < BLOCK_FRAMES; i++) block[i] = module.HEAPF32[at + i] / SCALE;
  }
}
