// A phase vocoder that moves each spectral peak, with the bins around it, to its new frequency, and turns their phases
// together. What would land above half the sample rate is left out, so nothing aliases. All channels move alike.

import { RealFft } from "../../dsp/fft.ts";
import { effectFactory } from "../factory.ts";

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

const createSpectrum = (bins: number) => ({ re: new Float64Array(bins), im: new Float64Array(bins) });

function clear({ re, im }: ReturnType<typeof createSpectrum>): void {
  re.fill(0);
  im.fill(0);
}

/** What a hop needs only while it runs. All shifters on a thread share one for each size of transform. */
function createScratch(size: number, bins: number) {
  return {
    fft: new RealFft(size),
    samples: new Float64Array(size),
    spectrum: createSpectrum(bins),
    /** By bin, summed over the channels: its power, and its product with the last hop's conjugate. */
    powers: new Float64Array(bins),
    advances: createSpectrum(bins),
    /** By bin: how many bins it moves by, and the complex gain that it takes along. */
    shifts: new Int32Array(bins),
    gains: createSpectrum(bins),
  };
}

const scratches = new Map<number, ReturnType<typeof createScratch>>();

/** Changes pitch without changing speed, for single notes and chords alike. It does not keep formants. */
export const pitchShifter = /* @__PURE__ */ effectFactory({
  name: "pitchShifter",
  params: {
    /** A ratio: 2 is an octave up. Default 1. */
    pitch: { default: 1, min: 0.25, max: 4 },
  },
  data: {
    /**
     * Seconds, which is also the latency. Notes and harmonics that lie 3 / `window` hertz apart are moved separately, but
     * a longer window blurs attacks more. Default 0.08.
     */
    window: { default: 0.08, min: 0.01, max: 0.2 },
  },
  create({ sampleRate, channels, data }) {
    const hop = Math.round((data.window * sampleRate) / OVERLAP) | 0;
    const length = OVERLAP * hop;
    const size = 1 << Math.ceil(Math.log2(length));
    const top = size >> 1;
    const bins = top + 1;
    const window = Float64Array.from({ length }, (_, i) => 0.5 - 0.5 * Math.cos((TURN * i) / length));
    const scratch = scratches.get(size) ?? createScratch(size, bins);
    scratches.set(size, scratch);
    const { fft, samples, spectrum, powers, advances, shifts, gains } = scratch;
    // The last window of input, the output as far as it has been added up, and the input's latest spectrum.
    const tracks = Array.from({ length: channels }, () => ({
      input: new Float32Array(length),
      output: new Float64Array(length),
      latest: createSpectrum(bins),
    }));
    // By bin of the input: how far the output's phase is ahead, in radians.
    const rotations = new Float64Array(bins);
    const hopPitch = new Float64Array(1);
    // Frames since the last hop.
    let filled = 0;

    function analyse({ input, latest }: (typeof tracks)[number]): void {
      const { re, im } = spectrum;
      // The window's middle goes first, so that moving a peak leaves its phase there as it was.
      samples.fill(0);
      for (let i = 0; i < length; i++) samples[(i - (length >> 1)) & (size - 1)] = window[i] * input[i];
      input.copyWithin(0, hop);
      fft.forward(samples, re, im);
      for (let bin = 0; bin < bins; bin++) {
        powers[bin] += re[bin] * re[bin] + im[bin] * im[bin];
        advances.re[bin] += re[bin] * latest.re[bin] + im[bin] * latest.im[bin];
        advances.im[bin] += im[bin] * latest.re[bin] - re[bin] * latest.im[bin];
      }
      latest.re.set(re);
      latest.im.set(im);
    }

    /** Gives each peak the bins as far as the trough on either side. */
    function planMoves(): void {
      const reach = Math.ceil((PEAK_REACH * size) / length) | 0;
      let peak = -1;
      let first = 0;
      let trough = 0;
      for (let bin = 0; bin < bins; bin++) {
        if (powers[bin] < powers[trough]) trough = bin;
        const last = Math.min(bin + reach, top);
        let other = Math.max(0, bin - reach);
        while (other <= last && (other < bin ? powers[other] < powers[bin] : powers[other] <= powers[bin])) other++;
        if (other <= last) continue;
        if (peak >= 0) {
          planMove(peak, first, trough + 1);
          first = trough + 1;
        }
        peak = trough = bin;
      }
      planMove(Math.max(0, peak), first, bins);
    }

    function planMove(peak: number, first: number, end: number): void {
      const pitch = hopPitch[0];
      // How far the phase has turned since the last hop tells the partial's frequency, to a small part of a bin.
      const turnPerBin = (TURN * hop) / size;
      const surplus = Math.atan2(advances.im[peak], advances.re[peak]) - peak * turnPerBin;
      const frequency = peak + (surplus - TURN * Math.round(surplus / TURN)) / turnPerBin;
      const exactShift = (pitch - 1) * frequency;
      const shift = Math.round(exactShift) | 0;
      let rotation = rotations[peak] + exactShift * turnPerBin;
      rotation -= TURN * Math.round(rotation / TURN);
      if (pitch === 1) rotation -= Math.max(-RETURN_SPEED, Math.min(RETURN_SPEED, rotation));
      const miss = ((shift - exactShift) * length) / size;
      const level = peak + shift > top ? 0 : 1 + ROUNDING_LOSS * miss * miss;
      const re = level * Math.cos(rotation);
      const im = level * Math.sin(rotation);
      for (let bin = first; bin < end; bin++) {
        rotations[bin] = rotation;
        shifts[bin] = shift;
        gains.re[bin] = re;
        gains.im[bin] = im;
      }
    }

    function synthesise({ output, latest: { re, im } }: (typeof tracks)[number]): void {
      clear(spectrum);
      for (let bin = 0; bin <= top; bin++) {
        const target = Math.abs(bin + shifts[bin]);
        if (target > top) continue;
        // The outermost bins are their own mirror images, and what goes below 0 Hz comes back as one.
        const share = bin === 0 || bin === top ? 0.5 : 1;
        const side = bin + shifts[bin] < 0 ? -share : share;
        spectrum.re[target] += share * (re[bin] * gains.re[bin] - im[bin] * gains.im[bin]);
        spectrum.im[target] += side * (re[bin] * gains.im[bin] + im[bin] * gains.re[bin]);
      }
      spectrum.re[0] *= 2;
      spectrum.re[top] *= 2;
      spectrum.im[0] = spectrum.im[top] = 0;
      fft.inverse(spectrum.re, spectrum.im, samples);
      output.copyWithin(0, hop).fill(0, length - hop);
      for (let i = 0; i < length; i++) {
        output[i] += (window[i] * samples[(i - (length >> 1)) & (size - 1)]) / OVERLAP_GAIN;
      }
    }

    return {
      latencyFrames: length,
      tailFrames: length,
      memoryBytes: 8 * (length + bins) + channels * (12 * length + 16 * bins),
      process(block, frames, { pitch }, { previous }): void {
        const lastPitch = previous.pitch;
        for (let start = 0, end = 0; start < frames; start = end) {
          end = Math.min(frames, start + hop - filled);
          for (let channel = 0; channel < channels; channel++) {
            const { input, output } = tracks[channel];
            const row = block[channel];
            for (let i = start, at = filled; i < end; i++, at++) {
              input[length - hop + at] = row[i];
              row[i] = output[at];
            }
          }
          filled += end - start;
          if (filled < hop) return;
          filled = 0;
          hopPitch[0] = lastPitch + ((pitch - lastPitch) * end) / frames;
          powers.fill(0);
          clear(advances);
          tracks.forEach(analyse);
          planMoves();
          tracks.forEach(synthesise);
        }
      },
      reset(): void {
        for (let channel = 0; channel < channels; channel++) {
          tracks[channel].input.fill(0);
          tracks[channel].output.fill(0);
          clear(tracks[channel].latest);
        }
        rotations.fill(0);
        filled = 0;
      },
    };
  },
});
