const BINS_A_MILLISECOND = 10;
const LONGEST = 10_000;

/** A histogram of milliseconds, cheap enough for 200,000 a second. */
export class Tally {
  readonly #bins = new Uint32Array(LONGEST * BINS_A_MILLISECOND + 1);
  count = 0;

  add(milliseconds: number): void {
    this.#bins[Math.ceil(Math.max(0, Math.min(LONGEST, milliseconds)) * BINS_A_MILLISECOND)]++;
    this.count++;
  }

  /** Rounded up. It is NaN with nothing counted, and so meets no goal. */
  quantile(share: number): number {
    let below = 0;
    for (const [bin, count] of this.#bins.entries()) {
      below += count;
      if (below > 0 && below >= share * this.count) return bin / BINS_A_MILLISECOND;
    }
    return Number.NaN;
  }
}
