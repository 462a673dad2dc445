import { CHANNELS, writeHarmonics } from "../../src/spatial/binaural/harmonics.ts";
import { type HeadResponse, KEMAR_RATE } from "./kemar.ts";
import {
  angleOf,
  BINS,
  type Complex,
  combine,
  leastSquares,
  minimumPhases,
  polar,
  powerOf,
  SIZE,
  samplesOf,
  spectrumOf,
  sum,
  times,
} from "./maths.ts";

/** What the left ear should hear from one direction. The set is symmetric, so the right ear adds nothing. */
interface Target {
  readonly direction: Float64Array;
  readonly measured: boolean;
  readonly weight: number;
  readonly spectrum: readonly Complex[];
}

const BIN_HERTZ = KEMAR_RATE / SIZE;
/** 172 Hz, just under the 250 Hz octave. The measuring loudspeaker falls away below it. */
const BASS_BIN = 2;
const LOWEST_ELEVATION = -40;
/** Of a direction that was filled in, against a measured one. */
const FILLED_WEIGHT = 0.25;

/** Holds the level below `BASS_BIN`, and the delay too. */
function withBass(spectrum: readonly Complex[]): Complex[] {
  const edge = spectrum[BASS_BIN];
  return spectrum.map((value, bin) =>
    bin < BASS_BIN ? polar(Math.sqrt(powerOf(edge)), (angleOf(edge) * bin) / BASS_BIN) : value,
  );
}

/** Takes out the phase that all directions share: the flight from the loudspeaker, and its own ringing. */
function withoutCommonPhase(spectra: readonly Complex[][]): Complex[][] {
  const turns = Array.from({ length: BINS }, (_, bin) => {
    const [re, im] = [sum(spectra.map((each) => each[bin].re)), sum(spectra.map((each) => each[bin].im))];
    return polar(1, -angleOf({ re, im }));
  });
  return spectra.map((spectrum) => spectrum.map((value, bin) => times(value, turns[bin])));
}

/**
 * Nothing was measured under the lowest ring, where a free fit would swing wildly. Copies of a response from that ring
 * are swung down about the axis through the ears, which leaves the differences between the ears about right.
 */
function filledBelow({ direction: [right, up, front], spectrum }: Target): Target[] {
  const radius = Math.hypot(up, front);
  return [0.6, 0.3, 0].map((share) => {
    const angle = share * Math.atan2(front, -up);
    const direction = Float64Array.of(right, -radius * Math.cos(angle), radius * Math.sin(angle));
    return { direction, measured: false, weight: FILLED_WEIGHT, spectrum };
  });
}

function targetsFrom(responses: readonly HeadResponse[]): Target[] {
  const spectra = withoutCommonPhase(responses.map(({ ears }) => spectrumOf(ears[0]))).map(withBass);
  const measured = responses.map(({ direction }, index) => ({
    direction,
    measured: true,
    weight: 1,
    spectrum: spectra[index],
  }));
  const lowest = measured.filter((_, index) => responses[index].elevation === LOWEST_ELEVATION);
  return [...measured, ...lowest.flatMap(filledBelow)];
}

/** At 48 kHz this makes 104, which the kernel needs no padding for. */
const TAPS = 95;
/** The near ear hears a sound before the middle of the head would, so the filters start this much early. */
const LEAD_FRAMES = 24;
const FADE_IN_FRAMES = 8;
const FADE_OUT_FRAMES = 16;
/** Third order can't follow the phase round a head above this, and the ear no longer does. Only levels are fitted. */
const PHASE_LIMIT_HERTZ = 1800;
const LEVEL_ROUNDS = 3;
/** Errors count for more in quiet directions, down to this share of the mean power. */
const POWER_FLOOR = 0.05;
/** A direction that is further off than this weighs more in the next pass. Most lie in the head's shadow. */
const TOLERATED_DB = 1.3;
const PASSES = 4;
const OCTAVES = [250, 500, 1000, 2000, 4000, 8000];
/** Loudness is that of pink noise between these. */
const LOWEST_HERTZ = 40;
const HIGHEST_HERTZ = 16000;
/** What equal-power panning gives each ear, on average. */
const PANNED_POWER = 0.5;
/** Taps and shares are stored as whole multiples of one over this. */
const UNITY = 32768;

function harmonicsOf(direction: Float64Array): Float64Array {
  const gains = new Float64Array(CHANNELS);
  writeHarmonics(direction, gains);
  return gains;
}

/** Each bin's value for each channel. Where only levels count, a bin takes its first phases from the bin below. */
function fitBins(targets: readonly Target[], meanPowers: readonly number[]): Complex[][] {
  const basis = targets.map(({ direction }) => harmonicsOf(direction));
  let fit: Complex[] = [];
  return meanPowers.map((meanPower, bin) => {
    const powers = targets.map(({ spectrum }) => powerOf(spectrum[bin]));
    const weights = targets.map(({ weight }, index) => weight / Math.sqrt(powers[index] / meanPower + POWER_FLOOR));
    const solve = leastSquares(basis, weights);
    if (bin * BIN_HERTZ < PHASE_LIMIT_HERTZ) {
      fit = solve(targets.map(({ spectrum }) => spectrum[bin]));
      return fit;
    }
    for (let round = 0; round < LEVEL_ROUNDS; round++) {
      const heard = basis.map((row) => combine(row, fit));
      fit = solve(heard.map((value, index) => times(value, { re: Math.sqrt(powers[index] / powerOf(value)), im: 0 })));
    }
    return fit;
  });
}

