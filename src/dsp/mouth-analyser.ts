// A mouth's shape from the sound of speech. The first formant rises as the jaw drops, and the second is high with spread
// lips and low with rounded ones. Both are peaks of the spectrum's envelope, which linear prediction gives.
import { RealFft } from "./fft.ts";
import { StreamResampler } from "./resampler.ts";

/** Each is from 0 to 1, and all are 0 for a mouth at rest. */
export interface MouthShape {
  /** How far the jaw has dropped, as in "father". */
  readonly open: number;
  /** How far the lips are spread, as in "see". */
  readonly wide: number;
  /** How far they are rounded, as in "too". */
  readonly round: number;
}

export interface MouthReading extends MouthShape {
  /** In seconds, on the clock that the audio was given by. */
  readonly time: number;
}

export const CLOSED_MOUTH: MouthShape = { open: 0, wide: 0, round: 0 };

/** In hertz. It holds both formants of any voice, and all that a narrow band leaves. */
const RATE = 8000;
/** 24 ms, which is two periods of a deep voice, every 10 ms. */
const WINDOW = 192;
const HOP = 80;
const ORDER = 10;
const FFT_SIZE = 256;
const PRE_EMPHASIS = 0.94;
/** Two such poles, after the pre-emphasis, pass the band around 600 Hz, where a vowel is loud and a hiss or a hum is not. */
const VOWEL_BAND = 0.62;
/** In samples of group delay: a resonance that is at most about 600 Hz wide. */
const LEAST_PEAK = 2;
/** In hertz. A peak below is a voice's pitch or a hum. */
const LOWEST_FORMANT = 180;

/** Levels count from the loudest of late, which falls by so many decibels a reading, down to a floor. */
const PEAK_FALL_DB = 0.03;
const LEAST_PEAK_DB = -36;
/** The share of the way to a new shape that one reading goes. */
const SMOOTHING = 0.45;

/** 0 at `from` and 1 at `to`, and level beyond them. */
const ramp = (value: number, from: number, to: number): number =>
  Math.max(0, Math.min(1, (value - from) / (to - from)));

/** Follows one voice. Down to an RMS level of about −45 dB, its readings do not depend on the level. */
export class MouthAnalyser {
  readonly #resampler: StreamResampler;
  readonly #recent = new Float64Array(WINDOW + 1);
  readonly #windowed = new Float64Array(WINDOW);
  readonly #window = Float64Array.from(this.#windowed, (_, i) => Math.sin((Math.PI * (i + 0.5)) / WINDOW) ** 2);
  readonly #fft = new RealFft(FFT_SIZE);
  readonly #predictor = new Float64Array(FFT_SIZE);
  readonly #spectra = Array.from({ length: 4 }, () => new Float64Array(FFT_SIZE / 2 + 1));
  #filled = WINDOW + 1 - HOP;
  #peakDb = LEAST_PEAK_DB;
  #shape = CLOSED_MOUTH;

  constructor(sampleRate: number) {
    this.#resampler = new StreamResampler(sampleRate, RATE);
  }

