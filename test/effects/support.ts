import { StateVariableFilter } from "../../src/dsp/state-variable-filter.ts";
import { EffectRig } from "../../src/effects/rig.ts";
import { decibels, peak, RATE } from "../support/signals.ts";

/** A running effect, made from the same options as its factory takes. */
export function rig({ definition }, { preset, ...options } = {}, { sampleRate = RATE, channels = 1 } = {}) {
  const params = { ...definition.presets?.[preset], ...options };
  return new EffectRig(definition, { sampleRate, channels, params, data: options });
}

/** The first channel of an effect's output for a mono input. */
export const through = (factory, options, input, setup?) => rig(factory, options, setup).run([input])[0];

export function impulse(seconds: number, rate = RATE) {
  const samples = new Float32Array(Math.round(seconds * rate));
  samples[0] = 1;
  return samples;
}

export const skip = (samples: Float32Array, seconds: number, rate = RATE) =>
  samples.subarray(Math.round(seconds * rate));

export const energy = (samples: Float32Array) => samples.reduce((sum, x) => sum + x * x, 0);

export const join = (...parts: Float32Array[]) => Float32Array.from(parts.flatMap((part) => [...part]));

/** The gain in decibels, at one frequency, of an impulse response. */
export function responseDb(response: Float32Array, hertz: number, rate = RATE) {
  const step = (2 * Math.PI * hertz) / rate;
  const real = response.reduce((sum, x, i) => sum + x * Math.cos(step * i), 0);
  const imaginary = response.reduce((sum, x, i) => sum + x * Math.sin(step * i), 0);
  return decibels(Math.hypot(real, imaginary));
}

export const correlation = (a: Float32Array, b: Float32Array) =>
  a.reduce((sum, x, i) => sum + x * b[i], 0) / Math.sqrt(energy(a) * energy(b));

/** About an octave around `hertz`. */
export function octaveBand(samples: Float32Array, hertz: number, rate = RATE) {
  const band = samples.slice();
  for (let pass = 0; pass < 4; pass++) {
    Object.assign(new StateVariableFilter("bandpass", rate), { frequency: hertz, q: 1 }).process([band], band.length);
  }
  return band;
}

/** RT60, from the time that the energy still to come takes to fall from −5 to −35 dB. */
export function decayTime(response: Float32Array, rate = RATE) {
  const total = energy(response);
  const reaches = (levelDb: number) => {
    let left = total;
    return response.findIndex((x) => {
      left -= x * x;
      return left < total * 10 ** (levelDb / 10);
    });
  };
  return (2 * (reaches(-35) - reaches(-5))) / rate;
}

/** The share of samples beyond one standard deviation in 20 ms, relative to that of Gaussian noise. */
export function echoDensity(response: Float32Array, seconds: number, rate = RATE) {
  const part = skip(response, seconds, rate).subarray(0, 0.02 * rate);
  const deviation = Math.sqrt(energy(part) / part.length);
  return part.filter((x) => Math.abs(x) > deviation).length / part.length / 0.3173;
}

/** The largest error against the direct sum of `[input, response]` pairs, as a share of the peak. */
export function errorOf(output, pairs, stride = 1) {
  let worst = 0;
  for (let frame = 0; frame < output.length; frame += stride) {
    let sum = 0;
    for (const [input, taps] of pairs) {
      const last = Math.min(frame, taps.length - 1);
      for (let tap = Math.max(0, frame - input.length + 1); tap <= last; tap++) sum += taps[tap] * input[frame - tap];
    }
    worst = Math.max(worst, Math.abs(output[frame] - sum));
  }
  return worst / peak(output);
}
