import { Resampler } from "../../dsp/resampler.ts";
import { MAX_PASSES, SteppedFft } from "../../kernels/convolution.ts";
import { FRAMES } from "../../kernels/layout.ts";
import type { SlicedPcm } from "../../protocol/pcm.ts";

/** Smaller samples are zeroed, so that no product of two is denormal. */
export const TINY = 1e-15;
/** Partitions are 128, 1,024 and 8,192 frames long. */
const PASSES = [7, 10, MAX_PASSES];
/** A response's energy is summed over this many frames, and estimated from `SAMPLED_FRAMES` of the rest. */
const SUMMED_FRAMES = 2 ** 17;
const SAMPLED_FRAMES = 2 ** 16;
const CHUNK = 1024;

/** Where partitions of a size begin: late enough to leave the time of one for working on it. */
const firstTap = (passes: number): number => (2 << passes) - FRAMES;

/** The stretch of a response that is cut into partitions of one size. Each is transformed just before it is needed. */
export class Partitions {
  readonly passes: number;
  readonly size: number;
  readonly count: number;
  readonly #response: PreparedResponse;
  readonly #scratch: number;
  readonly #spectra: number;
  #stepsDone = 0;

  constructor(response: PreparedResponse, passes: number, endTap: number) {
    this.#response = response;
    this.passes = passes;
    this.size = 1 << passes;
    this.count = Math.ceil((endTap - firstTap(passes)) / this.size);
    this.#scratch = response.fft.memory.allot(4 * this.size);
    this.#spectra = response.fft.memory.allot(2 * this.size * this.count * response.channels);
  }

  spectrum(partition: number, channel: number): number {
    return this.#spectra + 2 * this.size * (partition * this.#response.channels + channel);
  }

  /** Does the work that is due `blocks` into a sound, which is one partition in the time of one. */
  prepare(blocks: number): void {
    const { size, passes } = this;
    const { channels, fft } = this.#response;
    const reads = size / FRAMES;
    const steps = reads + passes;
    for (; this.#stepsDone * reads < blocks * channels * steps; this.#stepsDone++) {
      const step = this.#stepsDone % steps;
      const spectrum = (this.#stepsDone - step) / steps;
      const partition = Math.floor(spectrum / channels);
      const channel = spectrum % channels;
      if (step < reads) {
        const target = this.#scratch + step * FRAMES;
        this.#response.read(channel, firstTap(passes) + partition * size + step * FRAMES, target, size);
        fft.memory.floats.fill(0, target + size, target + size + FRAMES);
      } else {
        fft.forward(this.#scratch, size, step - reads, this.spectrum(partition, channel));
      }
    }
  }
}

/** A response at the mixer's rate, in the form that convolution needs. Its convolvers share it and its memory. */
export class PreparedResponse {
  readonly fft: SteppedFft;
  readonly channels: number;
  readonly frames: number;
  /** The first block of each channel in turn, which is applied directly so that there is no latency. */
  readonly head: number;
  /** By rising size. */
  readonly partitions: Partitions[] = [];
  readonly #pcm: SlicedPcm;
  readonly #resampler: Resampler;
  readonly #taps = new Float64Array(FRAMES);
  #energy: number | undefined;

  constructor(pcm: SlicedPcm, sampleRate: number, simd: boolean) {
    this.fft = new SteppedFft(simd);
    this.channels = pcm.channels.length;
    this.#pcm = pcm;
    this.#resampler = new Resampler(pcm.sampleRate / sampleRate);
    this.frames = Math.ceil((pcm.channels[0].length + this.#resampler.reach) / this.#resampler.step);
    // A little more than it needs with its first convolver, which is most likely a stereo one.
    this.fft.reserve((this.channels + 2) * (2 * this.frames + 16 * Math.min(this.frames + FRAMES, 1 << MAX_PASSES)));
    this.head = this.fft.memory.allot(FRAMES * this.channels);
    for (let channel = 0; channel < this.channels; channel++) this.read(channel, 0, this.head + channel * FRAMES, 1);
    for (const [i, passes] of PASSES.entries()) {
      const endTap = passes === MAX_PASSES ? this.frames : Math.min(this.frames, firstTap(PASSES[i + 1]));
      if (endTap > firstTap(passes)) this.partitions.push(new Partitions(this, passes, endTap));
    }
  }

  /** Of all channels together, at the response's own rate. */
  get energy(): number {
    if (this.#energy === undefined) {
      const { length } = this.#pcm.channels[0];
      const stride = Math.max(1, Math.ceil((length - SUMMED_FRAMES) / SAMPLED_FRAMES));
      this.#energy =
        this.#energyOf(0, Math.min(length, SUMMED_FRAMES), 1) + this.#energyOf(SUMMED_FRAMES, length, stride);
    }
    return this.#energy;
  }

  /** Writes a block of taps at the mixer's rate to `target`, divided by `divisor`. */
  read(channel: number, first: number, target: number, divisor: number): void {
    const { floats } = this.fft.memory;
    const { step, reach } = this.#resampler;
    const taps = this.#taps;
    const start = Math.max(0, Math.floor(first * step) - reach);
    const samples = this.#pcm.channels[channel].slice(start, Math.ceil((first + FRAMES) * step) + reach);
    this.#resampler.read(samples, first - start / step, taps);
    // Scaling by the step keeps the gain at each frequency, however many taps there are now.
    for (let i = 0; i < FRAMES; i++) floats[target + i] = Math.abs(taps[i]) > TINY ? (taps[i] * step) / divisor : 0;
  }

  /** A kernel does the squaring, because a loop that runs once would be slow for most of its length. */
  #energyOf(first: number, end: number, stride: number): number {
    const { memory, kernels } = this.fft;
    const chunk = memory.allot(4 * CHUNK);
    const sums = chunk + 2 * CHUNK;
    const floats = memory.floats.fill(0, chunk, chunk + 4 * CHUNK);
    for (const samples of this.#pcm.channels) {
      for (let start = first; start < end; start += stride * CHUNK) {
        floats.fill(0, chunk, chunk + CHUNK).set(samples.slice(start, start + CHUNK), chunk);
        kernels.addProduct(chunk, chunk, sums, CHUNK);
      }
    }
    return stride * floats.subarray(sums, sums + CHUNK).reduce((total, sum) => total + sum);
  }
}