function trimmed(samples: Float64Array): Float64Array {
  const fade = (share: number): number => Math.sin((Math.PI / 2) * Math.min(1, share)) ** 2;
  return samples
    .slice(0, TAPS)
    .map((sample, i) => sample * fade((i + 1) / FADE_IN_FRAMES) * fade((TAPS - i) / FADE_OUT_FRAMES));
}

/** The share of pink noise's power between two frequencies that gets through. */
function pinkPower(spectrum: readonly Complex[], lowest: number, highest: number): number {
  const edge = (bin: number): number => Math.min(highest, Math.max(lowest, bin * BIN_HERTZ));
  let power = 0;
  for (let bin = Math.floor(lowest / BIN_HERTZ); edge(bin - 0.5) < highest; bin++) {
    power += powerOf(spectrum[bin]) * Math.log(edge(bin + 0.5) / edge(bin - 0.5));
  }
  return power / Math.log(highest / lowest);
}

const loudness = (filter: Float64Array): number => pinkPower(spectrumOf(filter), LOWEST_HERTZ, HIGHEST_HERTZ);

const octaveDb = (spectrum: readonly Complex[], centre: number): number =>
  10 * Math.log10(pinkPower(spectrum, centre / Math.SQRT2, centre * Math.SQRT2));

function responseTo(direction: Float64Array, filters: readonly Float64Array[]): Float64Array {
  const gains = harmonicsOf(direction);
  return filters[0].map((_, i) => sum(filters.map((filter, channel) => filter[i] * gains[channel])));
}

function reweighted(target: Target, filters: readonly Float64Array[]): Target {
  const heard = spectrumOf(responseTo(target.direction, filters));
  const errors = OCTAVES.map((centre) => Math.abs(octaveDb(heard, centre) - octaveDb(target.spectrum, centre)));
  const excess = Math.max(1, sum(errors) / errors.length / TOLERATED_DB);
  return target.measured ? { ...target, weight: target.weight * excess ** 2 } : target;
}

function meanPowersOf(targets: readonly Target[]): number[] {
  return Array.from(
    { length: BINS },
    (_, bin) => sum(targets.map(({ spectrum }) => powerOf(spectrum[bin]))) / targets.length,
  );
}

function fitFilters(targets: readonly Target[]): Float64Array[] {
  const meanPowers = meanPowersOf(targets);
  // The targets have no common phase. This one keeps the resonances that they share short and causal.
  const turns = minimumPhases(meanPowers).map((phase, bin) =>
    polar(1, phase - (2 * Math.PI * bin * LEAD_FRAMES) / SIZE),
  );
  const bins = fitBins(targets, meanPowers);
  return Array.from({ length: CHANNELS }, (_, channel) =>
    trimmed(samplesOf(bins.map((values, bin) => times(values[channel], turns[bin])))),
  );
}

/** One ear's power in each bin, averaged over all directions. The harmonics are orthonormal, so their powers add. */
function diffusePowers(filters: readonly Float64Array[]): number[] {
  const spectra = filters.map(spectrumOf);
  return spectra[0].map((_, bin) => sum(spectra.map((spectrum) => powerOf(spectrum[bin]))));
}

/**
 * Takes out the colour that all directions share, which is mostly the ear canal's resonance and the measuring
 * loudspeaker's weak bass. Every direction gets the same gains, so the differences between the ears stay.
 */
function equalised(targets: readonly Target[], powers: readonly number[]): Target[] {
  // Above the top the loudspeaker fades out, and there is only noise to raise.
  const top = Math.round(HIGHEST_HERTZ / BIN_HERTZ);
  const gains = powers.map((_, bin) => polar(Math.sqrt(PANNED_POWER / powers[Math.min(bin, top)]), 0));
  return targets.map((target) => ({
    ...target,
    spectrum: target.spectrum.map((value, bin) => times(value, gains[bin])),
  }));
}

/** The contents of `kemar-filters.ts`. */
export function designFilters(responses: readonly HeadResponse[]) {
  let targets = targetsFrom(responses);
  targets = equalised(targets, meanPowersOf(targets));
  let filters = fitFilters(targets);
  for (let pass = 1; pass < PASSES; pass++) {
    targets = targets.map((target) => reweighted(target, filters));
    // Third order loses some treble in the fit, which the next one makes up.
    targets = equalised(targets, diffusePowers(filters));
    filters = fitFilters(targets);
  }

  const powers = filters.map(loudness);
  const orderPowers = [0, 1, 2, 3].map((order) => sum(powers.slice(order ** 2, (order + 1) ** 2)));
  const whole = (value: number): number => Math.round(value * UNITY) | 0;
  return {
    sampleRate: KEMAR_RATE,
    unity: UNITY,
    orderShares: orderPowers.map((power) => whole(power / sum(powers))),
    leftEar: filters.map((filter) => Array.from(filter, whole)),
  };
}
