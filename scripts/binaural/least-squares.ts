import type { Complex } from "./spectrum.ts";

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
