/**
 * Mixes 4, 16 or 64 signals in place, from `start` up to `end`, so that each output has an equal share of every input
 * and no energy is gained or lost.
 */
export function hadamard(rows: readonly Float32Array[], start: number, end: number): void {
  for (let stride = 1; stride < rows.length; stride *= 4) {
    for (let group = 0; group < rows.length; group += 4 * stride) {
      for (let row = group; row < group + stride; row++) {
        const a = rows[row];
        const b = rows[row + stride];
        const c = rows[row + 2 * stride];
        const d = rows[row + 3 * stride];
        for (let i = start; i < end; i++) {
          const firstSum = a[i] + b[i];
          const firstGap = a[i] - b[i];
          const secondSum = c[i] + d[i];
          const secondGap = c[i] - d[i];
          a[i] = 0.5 * (firstSum + secondSum);
          b[i] = 0.5 * (firstGap + secondGap);
          c[i] = 0.5 * (firstSum - secondSum);
          d[i] = 0.5 * (firstGap - secondGap);
        }
      }
    }
  }
}
