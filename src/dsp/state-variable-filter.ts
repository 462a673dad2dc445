import { flushDenormals, TAIL_NEPERS } from "./levels.ts";

export const FILTER_MODES = [
  "lowpass",
  "highpass",
  "bandpass",
  "notch",
  "allpass",
  "bell",
  "lowShelf",
  "highShelf",
] as const;

/** The response of a two-pole filter. */
export type FilterMode = (typeof FILTER_MODES)[number];

/** The gain and Q change no faster than this, or a leap would be heard as a tick. */
const FASTEST_DB_PER_SECOND = 750;

/** Every mode is the same pair of integrators, with its own blend of their outputs and the input. */
class Coefficients {
  /** The integrators' gain. */
  g = 0;
  /** The damping, 1 / Q. */
  k = 0;
  input = 0;
  band = 0;
  low = 0;
}

/**
 * A two-pole filter with trapezoidal integrators, which stays stable and quiet however fast it is swept. Its response
 * is the analogue one under the bilinear transform. Set the fields, then `process`: changes ramp by themselves.
 */
export class StateVariableFilter {
  /** In hertz: the cutoff, the centre, or the middle of a shelf's slope. It stops just under half the sample rate. */
  frequency = 1000;
  /** The resonance. Default 0.707, the sharpest cutoff that has no peak. */
  q = Math.SQRT1_2;
  /** Of the bell, the shelf, or the band that passes. At 0 a bell or a shelf leaves its input untouched, at almost no cost. */
  gainDb = 0;
  /** How long the filter rings, as of the last block. */
  tailSeconds = 0;
  readonly #mode: FilterMode;
  readonly #isBellOrShelf: boolean;
  readonly #sampleRate: number;
  /** @internal Two integrators a channel. */
  readonly state: Float64Array;
  #current = new Coefficients();
  #previous = new Coefficients();
  #tunedFrequency = Number.NaN;
  #tunedQ = 0;
  #tunedGainDb = 0;

  constructor(mode: FilterMode, sampleRate: number, channels = 1) {
    this.#mode = mode;
    this.#isBellOrShelf = mode === "bell" || mode === "lowShelf" || mode === "highShelf";
    this.#sampleRate = sampleRate;
    this.state = new Float64Array(2 * channels);
  }

  /** @internal Whether it leaves the next block untouched. */
  get isFlat(): boolean {
    return this.#isBellOrShelf && this.gainDb === 0 && this.#tunedGainDb === 0;
  }

  /** @internal As of the last block. */
  get coefficients(): Readonly<Coefficients> {
    return this.#current;
  }

