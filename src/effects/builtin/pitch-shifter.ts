import { resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { smoothstep } from "../../dsp/smoothing.ts";
import type { EffectProcessor, EffectSetup, ParamValues, ProcessContext } from "../contract.ts";
import { effectFactory } from "../factory.ts";

/** The coarse search looks at the signal at about this rate, which is enough for the pitch of a voice. */
const COARSE_RATE = 8000;

/** Finds where a read head can jump to in a delay line with the waveform carrying on in step. */
class Splicer {
  /** The sum of the channels, so that all of them jump together. */
  readonly guide: DelayLine;
  readonly #stride: number;
  readonly #compareFrames: number;

  /** It compares stretches of `compareFrames`, at delays of up to `maxDelay`. */
  constructor(sampleRate: number, maxDelay: number, compareFrames: number) {
    this.guide = new DelayLine(maxDelay + compareFrames);
    this.#stride = Math.max(1, Math.round(sampleRate / COARSE_RATE));
    this.#compareFrames = compareFrames;
  }

  /** The delay from `first` to `last` at which the signal is most like it is at `delay`. All are whole frames. */
  bestMatch(delay: number, first: number, last: number): number {
    const stride = this.#stride;
    const rough = this.#search(delay, first, last, stride);
    return this.#search(delay, Math.max(first, rough - stride), Math.min(last, rough + stride), 1);
  }

  #search(delay: number, first: number, last: number, step: number): number {
    const guide = this.guide;
    let best = first;
    let bestScore = Number.NEGATIVE_INFINITY;
    for (let candidate = first; candidate <= last; candidate += step) {
      let product = 0;
      let energy = 1e-20;
      for (let back = 0; back < this.#compareFrames; back += this.#stride) {
        const sample = guide.read(candidate + back);
        product += sample * guide.read(delay + back);
        energy += sample * sample;
      }
      const score = product / Math.sqrt(energy);
      if (score > bestScore) {
        bestScore = score;
        best = candidate;
      }
    }
    return best;
  }
}

const PARAMS = {
  /** A ratio: 2 is an octave up. Default 1. */
  pitch: { default: 1, min: 0.25, max: 4 },
} as const;

const DATA = {
  /**
   * Seconds, which is also the latency. Notes down to 2 / `window` hertz stay smooth, but longer windows echo more.
   * Default 0.03.
   */
  window: { default: 0.03, min: 0.01, max: 0.1 },
} as const;

/** Keeps a head clear of the newest samples, which interpolation and one frame's travel need. */
const MARGIN_FRAMES = 8;

/**
 * A head reads a delay line at the wanted speed. When it strays half a window from the middle, a second head takes over
 * a whole number of the sound's periods away.
 */
class PitchShifter implements EffectProcessor<typeof PARAMS> {
  readonly latencyFrames: number;
  readonly tailFrames: number;
  readonly #halfWindow: number;
  readonly #lines: DelayLine[];
  readonly #splicer: Splicer;
  /** The delay of the head that is taking over, or has. */
  #head = 0;
  /** How much further back the other head is. */
  #jump = 0;
  /** What is left of the crossfade, from 1 down to 0. */
  #fade = 0;

  constructor({ sampleRate, channels, data }: EffectSetup<typeof DATA>) {
    this.#halfWindow = Math.round((data.window * sampleRate) / 2);
    this.latencyFrames = 2 * this.#halfWindow + MARGIN_FRAMES;
    const maxDelay = 2 * this.latencyFrames;
    this.tailFrames = Math.ceil(maxDelay) | 0;
    this.#lines = Array.from({ length: channels }, () => new DelayLine(maxDelay));
    this.#splicer = new Splicer(sampleRate, maxDelay, this.#halfWindow);
    this.#head = this.latencyFrames;
  }

  process(
    block: readonly Float32Array[],
    frames: number,
    params: ParamValues<typeof PARAMS>,
    { previous }: ProcessContext<typeof PARAMS>,
  ): void {
    const half = this.#halfWindow;
    const lastDrift = 1 - previous.pitch;
    const driftStep = (1 - params.pitch - lastDrift) / frames;
    for (let i = 0; i < frames; i++) {
      if (this.#fade === 0 && Math.abs(this.#head - this.latencyFrames) > half) this.#splice();
      this.#play(block, i);
      const drift = lastDrift + driftStep * (i + 1);
      this.#head += drift;
      // The fade ends before the old head has gone another half window.
      if (this.#fade > 0) this.#fade = Math.max(0, this.#fade - Math.max(1, Math.abs(drift)) / half);
    }
  }

  reset(): void {
    resetAll(this.#lines);
    this.#splicer.guide.reset();
    this.#head = this.latencyFrames;
    this.#fade = 0;
  }

  #play(block: readonly Float32Array[], frame: number): void {
    const heads = this.#fade > 0 ? 2 : 1;
    const oldShare = smoothstep(this.#fade);
    let sum = 0;
    for (let channel = 0; channel < block.length; channel++) {
      const line = this.#lines[channel];
      const input = block[channel][frame];
      let output = 0;
      for (let head = 0; head < heads; head++) {
        output += line.readCubic(this.#head + head * this.#jump) * (head === 0 ? 1 - oldShare : oldShare);
      }
      line.write(input);
      sum += input;
      block[channel][frame] = output;
    }
    this.#splicer.guide.write(sum);
  }

  #splice(): void {
    const half = this.#halfWindow;
    const from = this.#head | 0;
    const first = from < this.latencyFrames ? from + half : from - 2 * half;
    this.#jump = from - this.#splicer.bestMatch(from, first, first + half);
    this.#head -= this.#jump;
    this.#fade = 1;
  }
}

/** Changes pitch without changing speed. It suits voices and single notes best; chords and drums flutter a little. */
export const pitchShifter = /* @__PURE__ */ effectFactory({
  name: "pitchShifter",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new PitchShifter(setup),
});
