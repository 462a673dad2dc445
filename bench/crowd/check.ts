import { meanProduct, powerDensity, RATE } from "../support/signals.ts";
import { CLIP_AMPLITUDE, CLIP_RATE, CROWD, type CrowdVoice, DISTANCE } from "./scene.ts";

/** The power gain at `hertz` of the filter that an engine gives a voice with this cutoff. */
export type Response = (cutoff: number, hertz: number) => number;

/** Each is measured at eight frequencies across an octave. */
const BANDS = [500, 1000, 2000, 4000, 8000];
/** Half of the voices missing would be 3 dB. The rest is room for interpolation, pan laws and a short sample. */
const TOLERANCE_DB = 1.5;
/** A head's responses colour the sound, and each engine's set in its own way. */
const BINAURAL_TOLERANCE_DB = 8;
/** Equal-power panning around a circle gives 0.47, and no panning 1. */
const MAX_CORRELATION = 0.9;
/** A head delays each direction differently, so the treble at one ear is not like that at the other. */
const MAX_BINAURAL_CORRELATION = 0.35;

export interface Expectation {
  readonly voices?: readonly CrowdVoice[];
  readonly response?: Response;
  readonly binaural?: boolean;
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

/** Compares an engine's output with what the scene must sound like. */
export function checkMix([left, right]: readonly Float32Array[], expectation: Expectation = {}): Verdict {
  const { voices = CROWD, response = butterworth, binaural = false } = expectation;
  let worst = { errorDb: 0, band: 0 };
  for (const band of BANDS) {
    let [heard, expected] = [0, 0];
    for (let step = -3.5; step < 4; step++) {
      const hertz = band * 2 ** (step / 8);
      heard += powerDensity(left, hertz) + powerDensity(right, hertz);
      expected += expectedDensity(voices, response, hertz);
    }
    if (!(heard > 0)) return { ok: false, note: "silent or not finite" };
    const errorDb = 10 * Math.log10(heard / expected);
    if (Math.abs(errorDb) > Math.abs(worst.errorDb)) worst = { errorDb, band };
  }
  if (!(correlationOf(left, right) < MAX_CORRELATION)) return { ok: false, note: "not panned" };
  if (binaural && !(correlationOf(treble(left), treble(right)) < MAX_BINAURAL_CORRELATION)) {
    return { ok: false, note: "not binaural" };
  }
  const tolerance = binaural ? BINAURAL_TOLERANCE_DB : TOLERANCE_DB;
  return { ok: Math.abs(worst.errorDb) < tolerance, note: `${worst.errorDb.toFixed(1)} dB at ${worst.band} Hz` };
}
