import { type ReverbRing, WAYS, type Ways } from "./kernels.ts";
import {
  REVERB_BASS,
  REVERB_CORNER,
  REVERB_FEEDS,
  REVERB_FILTERED,
  REVERB_POLES,
  REVERB_READS,
  REVERB_RING,
  REVERB_SHELVES,
  REVERB_WRITES,
} from "./layout.ts";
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

function createRing(memory: KernelMemory, kernels: ReverbKernels, size: number, maxFrames: number): ReverbRing {
  const job = memory.allot(REVERB_RING + size + maxFrames);
  const ring = job + REVERB_RING;
  const mask = size - 1;
  const integers = memory.integers.subarray(job, ring);
  const floats = memory.floats.subarray(job, ring);
  const wet = memory.floats.subarray(ring + size, ring + size + maxFrames);

  function route({ reads, writes }: Ways): void {
    for (let way = 0; way < WAYS; way++) {
      integers[REVERB_READS + way] = reads[way];
      integers[REVERB_WRITES + way] = writes[way];
    }
  }

  return {
    samples: memory.floats.subarray(ring, ring + size),
    mask,
    scatter(ways, first, frames) {
      route(ways);
      floats[REVERB_FEEDS] = ways.feeds[0];
      kernels.scatter(job, mask, first, frames);
    },
    circulate(ways, inlet, first, frames) {
      const { feeds, poles, filtered, shelves, bass } = ways;
      route(ways);
      for (let way = 0; way < WAYS; way++) {
        floats[REVERB_FEEDS + way] = feeds[way];
        floats[REVERB_POLES + way] = poles[way] < SMALLEST_POLE ? 0 : poles[way];
        floats[REVERB_FILTERED + way] = filtered[way];
        floats[REVERB_SHELVES + way] = shelves[way];
        floats[REVERB_BASS + way] = bass[way];
        floats[REVERB_CORNER + way] = ways.corner;
      }
      kernels.circulate(job, mask, inlet, first, frames);
      for (let way = 0; way < WAYS; way++) {
        filtered[way] = floats[REVERB_FILTERED + way];
        bass[way] = floats[REVERB_BASS + way];
      }
    },
    blend(taps, first, output, frames, mix) {
      for (let way = 0; way < WAYS; way++) integers[REVERB_READS + way] = taps[way];
      kernels.sumTaps(job, mask, ring + size, first, frames);
      mix.blend(output, wet, frames);
    },
  };
}

/** A ring of `size` samples, a power of two, or `undefined` where its kernels or its memory can't be had. */
export function simdRing(size: number, maxFrames: number): ReverbRing | undefined {
  try {
    const memory = new KernelMemory();
    const kernels = simdReverb(memory);
    return kernels && createRing(memory, kernels, size, maxFrames);
  } catch {
    // Each memory reserves gigabytes of address space, which a pool of reverbs can use up.
    return undefined;
  }
}
