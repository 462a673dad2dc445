/** The squared magnitudes of a real signal's discrete Fourier transform, by a radix-2 FFT. */
export class PowerSpectrum {
  /** From 0 Hz to half the sample rate, both included. */
  readonly powers: Float64Array;
  readonly #re: Float64Array;
  readonly #im: Float64Array;
  readonly #cos: Float64Array;
  readonly #sin: Float64Array;

  /** `size` is a power of two. */
  constructor(size: number) {
    this.powers = new Float64Array(size / 2 + 1);
    this.#re = new Float64Array(size);
    this.#im = new Float64Array(size);
    this.#cos = Float64Array.from({ length: size / 2 }, (_, i) => Math.cos((2 * Math.PI * i) / size));
    this.#sin = Float64Array.from({ length: size / 2 }, (_, i) => Math.sin((2 * Math.PI * i) / size));
  }

  measure(samples: Float64Array): void {
    const re = this.#re;
    const im = this.#im.fill(0);
    const size = re.length;
    for (let i = 0, reversed = 0; i < size; i++) {
      re[reversed] = samples[i];
      let bit = size >> 1;
      for (; reversed & bit; bit >>= 1) reversed ^= bit;
      reversed |= bit;
    }
    for (let half = 1, stride = size >> 1; half < size; half <<= 1, stride >>= 1) {
      for (let k = 0; k < half; k++) {
        const cos = this.#cos[k * stride];
        const sin = this.#sin[k * stride];
        for (let low = k, high = k + half; low < size; low += 2 * half, high += 2 * half) {
          const turnedRe = re[high] * cos + im[high] * sin;
          const turnedIm = im[high] * cos - re[high] * sin;
          re[high] = re[low] - turnedRe;
          im[high] = im[low] - turnedIm;
          re[low] += turnedRe;
          im[low] += turnedIm;
        }
      }
    }
    for (let i = 0; i < this.powers.length; i++) this.powers[i] = re[i] * re[i] + im[i] * im[i];
  }
}

/** The same power at any one bin, whole or not, by Goertzel's recurrence. */
export function powerAt(samples: Float64Array, bin: number): number {
  const twiceCos = 2 * Math.cos((2 * Math.PI * bin) / samples.length);
  let last = 0;
  let before = 0;
  for (let i = 0; i < samples.length; i++) {
    const next = samples[i] + twiceCos * last - before;
    before = last;
    last = next;
  }
  return last * last + before * before - twiceCos * last * before;
}
