import { createBlock } from "./blocks.ts";
import { RealFft } from "./fft.ts";

/** The squared magnitudes of a real signal's discrete Fourier transform. */
export class PowerSpectrum {
  /** From 0 Hz to half the sample rate, both included. */
  readonly powers: Float64Array;
  readonly #fft: RealFft;
  readonly #im: Float64Array;

  /** `size` is a power of two. */
  constructor(size: number) {
    this.powers = new Float64Array(size / 2 + 1);
    this.#fft = new RealFft(size);
    this.#im = new Float64Array(size / 2 + 1);
  }

  measure(samples: Float64Array): void {
    const { powers } = this;
    this.#fft.forward(samples, powers, this.#im);
    for (let i = 0; i < powers.length; i++) powers[i] = powers[i] * powers[i] + this.#im[i] * this.#im[i];
  }
}

/** The same power at any one bin, whole or not, by Goertzel's recurrence. */
function powerAt(samples: Float64Array, bin: number): number {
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

/** Each window as the weights of its cosines. */
const WINDOWS = {
  hann: [0.5, -0.5],
  hamming: [0.54, -0.46],
  blackman: [0.42, -0.5, 0.08],
  flatTop: [0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368],
  rectangular: [1],
} as const;

/** What frames are weighted with before a spectrum is taken. */
export type SpectrumWindow = keyof typeof WINDOWS;

/** What to measure, in bins: the level at one place, or the power between two edges around it. */
export interface Probe {
  readonly bin: number;
  readonly edges?: readonly [low: number, high: number];
}

const FLOOR_DB = -200;

/** Keeps the last `size` frames, and measures them so that a full-scale sine reads 0 dB. */
export class SpectrumAnalyser {
  readonly #probes: readonly Probe[];
  readonly #window: Float64Array;
  /** In bins: how far the window spreads a sine to either side, and how wide a band of noise one bin lets in. */
  readonly #lobe: number;
  readonly #noiseWidth: number;
  readonly #rings: Float32Array[];
  readonly #windowed: Float64Array;
  readonly #spectrum: PowerSpectrum;
  #oldest = 0;

  constructor(channels: number, size: number, window: SpectrumWindow, probes: readonly Probe[]) {
    const weights: readonly number[] = WINDOWS[window];
    this.#probes = probes;
    this.#window = Float64Array.from({ length: size }, (_, i) => {
      const height = weights.reduce((sum, weight, k) => sum + weight * Math.cos((2 * Math.PI * k * i) / size), 0);
      return (2 * height) / (weights[0] * size);
    });
    this.#lobe = weights.length;
    this.#noiseWidth = (size / 4) * this.#window.reduce((sum, x) => sum + x * x, 0);
    this.#rings = createBlock(channels, size);
    this.#windowed = new Float64Array(size);
    this.#spectrum = new PowerSpectrum(size);
  }

  push(channels: readonly Float32Array[], start: number, end: number): void {
    const mask = this.#window.length - 1;
    for (const [channel, ring] of this.#rings.entries()) {
      const samples = channels[channel];
      for (let i = start, at = this.#oldest; i < end; i++, at++) ring[at & mask] = samples[i];
    }
    this.#oldest = (this.#oldest + end - start) & mask;
  }

  /** For each probe, the level of the channel that is loudest there. */
  levelsDb(): Float32Array {
    const probes = this.#probes;
    const window = this.#window;
    const windowed = this.#windowed;
    const levels = new Float32Array(probes.length);
    for (const ring of this.#rings) {
      for (let i = 0; i < ring.length; i++) windowed[i] = window[i] * ring[(this.#oldest + i) & (ring.length - 1)];
      this.#spectrum.measure(windowed);
      for (let i = 0; i < probes.length; i++) levels[i] = Math.max(levels[i], this.#powerOf(probes[i]));
    }
    return levels.map((power) => Math.max(FLOOR_DB, 10 * Math.log10(power)));
  }

  #powerOf({ bin, edges }: Probe): number {
    if (!edges) return this.#powerAt(bin);
    const { powers } = this.#spectrum;
    const [low, high] = edges;
    let sum = 0;
    for (let i = Math.round(low); i <= Math.round(high); i++) {
      sum += powers[i] * (Math.min(high, i + 0.5) - Math.max(low, i - 0.5));
    }
    // A narrow band catches only part of a sine at its centre, and would read too low.
    return Math.max(sum / this.#noiseWidth, high - low < 2 * this.#lobe ? this.#powerAt(bin) : 0);
  }

  #powerAt(bin: number): number {
    const { powers } = this.#spectrum;
    if (!Number.isInteger(bin)) return powerAt(this.#windowed, bin);
    // The outermost bins have no mirror image to share their amplitude with.
    return bin === 0 || bin === powers.length - 1 ? powers[bin] / 4 : powers[bin];
  }
}
