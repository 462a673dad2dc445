import { meanProduct, powerDensity, RATE } from "../support/signals.ts";
import { CLIP_AMPLITUDE, CLIP_RATE, CROWD, type CrowdVoice, DISTANCE } from "./scene.ts";

/** The power gain at `hertz` of the filter that an engine gives a voice with this cutoff. */
export type Response = (cutoff: number, hertz: number) => number;

/** Each is measured at eight frequencies across an octave. */
const BANDS = [500, 1000, 2000, 4000, 8000];
/** Half of the voices missing would be 3 dB. The rest is room for interpolation, pan laws and a short sample. */
const TOLERANCE_DB = 1.5;
/** Equal-power panning around a circle gives 0.47, and no panning 1. */
const MAX_CORRELATION = 0.9;
/** A head delays each direction differently, so the ears' trebles differ: 0.1 at most, against 0.26 or more when panned. */
const MAX_BINAURAL_CORRELATION = 0.18;

export interface Expectation {
  readonly voices?: readonly CrowdVoice[];
  readonly response?: Response;
  /** For a binaural mix, by band: the colour that the engine's head gives to sound from all round. */
  readonly headDb?: readonly number[];
}

export interface Verdict {
  readonly ok: boolean;
  readonly note: string;
}

const treble = (samples: Float32Array): Float32Array =>
  samples.subarray(2).map((x, i) => x - 2 * samples[i + 1] + samples[i]);

const correlationOf = (a: Float32Array, b: Float32Array): number =>
  meanProduct(a, b) / Math.sqrt(meanProduct(a, a) * meanProduct(b, b));

export const warped = (hertz: number): number => Math.tan((Math.PI * hertz) / RATE);

export const butterworth: Response = (cutoff, hertz) => 1 / (1 + (warped(hertz) / warped(cutoff)) ** 4);

/** Over both channels. The voices are uncorrelated, so their powers add. */
function expectedDensity(voices: readonly CrowdVoice[], response: Response, hertz: number): number {
  const power = CLIP_AMPLITUDE ** 2 / 3 / DISTANCE ** 2;
  return voices.reduce(
    (sum, { pitch, lowpass }) => sum + (power * response(lowpass, hertz)) / ((pitch * CLIP_RATE) / 2),
    0,
  );
}

/** By band: how far an engine's output lies from theory, in decibels. */
export function errorsDb([left, right]: readonly Float32Array[], expectation: Expectation): number[] {
  const { voices = CROWD, response = butterworth, headDb } = expectation;
  return BANDS.map((band, index) => {
    let [heard, expected] = [0, 0];
    for (let step = -3.5; step < 4; step++) {
      const hertz = band * 2 ** (step / 8);
      heard += powerDensity(left, hertz) + powerDensity(right, hertz);
      expected += expectedDensity(voices, response, hertz);
    }
    return 10 * Math.log10(heard / expected) - (headDb?.[index] ?? 0);
  });
}

/** Compares an engine's output with what the scene must sound like. */
export function checkMix(channels: readonly Float32Array[], expectation: Expectation = {}): Verdict {
  const [left, right] = channels;
  const errors = errorsDb(channels, expectation);
  if (!errors.every(Number.isFinite)) return { ok: false, note: "silent or not finite" };
  if (!(correlationOf(left, right) < MAX_CORRELATION)) return { ok: false, note: "not panned" };
  if (expectation.headDb && !(correlationOf(treble(left), treble(right)) < MAX_BINAURAL_CORRELATION)) {
    return { ok: false, note: "not binaural" };
  }
  const worst = errors.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
  return { ok: Math.abs(worst) < TOLERANCE_DB, note: `${worst.toFixed(1)} dB at ${BANDS[errors.indexOf(worst)]} Hz` };
}