  /** @internal Whether the next block needs no ramp. The first after a reset never does, and is tuned for here. */
  holdsStill(): boolean {
    if (Number.isNaN(this.#tunedFrequency)) this.#tune(0, true);
    return this.frequency === this.#tunedFrequency && this.q === this.#tunedQ && this.gainDb === this.#tunedGainDb;
  }

  process(block: readonly Float32Array[], frames: number): void {
    const changed = !this.holdsStill();
    const { isFlat } = this;
    if (changed) this.#tune(frames, false);
    for (let channel = 0; channel < block.length; channel++) {
      if (isFlat) this.#follow(block[channel], frames, 2 * channel);
      else if (changed) this.#sweep(block[channel], frames, 2 * channel);
      else this.#filter(block[channel], frames, 2 * channel);
    }

    if (!isFlat) flushDenormals(this.state);
  }

  reset(): void {
    this.state.fill(0);
    this.#tunedFrequency = Number.NaN;
    this.#tunedGainDb = 0;
  }

  #tune(frames: number, isFirst: boolean): void {
    const next = this.#previous;
    this.#previous = this.#current;
    this.#current = next;
    const mostDb = (FASTEST_DB_PER_SECOND * frames) / this.#sampleRate;
    const mostRatio = Math.exp((mostDb * Math.LN10) / 20);
    const lastQ = isFirst ? this.q : this.#tunedQ;
    const lastDb = isFirst ? this.gainDb : this.#tunedGainDb;
    const q = Math.max(lastQ / mostRatio, Math.min(this.q, lastQ * mostRatio));
    const gainDb = Math.max(lastDb - mostDb, Math.min(this.gainDb, lastDb + mostDb));
    this.#tunedFrequency = this.frequency;
    this.#tunedQ = q;
    this.#tunedGainDb = gainDb;

    const mode = this.#mode;
    const root = Math.exp((gainDb * Math.LN10) / 40);
    let g = Math.tan(Math.PI * Math.min(this.frequency / this.#sampleRate, 0.49));
    if (mode === "lowShelf") g /= Math.sqrt(root);
    if (mode === "highShelf") g *= Math.sqrt(root);
    const k = 1 / (mode === "bell" ? q * root : q);

    // The gains far below the frequency, at it, and far above it.
    const gain = root * root;
    const below = mode === "lowShelf" ? gain : mode === "highpass" || mode === "bandpass" ? 0 : 1;
    const above = mode === "highShelf" ? gain : mode === "lowpass" || mode === "bandpass" ? 0 : 1;
    let centre = mode === "bandpass" ? 1 : mode === "allpass" ? -1 : 0;
    if (this.#isBellOrShelf) centre = mode === "bell" ? gain : root;
    next.g = g;
    next.k = k;
    const level = this.#isBellOrShelf ? 1 : gain;
    next.input = level * above;
    next.band = level * k * (centre - above);
    next.low = level * (below - above);

    const slowestPole = k / 2 - Math.sqrt(Math.max(0, (k * k) / 4 - 1));
    const nepersPerSecond = ((2 * slowestPole * g) / (1 + g * g)) * this.#sampleRate;
    this.tailSeconds = this.#isBellOrShelf && gainDb === 0 ? 0 : (TAIL_NEPERS + Math.log(gain + 1)) / nepersPerSecond;
  }

  /** Keeps an idle filter where a slow input would leave it, so that it can start without a jolt. */
  #follow(samples: Float32Array, frames: number, at: number): void {
    this.state[at] = 0;
    this.state[at + 1] = samples[frames - 1];
  }

  #filter(samples: Float32Array, frames: number, at: number): void {
    const { g, k, input, band, low } = this.#current;
    // The recurrence of `#sweep`, multiplied out so that each step waits for fewer results.
    const a1 = 2 / (1 + g * (g + k));
    const a2 = g * a1;
    const a3 = g * a2;
    const keep1 = a1 - 1;
    const keep2 = 1 - a3;
    const fromInput = input + (band * a2 + low * a3) / 2;
    const from1 = (band * a1 + low * a2) / 2;
    const from2 = low - (band * a2 + low * a3) / 2;
    let s1 = this.state[at];
    let s2 = this.state[at + 1];
    for (let i = 0; i < frames; i++) {
      const x = samples[i];
      samples[i] = fromInput * x + from1 * s1 + from2 * s2;
      const next1 = keep1 * s1 + a2 * (x - s2);
      s2 = a3 * x + keep2 * s2 + a2 * s1;
      s1 = next1;
    }
    this.state[at] = s1;
    this.state[at + 1] = s2;
  }

  #sweep(samples: Float32Array, frames: number, at: number): void {
    const from = this.#previous;
    const to = this.#current;
    let s1 = this.state[at];
    let s2 = this.state[at + 1];
    for (let i = 0; i < frames; i++) {
      const t = (i + 1) / frames;
      const g = from.g + t * (to.g - from.g);
      const k = from.k + t * (to.k - from.k);
      const x = samples[i];
      const v1 = (s1 + g * (x - s2)) / (1 + g * (g + k));
      const v2 = s2 + g * v1;
      s1 = 2 * v1 - s1;
      s2 = 2 * v2 - s2;
      const before = from.input * x + from.band * v1 + from.low * v2;
      samples[i] = before + t * (to.input * x + to.band * v1 + to.low * v2 - before);
    }
    this.state[at] = s1;
    this.state[at + 1] = s2;
  }
}
