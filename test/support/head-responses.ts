// Compares binaural output with the KEMAR responses measured by Bill Gardner and Keith Martin (MIT Media Laboratory).
import { type HeadResponse, KEMAR_RATE, readKemar } from "../../scripts/binaural/kemar.ts";
import { available } from "./requirements.ts";

export const OCTAVES = [250, 500, 1000, 2000, 4000, 8000];
export const LEVEL_LIMIT_DB = 2.5;
export const TIME_LIMIT_SECONDS = 100e-6;

export const headResponsesAvailable = () => available("mysofa2json");

export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

let responses: HeadResponse[] | undefined;

/** All 710. A `direction` is right, up and front, so a listener at rest has it at `{ x: right, y: up, z: -front }`. */
export function headResponses() {
  responses ??= readKemar();
  return responses;
}

/** A few dozen of them: every 30° round the head, at four elevations, and straight up. */
export const someHeadResponses = () =>
  headResponses().filter(({ azimuth, elevation }) => azimuth % 30 === 0 && elevation % 30 === 0);

/** The real and imaginary parts of an impulse response's gain at one frequency. */
function gainAt(samples: Float32Array, hertz: number, rate: number) {
  const step = (2 * Math.PI * hertz) / rate;
  const [cos, sin] = [Math.cos(step), Math.sin(step)];
  let re = 0;
  let im = 0;
  for (let i = samples.length - 1; i >= 0; i--) {
    const turned = re * cos + im * sin;
    im = im * cos - re * sin;
    re = turned + samples[i];
  }
  return [re, im];
}

/** The power of an impulse response's gain at one frequency. */
export function powerAt(samples: Float32Array, hertz: number, rate: number) {
  const [re, im] = gainAt(samples, hertz, rate);
  return re * re + im * im;
}

const diffusePowers = new Map<number, number>();

/** The measured head's power at one frequency, over all its directions, which are about evenly spread. */
function diffusePowerAt(hertz: number) {
  if (!diffusePowers.has(hertz)) {
    diffusePowers.set(hertz, mean(headResponses().map(({ ears }) => powerAt(ears[0], hertz, KEMAR_RATE))));
  }
  return diffusePowers.get(hertz) as number;
}

/** An impulse response's gain for pink noise in the octave about `centre`, relative to a power at each frequency. */
export function octaveDb(samples: Float32Array, centre: number, rate: number, referenceAt = (_hertz: number) => 1) {
  const points = Math.max(12, Math.ceil(centre / 100));
  const frequencies = Array.from({ length: points }, (_, i) => centre * 2 ** ((i + 0.5) / points - 0.5));
  return 10 * Math.log10(mean(frequencies.map((hertz) => powerAt(samples, hertz, rate) / referenceAt(hertz))));
}

/** How many seconds the right ear lags the left: the peak of their cross-correlation from 200 Hz to 1.2 kHz. */
export function timeDifference([left, right]: readonly Float32Array[], rate: number) {
  const cross = Array.from({ length: 21 }, (_, i) => {
    const hertz = 200 + 50 * i;
    const [[a, b], [c, d]] = [gainAt(left, hertz, rate), gainAt(right, hertz, rate)];
    return { speed: 2 * Math.PI * hertz, re: a * c + b * d, im: a * d - b * c };
  });
  let best = { lag: Number.NaN, match: 0 };
  for (let lag = -1e-3; lag <= 1e-3; lag += 4e-6) {
    let match = 0;
    for (const { speed, re, im } of cross) match += re * Math.cos(speed * lag) - im * Math.sin(speed * lag);
    if (match > best.match) best = { lag, match };
  }
  return best.lag;
}

/**
 * `render` gives the left and right impulse responses for a direction, with any delay. The head counts without the
 * colour that all its directions share. After one gain for everything,
 * `earErrorsDb` holds each ear's mean absolute error over the octaves; `timeError` is in seconds.
 */
export async function compareWithHead(render, rate: number, measured = someHeadResponses()) {
  const raw = [];
  for (const { azimuth, elevation, direction, ears } of measured) {
    const heard = await render(direction);
    const errors = ears.map((ear, side) =>
      OCTAVES.map((centre) => octaveDb(heard[side], centre, rate) - octaveDb(ear, centre, KEMAR_RATE, diffusePowerAt)),
    );
    const timeError = Math.abs(timeDifference(heard, rate) - timeDifference(ears, KEMAR_RATE));
    raw.push({ azimuth, elevation, errors, timeError });
  }
  const gainDb = mean(raw.flatMap(({ errors }) => errors.flat()));
  const directions = raw.map(({ errors, ...rest }) => ({
    ...rest,
    earErrorsDb: errors.map((ear) => mean(ear.map((error) => Math.abs(error - gainDb)))),
  }));
  const levelErrors = directions.flatMap(({ earErrorsDb }) => earErrorsDb);
  return {
    directions,
    gainDb,
    meanLevelErrorDb: mean(levelErrors),
    worstLevelErrorDb: Math.max(...levelErrors),
    worstTimeError: Math.max(...directions.map(({ timeError }) => timeError)),
  };
}
