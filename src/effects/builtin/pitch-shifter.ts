import { RealFft } from "../../dsp/fft.ts";
import type { EffectProcessor, EffectSetup, ParamValues, ProcessContext } from "../contract.ts";
import { effectFactory } from "../factory.ts";

const PARAMS = {
  /** A ratio: 2 is an octave up. Default 1. */
  pitch: { default: 1, min: 0.25, max: 4 },
} as const;

const DATA = {
  /**
   * Seconds, which is also the latency. Notes and harmonics that lie 3 / `window` hertz apart are moved separately, but
   * a longer window blurs attacks more. Default 0.08.
   */
  window: { default: 0.08, min: 0.01, max: 0.2 },
} as const;

/** Windows that cover each frame. */
const OVERLAP = 4;
/** What that many squared Hann windows add up to. */
const OVERLAP_GAIN = 1.5;
/** A peak tops its neighbours for this many of the window's own bins, which no side lobe does. */
const PEAK_REACH = 1.4;
/** Overlapping windows lose this share of a partial that is moved a bin too far, and it goes by the square. */
const ROUNDING_LOSS = 0.42;
/** At a pitch of 1, phases return to the input's by this many radians a hop, which is too slow to hear as detuning. */
const RETURN_SPEED = 0.05;
const TURN = 2 * Math.PI;

class Spectrum {
  readonly re: Float64Array;
  readonly im: Float64Array;

  constructor(bins: number) {
    this.re = new Float64Array(bins);
    this.im = new Float64Array(bins);
  }

  clear(): void {
    this.re.fill(0);
    this.im.fill(0);
  }
}

/** What a hop needs only while it runs. All shifters on a thread share one for each size of transform. */
class Scratch {
  readonly fft: RealFft;
  readonly samples: Float64Array;
  readonly spectrum: Spectrum;
  /** By bin, summed over the channels: its power, and its product with the last hop's conjugate. */
  readonly powers: Float64Array;
  readonly advances: Spectrum;
  /** By bin: how many bins it moves by, and the complex gain that it takes along. */
  readonly shifts: Int32Array;
  readonly gains: Spectrum;

  constructor(size: number) {
    const bins = size / 2 + 1;
    this.fft = new RealFft(size);
    this.samples = new Float64Array(size);
    this.spectrum = new Spectrum(bins);
    this.powers = new Float64Array(bins);
    this.advances = new Spectrum(bins);
    this.shifts = new Int32Array(bins);
    this.gains = new Spectrum(bins);
  }
}

const scratches = new Map<number, Scratch>();

/**
 * A phase vocoder that moves each spectral peak, with the bins around it, to its new frequency, and turns their phases
 * together. What would land above half the sample rate is left out, so nothing aliases. All channels move alike.
 */
class PitchShifter implements EffectProcessor<typeof PARAMS> {
  readonly latencyFrames: number;
  readonly tailFrames: number;
  readonly memoryBytes: number;
  readonly #hop: number;
  readonly #window: Float64Array;
  readonly #scratch: Scratch;
  /** The last window of input, the output as far as it has been added up, and the input's latest spectrum. */
  readonly #channels: { input: Float32Array; output: Float64Array; spectrum: Spectrum }[];
  /** By bin of the input: how far the output's phase is ahead, in radians. */
  readonly #rotations: Float64Array;
  /** Frames since the last hop. */
  #filled = 0;
  #pitch = 1;

