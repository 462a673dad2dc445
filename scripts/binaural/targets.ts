import { type HeadResponse, KEMAR_RATE } from "./kemar.ts";
import { angleOf, BINS, type Complex, polar, powerOf, SIZE, spectrumOf, sum, times } from "./spectrum.ts";

/** What the left ear should hear from one direction. The set is symmetric, so the right ear adds nothing. */
export interface Target {
  readonly direction: Float64Array;
  readonly measured: boolean;
  readonly weight: number;
  readonly spectrum: readonly Complex[];
}

export const BIN_HERTZ = KEMAR_RATE / SIZE;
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

export function targetsFrom(responses: readonly HeadResponse[]): Target[] {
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
