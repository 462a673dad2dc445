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

export interface SincFilter<Table = Float32Array> {
  /** A multiple of 4, and of 8 for integers. Tap `taps / 2 - 1` lies on the frame at or before the read position. */
  readonly taps: number;
  /** There are `2 ** phaseBits` phases. */
  readonly phaseBits: number;
  /** The taps of each phase, and of one more that is a whole frame on. */
  readonly table: Table;
}

/** For the kernel. A tap counts `unit`s. */
export type IntegerSincFilter = SincFilter<Int16Array> & { readonly unit: number };

function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}

const PROTOTYPE_STEPS = 2 * PHASES;
const prototypes = new Map<typeof SHORT, Float64Array>();

/** One side of a filter, sampled finely enough that every wider one can be interpolated from it. */
function prototypeOf(shape: typeof SHORT): Float64Array {
  const { halfTaps, cutoff } = shape;
  const curve =
    prototypes.get(shape) ??
    new Float64Array(halfTaps * PROTOTYPE_STEPS + 1).map((_, i) => {
      const x = i / PROTOTYPE_STEPS;
      const angle = 2 * Math.PI * cutoff * x;
      return (i === 0 ? 1 : Math.sin(angle) / angle) * besselI0(BETA * Math.sqrt(1 - (x / halfTaps) ** 2));
    });
  prototypes.set(shape, curve);
  return curve;
}

/** By index: the highest step that a filter serves, and so how much it is widened. The first is the steep one. */
const WIDTHS = /* @__PURE__ */ Float64Array.from(
  { length: FILTER_COUNT },
  (_, index) => 2 ** (Math.max(0, index - 1) / FILTERS_PER_OCTAVE),
);

/** Fills `taps` with one phase, whose sum is `gain`. */
function fillPhase(curve: Float64Array, width: number, fraction: number, gain: number, taps: Float64Array): void {
  let sum = 0;
  for (let tap = 0; tap < taps.length; tap++) {
    const position = (Math.abs(tap - (taps.length / 2 - 1) - fraction) / width) * PROTOTYPE_STEPS;
    const i = Math.floor(position);
    taps[tap] = i + 1 < curve.length ? curve[i] + (curve[i + 1] - curve[i]) * (position - i) : 0;
    sum += taps[tap];
  }
  // Equal gain at every phase, or the phases' differences would be heard as distortion on low notes.
  for (let tap = 0; tap < taps.length; tap++) taps[tap] *= gain / sum;
}

/** Each tap takes up the error of the one before. So the sum stays exact, and bass, which is most of sound, cleanest. */
function roundPhase(taps: Float64Array): void {
  for (let tap = 0, owed = 0; tap < taps.length; tap++) {
    const wanted = taps[tap] + owed;
    taps[tap] = Math.round(wanted);
    owed = wanted - taps[tap];
  }
}

/** With a `scale` the taps are whole numbers, which sum to it. */
function design<Table extends Float32Array | Int16Array>(
  index: number,
  Table: new (length: number) => Table,
  scale?: number,
): SincFilter<Table> {
  const shape = index === 0 ? STEEP : SHORT;
  const [curve, width, multiple] = [prototypeOf(shape), WIDTHS[index], scale ? 8 : 4];
  const taps = multiple * Math.ceil((2 * shape.halfTaps * width) / multiple);
  // A wider filter is smoother, so fewer phases give the same accuracy.
  const phaseBits = Math.log2(PHASES) - Math.floor(Math.max(0, index - 1) / FILTERS_PER_OCTAVE);
  const phases = 2 ** phaseBits;
  const table = new Table((phases + 1) * taps);
  const row = new Float64Array(taps);
  for (let phase = 0; phase <= phases / 2; phase++) {
    fillPhase(curve, width, phase / phases, scale ?? 1, row);
    if (scale) roundPhase(row);
    table.set(row, phase * taps);
  }
  // The later phases mirror the earlier ones.
  table.set(table.slice(0, (phases / 2) * taps).reverse(), (phases / 2 + 1) * taps);
  return { taps, phaseBits, table };
}

let integerFilters: readonly IntegerSincFilter[] | undefined;

/** The steep one, and then those for steps up to 1 and ever higher. Designed once on each thread. */
export function integerSincFilters(): readonly IntegerSincFilter[] {
  integerFilters ??= Array.from(WIDTHS, (width, index) => {
    // A wide filter's taps are small, so they are scaled up, as far as the kernel's sums can't overflow.
    const scale = Math.round(2 ** 15 * Math.min(3.25, Math.max(1, 0.75 * width)));
    return { ...design(index, Int16Array, scale), unit: 1 / scale };
  });
  return integerFilters;
}

/** The filter's index for the step in `steps[at]`, which is in an array so that it need not be boxed. */
export function sincIndexFor(steps: Float64Array, at: number): number {
  if (steps[at] < STEEP_BELOW_STEP) return 0;
  let index = 1;
  while (index < FILTER_COUNT - 1 && WIDTHS[index] < steps[at]) index++;
  return index;
}

const floatFilters: SincFilter[] = [];

/** For reading `step` frames for each that is made, with the least delay: it is never the steep one. */
export function sincFilterFor(step: number): SincFilter {
  const index = sincIndexFor(Float64Array.of(Math.max(1, step)), 0);
  floatFilters[index] ??= design(index, Float32Array);
  return floatFilters[index];
}
