export interface Complex {
  readonly re: number;
  readonly im: number;
}

/** Of every transform here: the length of a measured response. */
export const SIZE = 512;
export const BINS = SIZE / 2 + 1;

const COSINES = Float64Array.from({ length: SIZE }, (_, i) => Math.cos((2 * Math.PI * i) / SIZE));
const SINES = Float64Array.from({ length: SIZE }, (_, i) => Math.sin((2 * Math.PI * i) / SIZE));

export const polar = (size: number, angle: number): Complex => ({
  re: size * Math.cos(angle),
  im: size * Math.sin(angle),
});
export const powerOf = ({ re, im }: Complex): number => re * re + im * im;
export const angleOf = ({ re, im }: Complex): number => Math.atan2(im, re);
export const times = (a: Complex, b: Complex): Complex => ({
  re: a.re * b.re - a.im * b.im,
  im: a.re * b.im + a.im * b.re,
});
export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function spectrumOf(samples: Float32Array | Float64Array): Complex[] {
  return Array.from({ length: BINS }, (_, bin) => {
    let re = 0;
    let im = 0;
    for (let i = 0; i < samples.length; i++) {
      re += samples[i] * COSINES[(bin * i) & (SIZE - 1)];
      im -= samples[i] * SINES[(bin * i) & (SIZE - 1)];
    }
    return { re, im };
  });
}

export function samplesOf(spectrum: readonly Complex[]): Float64Array {
  return Float64Array.from({ length: SIZE }, (_, i) => {
    const terms = spectrum.map(({ re, im }, bin) => {
      const turn = (bin * i) & (SIZE - 1);
      return (bin === 0 || bin === BINS - 1 ? 1 : 2) * (re * COSINES[turn] - im * SINES[turn]);
    });
    return sum(terms) / SIZE;
  });
}

/** The phases of the most compact causal filter that has these powers, by folding the cepstrum. */
export function minimumPhases(powers: readonly number[]): number[] {
  const cepstrum = samplesOf(powers.map((power) => ({ re: Math.log(power) / 2, im: 0 })));
  return spectrumOf(cepstrum.map((value, i) => (i < SIZE / 2 ? 2 * value : 0))).map(({ im }) => im);
}
