import { RealFft } from "../../src/dsp/fft.ts";

export interface Complex {
  readonly re: number;
  readonly im: number;
}

/** Of every transform here: the length of a measured response. */
export const SIZE = 512;
export const BINS = SIZE / 2 + 1;

const fft = new RealFft(SIZE);

export const polar = (size: number, angle: number): Complex => ({
  re: size * Math.cos(angle),
  im: size * Math.sin(angle),
});
export const powerOf = ({ re, im }: Complex): number => re * re + im * im;
export const angleOf = ({ re, im }: Complex): number => Math.atan2(im, re);
export const times = (a: Complex, b: Complex): Complex => ({
  re: a.re * b.re - a.im * b.im,
  im: a.re * b.im + a.im * b.re,
});
export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function spectrumOf(samples: Float32Array | Float64Array): Complex[] {
  const [padded, re, im] = [SIZE, BINS, BINS].map((length) => new Float64Array(length));
  padded.set(samples);
  fft.forward(padded, re, im);
  return Array.from(re, (_, bin) => ({ re: re[bin], im: im[bin] }));
}

export function samplesOf(spectrum: readonly Complex[]): Float64Array {
  const re = Float64Array.from(spectrum, (value) => value.re);
  // The outermost bins of a real signal are real.
  const im = Float64Array.from(spectrum, (value, bin) => (bin % (BINS - 1) === 0 ? 0 : value.im));
  const samples = new Float64Array(SIZE);
  fft.inverse(re, im, samples);
  return samples;
}

/** The phases of the most compact causal filter that has these powers, by folding the cepstrum. */
export function minimumPhases(powers: readonly number[]): number[] {
  const cepstrum = samplesOf(powers.map((power) => ({ re: Math.log(power) / 2, im: 0 })));
  return spectrumOf(cepstrum.map((value, i) => (i < SIZE / 2 ? 2 * value : 0))).map(({ im }) => im);
}

/** Gauss-Jordan elimination. A positive definite matrix needs no pivoting. */
function invert(matrix: readonly Float64Array[]): Float64Array[] {
  const size = matrix.length;
  const rows = matrix.map((row, i) => Float64Array.from([...row, ...row.map((_, j) => (i === j ? 1 : 0))]));
  for (let i = 0; i < size; i++) {
    const pivot = rows[i].map((value) => value / rows[i][i]);
    for (let j = 0; j < size; j++) rows[j] = i === j ? pivot : rows[j].map((value, k) => value - rows[j][i] * pivot[k]);
  }
  return rows.map((row) => row.slice(size));
}

/** The sum of complex values, each times a real factor. */
export function combine(factors: Float64Array, values: readonly Complex[]): Complex {
  let re = 0;
  let im = 0;
  for (let i = 0; i < factors.length; i++) {
    re += factors[i] * values[i].re;
    im += factors[i] * values[i].im;
  }
  return { re, im };
}

/** A function that finds the values which each row of `basis` combines most nearly into its target. */
export function leastSquares(
  basis: readonly Float64Array[],
  weights: readonly number[],
): (targets: readonly Complex[]) => Complex[] {
  const columns = Array.from(basis[0], () => new Float64Array(basis.length));
  const normal = columns.map(() => new Float64Array(columns.length));
  for (const [index, row] of basis.entries()) {
    for (let i = 0; i < row.length; i++) {
      columns[i][index] = weights[index] * row[i];
      for (let j = 0; j < row.length; j++) normal[i][j] += columns[i][index] * row[j];
    }
  }
  const inverse = invert(normal);
  return (targets) => {
    const projections = columns.map((column) => combine(column, targets));
    return inverse.map((row) => combine(row, projections));
  };
}
