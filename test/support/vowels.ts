import { RATE } from "./signals.ts";

/** The pitch and the first three formants in hertz, after Peterson and Barney's averages (1952), for a man, a woman and a child. */
export const VOWELS = {
  heed: [
    [136, 270, 2290, 3010],
    [235, 310, 2790, 3310],
    [272, 370, 3200, 3730],
  ],
  head: [
    [130, 530, 1840, 2480],
    [223, 610, 2330, 2990],
    [260, 690, 2610, 3570],
  ],
  hod: [
    [124, 730, 1090, 2440],
    [212, 850, 1220, 2810],
    [256, 1030, 1370, 3170],
  ],
  hawed: [
    [129, 570, 840, 2410],
    [216, 590, 920, 2710],
    [263, 680, 1060, 3180],
  ],
  whod: [
    [141, 300, 870, 2240],
    [231, 370, 950, 2670],
    [274, 430, 1170, 3260],
  ],
};

/** Pulses that fall by 6 dB an octave, through a resonator for each formant. Its peak is `amplitude`. */
export function vowel([pitch, ...formants]: number[], seconds: number, { amplitude = 0.5, sampleRate = RATE } = {}) {
  const cycles = (frame: number) => Math.floor((frame * pitch) / sampleRate);
  let samples = Float64Array.from({ length: Math.round(seconds * sampleRate) }, (_, i) => cycles(i) - cycles(i - 1));
  const resonate = (hertz: number, width: number) => {
    const radius = Math.exp((-Math.PI * width) / sampleRate);
    const feedback = 2 * radius * Math.cos((2 * Math.PI * hertz) / sampleRate);
    let [last, before] = [0, 0];
    samples = samples.map((x) => {
      [last, before] = [x + feedback * last - radius ** 2 * before, last];
      return last;
    });
  };
  resonate(0, 200);
  samples = samples.map((x, i) => x - (samples[i - 1] ?? 0));
  for (const hertz of [...formants, formants[2] + 1000, formants[2] + 2000]) {
    if (hertz < sampleRate / 2) resonate(hertz, 50 + hertz / 25);
  }
  const peak = samples.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  return Float32Array.from(samples, (x) => (x * amplitude) / peak);
}
