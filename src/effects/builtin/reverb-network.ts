import { createBlock, resetAll } from "../../dsp/blocks.ts";
import { FadingDelay } from "../../dsp/fading-delay.ts";
import { hadamard } from "../../dsp/hadamard.ts";
import { LossFilter } from "../../dsp/loss-filter.ts";
import { Ramp } from "../../dsp/ramp.ts";

/** In milliseconds at the largest size. The first eight take the input, so they span the whole range. */
const LINE_LENGTHS = [
  53.9, 148.3, 87.1, 197.9, 71.3, 171.7, 106.9, 126.1, 137.3, 62.3, 184.1, 96.7, 159.1, 79.7, 211.3, 115.7,
];
const LINES = 16;
const SMALLEST_SCALE = 0.25;
/** At full damping, the decay is twice as fast at this frequency. */
const DAMPING_HERTZ = 3000;

/** The longest that a sound takes to go round once. */
export const LONGEST_TRIP_SECONDS = 0.22;

/** Sixteen delay lines that all feed each other. Each loses in proportion to its length, so all decay together. */
export class FeedbackNetwork {
  /** Seconds to fall by 60 dB. */
  decay = 1;
  /** From 0 to 1. */
  size = 0.5;
  /** From 0 to 1. */
  damping = 0;
  /** The first eight are unrelated. Each has a sixteenth of the energy that went in, whatever the decay. */
  readonly outputs: Float32Array[];
  readonly #sampleRate: number;
  readonly #lines: FadingDelay[];
  readonly #losses: LossFilter[];
  readonly #inputGain = new Ramp();
  #tunedDecay = Number.NaN;
  #tunedSize = 0;
  #tunedDamping = 0;

  constructor(sampleRate: number, maxFrames: number) {
    this.#sampleRate = sampleRate;
    this.outputs = createBlock(LINES, maxFrames);
    this.#lines = LINE_LENGTHS.map((length) => new FadingDelay(sampleRate, (length * sampleRate) / 1000));
    this.#losses = LINE_LENGTHS.map(() => new LossFilter());
  }

  process(inputs: readonly Float32Array[], frames: number): void {
    if (this.decay !== this.#tunedDecay || this.size !== this.#tunedSize || this.damping !== this.#tunedDamping) {
      this.#tune();
    }
    const rows = this.outputs;
    const lines = this.#lines;
    let span = frames;
    for (let line = 0; line < LINES; line++) {
      this.#losses[line].begin(frames);
      span = Math.min(span, lines[line].longestSpan);
    }
    this.#inputGain.begin(frames);

    for (let start = 0; start < frames; start += span) {
      const end = Math.min(frames, start + span);
      for (let line = 0; line < LINES; line++) {
        lines[line].read(rows[line], start, end);
        this.#losses[line].process(rows[line], start, end);
      }
      for (let line = 0; line < inputs.length; line++) this.#feed(inputs[line], rows[line], start, end);
      hadamard(rows, start, end);
      // The matrix is its own inverse, so each row goes to another line to keep a second trip from unmixing the first.
      for (let line = 0; line < LINES; line++) lines[line].write(rows[(5 * line + 3) % LINES], start, end);
    }
  }

  reset(): void {
    resetAll(this.#lines);
    resetAll(this.#losses);
    this.#inputGain.reset();
  }

  #feed(input: Float32Array, row: Float32Array, start: number, end: number): void {
    const { from, step } = this.#inputGain;
    for (let i = start; i < end; i++) row[i] += input[i] * (from + step * (i + 1));
  }

  #tune(): void {
    this.#tunedDecay = this.decay;
    this.#tunedSize = this.size;
    this.#tunedDamping = this.damping;
    const rate = this.#sampleRate;
    const scale = SMALLEST_SCALE + (1 - SMALLEST_SCALE) * this.size;
    const steepness = (this.damping * rate) / (Math.PI * DAMPING_HERTZ);
    let keptEnergy = 0;
    for (let line = 0; line < LINES; line++) {
      const frames = Math.floor((LINE_LENGTHS[line] * scale * rate) / 1000) | 0;
      const nepers = (3 * Math.LN10 * frames) / (this.decay * rate);
      // Like air, a gentle one-pole filter takes decibels in proportion to the square of the frequency.
      const root = Math.sqrt(1 + 2 * nepers * steepness * steepness);
      this.#lines[line].delayFrames = frames;
      this.#losses[line].gain = Math.exp(-nepers);
      this.#losses[line].pole = (root - 1) / (root + 1);
      keptEnergy += Math.exp(-2 * nepers) / LINES;
    }
    // Scaling what goes in, not what comes out, leaves a ringing tail at its level when the decay changes.
    this.#inputGain.target = Math.sqrt(1 - keptEnergy);
  }
}
