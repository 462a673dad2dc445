/**
 * Kaiser-windowed sinc filters for rate conversion. The shortest has 24 taps, is flat within 0.1 dB up to 0.38 of the
 * source's rate, and 85 dB down from 0.59. Reading faster than one frame a frame would alias, so wider ones follow,
 * eight to the octave, each with its cutoff lowered to match. What they let through lies at the top of the output's band.
 */
const SHORT = { halfTaps: 12, cutoff: 0.47 };
/** A slow read would bring that down into hearing, so it has a filter that is as flat, and 85 dB down from 0.5. */
const STEEP = { halfTaps: 24, cutoff: 0.444 };
const STEEP_BELOW_STEP = Math.SQRT1_2;
const BETA = 8.5;
const PHASES = 128;
const FILTERS_PER_OCTAVE = 8;
const OCTAVES = 4;
export const FILTER_COUNT = OCTAVES * FILTERS_PER_OCTAVE + 2;
/** Past this step the widest filter serves, and lets some aliasing through. */
export const LARGEST_STEP = 2 ** OCTAVES;

export interface SincFilter {
  /** A multiple of 4. Tap `taps / 2 - 1` lies on the frame at or before the read position. */
  readonly taps: number;
  /** There are `2 ** phaseBits` phases. */
  readonly phaseBits: number;
  /** The taps of each phase, and of one more that is a whole frame on. */
  readonly table: Float32Array;
}

function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}

const PROTOTYPE_STEPS = 1024;

/** One side of a filter, sampled finely enough that every wider one can be interpolated from it. */
function prototype({ halfTaps, cutoff }: typeof SHORT): Float64Array {
  const curve = new Float64Array(halfTaps * PROTOTYPE_STEPS + 1);
  for (let i = 0; i < curve.length; i++) {
    const x = i / PROTOTYPE_STEPS;
    const angle = 2 * Math.PI * cutoff * x;
    curve[i] = (i === 0 ? 1 : Math.sin(angle) / angle) * besselI0(BETA * Math.sqrt(1 - (x / halfTaps) ** 2));
  }
  return curve;
}

function fillPhase(curve: Float64Array, width: number, fraction: number, taps: Float64Array): void {
  let sum = 0;
  for (let tap = 0; tap < taps.length; tap++) {
    const position = (Math.abs(tap - (taps.length / 2 - 1) - fraction) / width) * PROTOTYPE_STEPS;
    const i = Math.floor(position);
    taps[tap] = i + 1 < curve.length ? curve[i] + (curve[i + 1] - curve[i]) * (position - i) : 0;
    sum += taps[tap];
  }
  // Equal gain at every phase, or the phases' differences would be heard as distortion on low notes.
  for (let tap = 0; tap < taps.length; tap++) taps[tap] /= sum;
}

function design(curve: Float64Array, index: number): SincFilter {
  const width = 2 ** (index / FILTERS_PER_OCTAVE);
  const taps = 4 * Math.ceil((((curve.length - 1) / PROTOTYPE_STEPS) * width) / 2);
  // A wider filter is smoother, so fewer phases give the same accuracy.
  const phaseBits = Math.log2(PHASES) - Math.floor(index / FILTERS_PER_OCTAVE);
  const phases = 2 ** phaseBits;
  const table = new Float32Array((phases + 1) * taps);
  const row = new Float64Array(taps);
  for (let phase = 0; phase <= phases; phase++) {
    fillPhase(curve, width, phase / phases, row);
    table.set(row, phase * taps);
  }
  return { taps, phaseBits, table };
}

let filters: readonly SincFilter[] | undefined;

/** The steep one, and then those for steps up to 1 and ever higher. Designed once on each thread. */
export function sincFilters(): readonly SincFilter[] {
  if (!filters) {
    const curve = prototype(SHORT);
    filters = [design(prototype(STEEP), 0), ...Array.from({ length: FILTER_COUNT - 1 }, (_, i) => design(curve, i))];
  }
  return filters;
}

/** The filter's index for the step in `steps[at]`, which is in an array so that it need not be boxed. */
export function sincIndexFor(steps: Float64Array, at: number): number {
  if (steps[at] <= 1) return steps[at] < STEEP_BELOW_STEP ? 0 : 1;
  return Math.min(FILTER_COUNT - 1, (1 + Math.ceil(Math.log2(steps[at]) * FILTERS_PER_OCTAVE)) | 0);
}

/** For reading `step` frames for each that is made, with the least delay: it is never the steep one. */
export function sincFilterFor(step: number): SincFilter {
  return sincFilters()[sincIndexFor(Float64Array.of(Math.max(1, step)), 0)];
}
