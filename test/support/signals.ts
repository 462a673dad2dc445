export const RATE = 48000;

/** The largest second difference that an action may leave on a 100 Hz sine at half scale. */
export const CLICK_LIMIT = 0.002;

export function sine(hertz: number, seconds: number, { amplitude = 0.5, rate = RATE, phase = 0 } = {}) {
  const length = Math.round(seconds * rate);
  return Float32Array.from({ length }, (_, i) => amplitude * Math.sin((2 * Math.PI * hertz * i) / rate + phase));
}

export function noise(frames: number, { amplitude = 0.5, seed = 1 } = {}) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return Float32Array.from({ length: frames }, () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (amplitude * state) / 2 ** 31;
  });
}

export const decibels = (ratio: number) => 20 * Math.log10(ratio);
export const peak = (samples: Float32Array) => samples.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
export const rms = (samples: Float32Array) => Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / samples.length);

export function maxDifference(a: Float32Array, b: Float32Array) {
  if (a.length !== b.length) throw new Error(`Lengths differ: ${a.length} and ${b.length}`);
  return a.reduce((most, x, i) => Math.max(most, Math.abs(x - b[i])), 0);
}

export function worstSecondDifference(samples: Float32Array) {
  let worst = 0;
  for (let i = 2; i < samples.length; i++) {
    worst = Math.max(worst, Math.abs(samples[i] - 2 * samples[i - 1] + samples[i - 2]));
  }
  return worst;
}

/** The least-squares fit of a tone: its amplitude, and the amplitude of a sine as strong as all that is left. */
export function fitTone(samples: Float32Array, hertz: number, rate = RATE) {
  const step = (2 * Math.PI * hertz) / rate;
  let [ss, cc, sc, xs, xc] = [0, 0, 0, 0, 0];
  samples.forEach((x, i) => {
    const [s, c] = [Math.sin(step * i), Math.cos(step * i)];
    ss += s * s;
    cc += c * c;
    sc += s * c;
    xs += x * s;
    xc += x * c;
  });
  const a = (xs * cc - xc * sc) / (ss * cc - sc * sc);
  const b = (xc * ss - xs * sc) / (ss * cc - sc * sc);
  const rest = samples.map((x, i) => x - a * Math.sin(step * i) - b * Math.cos(step * i));
  return { amplitude: Math.hypot(a, b), residual: rms(rest) * Math.SQRT2 };
}

/** The frequency of a clean tone, from its first and last rising zero crossings. */
export function frequencyOf(samples: Float32Array, rate = RATE) {
  const crossings = [];
  for (let i = 1; i < samples.length; i++) {
    if (samples[i - 1] < 0 && samples[i] >= 0) crossings.push(i - samples[i] / (samples[i] - samples[i - 1]));
  }
  return ((crossings.length - 1) * rate) / (crossings[crossings.length - 1] - crossings[0]);
}
