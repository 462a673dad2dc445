import type { Ramp } from "../dsp/smoothing.ts";
import { type ReverbRing, WAYS, type Ways } from "./kernels.ts";
import { REVERB_FEEDS, REVERB_FILTERED, REVERB_POLES, REVERB_READS, REVERB_RING, REVERB_WRITES } from "./layout.ts";
import { simdLoader } from "./load.ts";
import { KernelMemory } from "./memory.ts";
import { reverbBinary } from "./reverb.generated.ts";

/** The loops of `ReverbRing`. `layout.ts` states what lies at `job`. */
interface ReverbKernels {
  scatter(job: number, mask: number, first: number, frames: number): void;
  circulate(job: number, mask: number, inlet: number, first: number, frames: number): void;
  /** Writes the wet sound of `blend` to `target`. The job's reads are the taps. */
  sumTaps(job: number, mask: number, target: number, first: number, frames: number): void;
}

/** A smaller pole does nothing in single precision, but can make a denormal of a loop at rest. */
const SMALLEST_POLE = 1e-8;

const simdReverb = /* @__PURE__ */ simdLoader<ReverbKernels>(reverbBinary);

class SimdRing implements ReverbRing {
  readonly samples: Float32Array;
  readonly mask: number;
  readonly #kernels: ReverbKernels;
  readonly #job: number;
  readonly #integers: Int32Array;
  readonly #floats: Float32Array;
  readonly #wet: Float32Array;

  constructor(memory: KernelMemory, kernels: ReverbKernels, size: number, maxFrames: number) {
    const job = memory.allot(REVERB_RING + size + maxFrames);
    const ring = job + REVERB_RING;
    this.samples = memory.floats.subarray(ring, ring + size);
    this.mask = size - 1;
    this.#kernels = kernels;
    this.#job = job;
    this.#integers = memory.integers.subarray(job, ring);
    this.#floats = memory.floats.subarray(job, ring);
    this.#wet = memory.floats.subarray(ring + size, ring + size + maxFrames);
  }

  scatter(ways: Ways, first: number, frames: number): void {
    this.#route(ways);
    this.#floats[REVERB_FEEDS] = ways.feeds[0];
    this.#kernels.scatter(this.#job, this.mask, first, frames);
  }

  circulate(ways: Ways, inlet: number, first: number, frames: number): void {
    const { feeds, poles, filtered } = ways;
    const floats = this.#floats;
    this.#route(ways);
    for (let way = 0; way < WAYS; way++) {
      floats[REVERB_FEEDS + way] = feeds[way];
      floats[REVERB_POLES + way] = poles[way] < SMALLEST_POLE ? 0 : poles[way];
      floats[REVERB_FILTERED + way] = filtered[way];
    }
    this.#kernels.circulate(this.#job, this.mask, inlet, first, frames);
    for (let way = 0; way < WAYS; way++) filtered[way] = floats[REVERB_FILTERED + way];
  }

  blend(taps: readonly number[], first: number, output: Float32Array, frames: number, mix: Ramp): void {
    for (let way = 0; way < WAYS; way++) this.#integers[REVERB_READS + way] = taps[way];
    this.#kernels.sumTaps(this.#job, this.mask, this.#job + REVERB_RING + this.mask + 1, first, frames);
    mix.blend(output, this.#wet, frames);
  }

  #route({ reads, writes }: Ways): void {
    const integers = this.#integers;
    for (let way = 0; way < WAYS; way++) {
      integers[REVERB_READS + way] = reads[way];
      integers[REVERB_WRITES + way] = writes[way];
    }
  }
}

/** A ring of `size` samples, a power of two, or `undefined` where its kernels or its memory can't be had. */
export function simdRing(size: number, maxFrames: number): ReverbRing | undefined {
  try {
    const memory = new KernelMemory();
    const kernels = simdReverb(memory);
    return kernels && new SimdRing(memory, kernels, size, maxFrames);
  } catch {
    // Each memory reserves gigabytes of address space, which a pool of reverbs can use up.
    return undefined;
  }
}