  constructor({ sampleRate, channels, data }: EffectSetup<typeof DATA>) {
    this.#hop = Math.round((data.window * sampleRate) / OVERLAP) | 0;
    const length = OVERLAP * this.#hop;
    const size = 1 << Math.ceil(Math.log2(length));
    const bins = size / 2 + 1;
    this.latencyFrames = length;
    this.tailFrames = length;
    this.memoryBytes = 8 * (length + bins) + channels * (12 * length + 16 * bins);
    this.#window = new Float64Array(length);
    for (let i = 0; i < length; i++) this.#window[i] = 0.5 - 0.5 * Math.cos((TURN * i) / length);
    this.#scratch = scratches.get(size) ?? new Scratch(size);
    scratches.set(size, this.#scratch);
    this.#channels = Array.from({ length: channels }, () => ({
      input: new Float32Array(length),
      output: new Float64Array(length),
      spectrum: new Spectrum(bins),
    }));
    this.#rotations = new Float64Array(bins);
  }

  process(
    block: readonly Float32Array[],
    frames: number,
    { pitch }: ParamValues<typeof PARAMS>,
    { previous }: ProcessContext<typeof PARAMS>,
  ): void {
    const hop = this.#hop;
    const lastPitch = previous.pitch;
    for (let start = 0, end = 0; start < frames; start = end) {
      end = Math.min(frames, start + hop - this.#filled);
      for (let channel = 0; channel < block.length; channel++) {
        const { input, output } = this.#channels[channel];
        const samples = block[channel];
        for (let i = start, at = this.#filled; i < end; i++, at++) {
          input[input.length - hop + at] = samples[i];
          samples[i] = output[at];
        }
      }
      this.#filled += end - start;
      if (this.#filled < hop) return;
      this.#filled = 0;
      this.#pitch = lastPitch + ((pitch - lastPitch) * end) / frames;
      this.#analyse();
      this.#planMoves();
      for (let channel = 0; channel < block.length; channel++) this.#synthesise(channel);
    }
  }

  reset(): void {
    for (let channel = 0; channel < this.#channels.length; channel++) {
      const { input, output, spectrum } = this.#channels[channel];
      input.fill(0);
      output.fill(0);
      spectrum.clear();
    }
    this.#rotations.fill(0);
    this.#filled = 0;
  }

  #analyse(): void {
    const { fft, samples, spectrum, powers, advances } = this.#scratch;
    const { re, im } = spectrum;
    const window = this.#window;
    powers.fill(0);
    advances.clear();
    for (let channel = 0; channel < this.#channels.length; channel++) {
      const { input, spectrum: last } = this.#channels[channel];
      // The window's middle goes first, so that moving a peak leaves its phase there as it was.
      const first = -(window.length >> 1);
      samples.fill(0);
      for (let i = 0; i < window.length; i++) samples[(first + i) & (fft.size - 1)] = window[i] * input[i];
      input.copyWithin(0, this.#hop);
      fft.forward(samples, re, im);
      for (let bin = 0; bin < powers.length; bin++) {
        powers[bin] += re[bin] * re[bin] + im[bin] * im[bin];
        advances.re[bin] += re[bin] * last.re[bin] + im[bin] * last.im[bin];
        advances.im[bin] += im[bin] * last.re[bin] - re[bin] * last.im[bin];
      }
      last.re.set(re);
      last.im.set(im);
    }
  }

  /** Gives each peak the bins as far as the trough on either side. */
  #planMoves(): void {
    const { fft, powers } = this.#scratch;
    const reach = Math.ceil((PEAK_REACH * fft.size) / this.#window.length) | 0;
    let peak = -1;
    let first = 0;
    let trough = 0;
    for (let bin = 0; bin < powers.length; bin++) {
      if (powers[bin] < powers[trough]) trough = bin;
      const last = Math.min(bin + reach, powers.length - 1);
      let other = Math.max(0, bin - reach);
      while (other <= last && (other < bin ? powers[other] < powers[bin] : powers[other] <= powers[bin])) other++;
      if (other <= last) continue;
      if (peak >= 0) {
        this.#planMove(peak, first, trough + 1);
        first = trough + 1;
      }
      peak = trough = bin;
    }
    this.#planMove(Math.max(0, peak), first, powers.length);
  }

  #planMove(peak: number, first: number, end: number): void {
    const { fft, advances, shifts, gains } = this.#scratch;
    const pitch = this.#pitch;
    // How far the phase has turned since the last hop tells the partial's frequency, to a small part of a bin.
    const turnPerBin = (TURN * this.#hop) / fft.size;
    const surplus = Math.atan2(advances.im[peak], advances.re[peak]) - peak * turnPerBin;
    const frequency = peak + (surplus - TURN * Math.round(surplus / TURN)) / turnPerBin;
    const exactShift = (pitch - 1) * frequency;
    const shift = Math.round(exactShift) | 0;
    let rotation = this.#rotations[peak] + exactShift * turnPerBin;
    rotation -= TURN * Math.round(rotation / TURN);
    if (pitch === 1) rotation -= Math.max(-RETURN_SPEED, Math.min(RETURN_SPEED, rotation));
    const miss = ((shift - exactShift) * this.#window.length) / fft.size;
    const level = peak + shift > fft.size / 2 ? 0 : 1 + ROUNDING_LOSS * miss * miss;
    const re = level * Math.cos(rotation);
    const im = level * Math.sin(rotation);
    for (let bin = first; bin < end; bin++) {
      this.#rotations[bin] = rotation;
      shifts[bin] = shift;
      gains.re[bin] = re;
      gains.im[bin] = im;
    }
  }

  #synthesise(channel: number): void {
    const { fft, samples, spectrum: moved, shifts, gains } = this.#scratch;
    const { output, spectrum } = this.#channels[channel];
    const { re, im } = spectrum;
    const window = this.#window;
    const top = fft.size >> 1;
    moved.clear();
    for (let bin = 0; bin <= top; bin++) {
      const target = Math.abs(bin + shifts[bin]);
      if (target > top) continue;
      // The outermost bins are their own mirror images, and what goes below 0 Hz comes back as one.
      const share = bin === 0 || bin === top ? 0.5 : 1;
      const side = bin + shifts[bin] < 0 ? -share : share;
      moved.re[target] += share * (re[bin] * gains.re[bin] - im[bin] * gains.im[bin]);
      moved.im[target] += side * (re[bin] * gains.im[bin] + im[bin] * gains.re[bin]);
    }
    moved.re[0] *= 2;
    moved.re[top] *= 2;
    moved.im[0] = moved.im[top] = 0;
    fft.inverse(moved.re, moved.im, samples);
    output.copyWithin(0, this.#hop).fill(0, output.length - this.#hop);
    const first = -(window.length >> 1);
    for (let i = 0; i < window.length; i++) {
      output[i] += (window[i] * samples[(first + i) & (fft.size - 1)]) / OVERLAP_GAIN;
    }
  }
}

/** Changes pitch without changing speed, for single notes and chords alike. It does not keep formants. */
export const pitchShifter = /* @__PURE__ */ effectFactory({
  name: "pitchShifter",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new PitchShifter(setup),
});
