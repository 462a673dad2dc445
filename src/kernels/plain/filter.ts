import type { Kernels } from "../kernels.ts";
import {
  FILTER_BAND,
  FILTER_CUTOFF_FROM,
  FILTER_CUTOFF_TO,
  FILTER_LOW,
  FILTER_ONSET,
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

const flushed = (state: number): number => (Math.abs(state) > TINY ? state : 0);

/** A filter's output, from its input and the sums of each integrator before and after the frame. */
const respond = (highpass: number, x: number, bandSum: number, lowSum: number): number =>
  highpass ? x - 0.5 * lowSum - (DAMPING / 2) * bandSum : 0.5 * lowSum;

/** Each frame of a filter must wait for the one before, so two run together, and their waits overlap. */
function runSteadyPair({ floats, integers }: KernelMemory, job: number, highpass: number): void {
  const rowA = integers[job];
  const filterA = integers[job + 1];
  const rowB = integers[job + JOB_WORDS];
  const filterB = integers[job + JOB_WORDS + 1];
  const gA = floats[filterA + FILTER_CUTOFF_TO];
  const gB = floats[filterB + FILTER_CUTOFF_TO];
  const keepA = 2 / (1 + gA * (gA + DAMPING)) - 1;
  const keepB = 2 / (1 + gB * (gB + DAMPING)) - 1;
  const crossA = gA * (keepA + 1);
  const crossB = gB * (keepB + 1);
  const directA = gA * crossA;
  const directB = gB * crossB;
  let bandA = floats[filterA + FILTER_BAND];
  let bandB = floats[filterB + FILTER_BAND];
  let lowA = floats[filterA + FILTER_LOW];
  let lowB = floats[filterB + FILTER_LOW];
  for (let i = 0; i < FRAMES; i++) {
    const a = floats[(rowA + i) | 0];
    const b = floats[(rowB + i) | 0];
    const nextBandA = keepA * bandA + crossA * (a - lowA);
    const nextBandB = keepB * bandB + crossB * (b - lowB);
    const nextLowA = lowA + crossA * bandA + directA * (a - lowA);
    const nextLowB = lowB + crossB * bandB + directB * (b - lowB);
    floats[(rowA + i) | 0] = respond(highpass, a, bandA + nextBandA, lowA + nextLowA);
    floats[(rowB + i) | 0] = respond(highpass, b, bandB + nextBandB, lowB + nextLowB);
    bandA = nextBandA;
    bandB = nextBandB;
    lowA = nextLowA;
    lowB = nextLowB;
  }
  floats[filterA + FILTER_BAND] = flushed(bandA);
  floats[filterB + FILTER_BAND] = flushed(bandB);
  floats[filterA + FILTER_LOW] = flushed(lowA);
  floats[filterB + FILTER_LOW] = flushed(lowB);
}

function runGliding({ floats, integers }: KernelMemory, job: number, highpass: number): void {
  const row = integers[job];
  const filter = integers[job + 1];
  const onset = floats[filter + FILTER_ONSET];
  const gFrom = floats[filter + FILTER_CUTOFF_FROM];
  const wetFrom = floats[filter + FILTER_WET_FROM];
  const gStep = (floats[filter + FILTER_CUTOFF_TO] - gFrom) / (FRAMES - onset);
  const wetStep = (floats[filter + FILTER_WET_TO] - wetFrom) / (FRAMES - onset);
  let band = floats[filter + FILTER_BAND];
  let low = floats[filter + FILTER_LOW];
  for (let i = 0; i < FRAMES; i++) {
    const frame = i < onset ? 0 : i + 1 - onset;
    const g = gFrom + gStep * frame;
    const twice = 2 / (1 + g * (g + DAMPING));
    const cross = g * twice;
    const x = floats[row + i];
    const nextBand = (twice - 1) * band + cross * (x - low);
    const nextLow = low + cross * band + g * cross * (x - low);
    floats[row + i] = x + (respond(highpass, x, band + nextBand, low + nextLow) - x) * (wetFrom + wetStep * frame);
    band = nextBand;
    low = nextLow;
  }
  floats[filter + FILTER_BAND] = flushed(band);
  floats[filter + FILTER_LOW] = flushed(low);
}

export function plainFilters(memory: KernelMemory): Pick<Kernels, "filterSteady" | "filterGliding"> {
  return {
    filterSteady(jobs, count, highpass) {
      for (let job = jobs; job < jobs + count * JOB_WORDS; job += 2 * JOB_WORDS) runSteadyPair(memory, job, highpass);
    },
    filterGliding(jobs, count, highpass) {
      for (let job = jobs; job < jobs + count * JOB_WORDS; job += JOB_WORDS) runGliding(memory, job, highpass);
    },
  };
}