  /** Takes mono audio that ends at `endTime`, in seconds, and gives the readings that it completes. */
  push(samples: Float32Array, endTime: number): MouthReading[] {
    const readings: MouthReading[] = [];
    const { reach, fromRate } = this.#resampler;
    const recent = this.#recent;
    const slow = this.#resampler.process(samples);
    for (let i = 0; i < slow.length; i++) {
      recent[this.#filled++] = slow[i];
      if (this.#filled < recent.length) continue;
      // The reading is of the window's middle, and the smoothing lags by about a hop.
      const time = endTime - reach / fromRate - (slow.length - 1 - i + WINDOW / 2 + HOP) / RATE;
      readings.push({ time, ...this.#read() });
      recent.copyWithin(0, HOP);
      this.#filled -= HOP;
    }
    return readings;
  }

  #read(): MouthShape {
    const target = this.#measure();
    const follow = (name: keyof MouthShape): number => {
      const value = this.#shape[name] + SMOOTHING * (target[name] - this.#shape[name]);
      return value > 0.002 ? value : 0;
    };
    this.#shape = { open: follow("open"), wide: follow("wide"), round: follow("round") };
    return this.#shape;
  }

  #measure(): MouthShape {
    const [recent, windowed, window] = [this.#recent, this.#windowed, this.#window];
    let [whole, power, once, twice] = [0, 0, 0, 0];
    for (let i = 0; i < WINDOW; i++) {
      windowed[i] = window[i] * (recent[i + 1] - PRE_EMPHASIS * recent[i]);
      once = windowed[i] + VOWEL_BAND * once;
      twice = once + VOWEL_BAND * twice;
      power += twice * twice;
      whole += windowed[i] * windowed[i];
    }
    const levelDb = 10 * Math.log10(power / WINDOW);
    if (!Number.isFinite(levelDb)) return CLOSED_MOUTH;
    this.#peakDb = Math.max(levelDb, this.#peakDb - PEAK_FALL_DB, LEAST_PEAK_DB);
    const loudness = ramp(levelDb - this.#peakDb, -26, -8);
    if (loudness === 0) return CLOSED_MOUTH;
    this.#predict();
    const [first, second] = this.#formants();
    if (second === undefined) return CLOSED_MOUTH;
    // A hiss is made with the teeth together. It has no low formant, and most of its power lies above the vowels' band.
    const voice = loudness * ramp(first, 1350, 1100) * ramp(power / whole, 0.5, 1.2);
    const jaw = ramp(first, 250, 750);
    return {
      open: voice * (0.2 + 0.8 * jaw),
      wide: voice * ramp(second, 1500, 2100),
      round: voice * ramp(second, 1350, 950) * ramp(first, 800, 600),
    };
  }

  /** By Levinson and Durbin's recursion. */
  #predict(): void {
    const windowed = this.#windowed;
    const predictor = this.#predictor.fill(0);
    const correlations = Array.from({ length: ORDER + 1 }, (_, lag) => {
      let sum = 0;
      for (let i = lag; i < WINDOW; i++) sum += windowed[i] * windowed[i - lag];
      return sum;
    });
    // A floor of noise keeps a pure tone from making it unstable.
    let error = correlations[0] * (1 + 1e-5);
    predictor[0] = 1;
    for (let order = 1; order <= ORDER; order++) {
      let sum = 0;
      for (let i = 0; i < order; i++) sum += predictor[i] * correlations[order - i];
      const reflection = -sum / error;
      for (let i = 0, j = order; i <= j; i++, j--) {
        const low = predictor[i];
        predictor[i] += reflection * predictor[j];
        if (i < j) predictor[j] += reflection * low;
      }
      error *= 1 - reflection * reflection;
    }
  }

  /** In hertz. They are peaks of the envelope's group delay, which parts two that its magnitude would merge. */
  #formants(): number[] {
    const predictor = this.#predictor;
    const [re, im, slopeRe, slopeIm] = this.#spectra;
    this.#fft.forward(predictor, re, im);
    for (let i = 0; i <= ORDER; i++) predictor[i] *= i;
    this.#fft.forward(predictor, slopeRe, slopeIm);
    for (let i = 0; i < re.length; i++) re[i] = -(slopeRe[i] * re[i] + slopeIm[i] * im[i]) / (re[i] ** 2 + im[i] ** 2);
    const formants: number[] = [];
    for (let i = Math.ceil((LOWEST_FORMANT * FFT_SIZE) / RATE); i < re.length - 1; i++) {
      if (re[i] > LEAST_PEAK && re[i] > re[i - 1] && re[i] >= re[i + 1]) formants.push((i * RATE) / FFT_SIZE);
    }
    return formants;
  }
}
