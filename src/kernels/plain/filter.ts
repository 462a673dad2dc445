import type { Kernels } from "../kernels.ts";
import {
  FILTER_BAND,
  FILTER_CUTOFF_FROM,
  FILTER_CUTOFF_TO,
  FILTER_LOW,
  FILTER_WET_FROM,
  FILTER_WET_TO,
  FRAMES,
  JOB_WORDS,
} from "../layout.ts";
import type { KernelMemory } from "../memory.ts";

/** Twice the damping ratio of a Butterworth filter. */
const DAMPING = Math.SQRT2;
/** Smaller states are zeroed before they turn denormal. */
const TINY = 1e-12;

function run(floats: Float32Array, row: number, filter: number, highpass: number, gliding: boolean): void {
  let g = floats[filter + (gliding ? FILTER_CUTOFF_FROM : FILTER_CUTOFF_TO)];
  let wet = gliding ? floats[filter + FILTER_WET_FROM] : 1;
  const gStep = (floats[filter + FILTER_CUTOFF_TO] - g) / FRAMES;
  const wetStep = (floats[filter + FILTER_WET_TO] - wet) / FRAMES;
  let twice = 2 / (1 + g * (g + DAMPING));
  let band = floats[filter + FILTER_BAND];
  let low = floats[filter + FILTER_LOW];
  for (let i = row; i < row + FRAMES; i++) {
    if (gliding) {
      g += gStep;
      wet += wetStep;
      twice = 2 / (1 + g * (g + DAMPING));
    }
    const x = floats[i];
    const cross = g * twice;
    const nextBand = (twice - 1) * band + cross * (x - low);
    const nextLow = low + cross * band + g * cross * (x - low);
    const lowpassed = 0.5 * (low + nextLow);
    const filtered = highpass ? x - lowpassed - (DAMPING / 2) * (band + nextBand) : lowpassed;
    floats[i] = x + (filtered - x) * wet;
    band = nextBand;
    low = nextLow;
  }
  floats[filter + FILTER_BAND] = Math.abs(band) > TINY ? band : 0;
  floats[filter + FILTER_LOW] = Math.abs(low) > TINY ? low : 0;
}

export function plainFilters(memory: KernelMemory): Pick<Kernels, "filterSteady" | "filterGliding"> {
  const runAll = (jobs: number, count: number, highpass: number, gliding: boolean): void => {
    const { floats, integers } = memory;
    for (let job = jobs; job < jobs + count * JOB_WORDS; job += JOB_WORDS) {
      run(floats, integers[job], integers[job + 1], highpass, gliding);
    }
  };
  return {
    filterSteady: (jobs, count, highpass) => runAll(jobs, count, highpass, false),
    filterGliding: (jobs, count, highpass) => runAll(jobs, count, highpass, true),
  };
}
