/** The discrete Fourier transform of a real signal, by a fast transform of half as many complex points. */
export class RealFft {
  /** A power of two. */
  readonly size: number;
  /** The even samples and the odd ones, as the parts of one complex signal. */
  readonly #even: Float64Array;
  readonly #odd: Float64Array;
  readonly #cos: Float64Array;
  readonly #sin: Float64Array;
  /** Each index with its bits in reverse order. */
  readonly #reversed: Int32Array;

  constructor(size: number) {
    const half = size >> 1;
    this.size = size;
    this.#even = new Float64Array(half);
    this.#odd = new Float64Array(half);
    this.#cos = new Float64Array(half + 1);
    this.#sin = new Float64Array(half + 1);
    this.#reversed = new Int32Array(half);
    for (let i = 0; i <= half; i++) {
      this.#cos[i] = Math.cos((Math.PI * i) / half);
      this.#sin[i] = Math.sin((Math.PI * i) / half);
    }
    for (let i = 1; i < half; i++) this.#reversed[i] = (this.#reversed[i >> 1] | (i & 1 ? half : 0)) >> 1;
  }

  /** Writes the bins from 0 Hz to half the sample rate, both included. */
  forward(samples: Float64Array, re: Float64Array, im: Float64Array): void {
    const even = this.#even;
    const odd = this.#odd;
    const half = even.length;
    for (let i = 0; i < half; i++) {
      even[this.#reversed[i]] = samples[2 * i];
      odd[this.#reversed[i]] = samples[2 * i + 1];
    }
    this.#transform(even, odd);
    for (let bin = 0; bin <= half; bin++) {
      const own = bin & (half - 1);
      const mirror = -bin & (half - 1);
      const oddRe = odd[own] + odd[mirror];
      const oddIm = even[mirror] - even[own];
      re[bin] = 0.5 * (even[own] + even[mirror] + oddRe * this.#cos[bin] + oddIm * this.#sin[bin]);
      im[bin] = 0.5 * (odd[own] - odd[mirror] + oddIm * this.#cos[bin] - oddRe * this.#sin[bin]);
    }
  }

  /** Undoes `forward`. */
  inverse(re: Float64Array, im: Float64Array, samples: Float64Array): void {
    const even = this.#even;
    const odd = this.#odd;
    const half = even.length;
    for (let bin = 0; bin < half; bin++) {
      const gapRe = re[bin] - re[half - bin];
      const gapIm = im[bin] + im[half - bin];
      even[this.#reversed[bin]] = re[bin] + re[half - bin] - gapIm * this.#cos[bin] - gapRe * this.#sin[bin];
      odd[this.#reversed[bin]] = im[bin] - im[half - bin] + gapRe * this.#cos[bin] - gapIm * this.#sin[bin];
    }
    // Swapping the parts turns the transform into its inverse.
    this.#transform(odd, even);
    const scale = 1 / this.size;
    for (let i = 0; i < half; i++) {
      samples[2 * i] = even[i] * scale;
      samples[2 * i + 1] = odd[i] * scale;
    }
  }

  /** In place, from bit-reversed order. It does two radix-2 passes at once, which halves the trips through memory. */
  #transform(re: Float64Array, im: Float64Array): void {
    const points = re.length;
    const cos = this.#cos;
    const sin = this.#sin;
    const hasOddPass = Math.clz32(points) % 2 === 0;
    for (let i = 0; hasOddPass && i < points; i += 2) {
      const nextRe = re[i + 1];
      const nextIm = im[i + 1];
      re[i + 1] = re[i] - nextRe;
      im[i + 1] = im[i] - nextIm;
      re[i] += nextRe;
      im[i] += nextIm;
    }
    for (let span = hasOddPass ? 2 : 1; span < points; span <<= 2) {
      const stride = (points / span) >> 1;
      for (let start = 0; start < points; start += 4 * span) {
        for (let a = start, k = 0; a < start + span; a++, k += stride) {
          const b = a + span;
          const c = b + span;
          const d = c + span;
          const bRe = re[b] * cos[2 * k] + im[b] * sin[2 * k];
          const bIm = im[b] * cos[2 * k] - re[b] * sin[2 * k];
          const dRe = re[d] * cos[2 * k] + im[d] * sin[2 * k];
          const dIm = im[d] * cos[2 * k] - re[d] * sin[2 * k];
          const sumRe = (re[c] + dRe) * cos[k] + (im[c] + dIm) * sin[k];
          const sumIm = (im[c] + dIm) * cos[k] - (re[c] + dRe) * sin[k];
          const gapRe = (im[c] - dIm) * cos[k] - (re[c] - dRe) * sin[k];
          const gapIm = (dRe - re[c]) * cos[k] - (im[c] - dIm) * sin[k];
          const aRe = re[a];
          const aIm = im[a];
          re[a] = aRe + bRe + sumRe;
          im[a] = aIm + bIm + sumIm;
          re[b] = aRe - bRe + gapRe;
          im[b] = aIm - bIm + gapIm;
          re[c] = aRe + bRe - sumRe;
          im[c] = aIm + bIm - sumIm;
          re[d] = aRe - bRe - gapRe;
          im[d] = aIm - bIm - gapIm;
        }
      }
    }
  }
}
