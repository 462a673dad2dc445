import { createBlock } from "../dsp/blocks.ts";
import { Random } from "../dsp/random.ts";
import { EffectRig, glide, type RigSetup, type Values } from "./conformance-rig.ts";
import type { EffectDefinition } from "./contract.ts";

type Signal = readonly Float32Array[];

/** An effect under test, with the signals and parameter values to try on it. */
export class Trial {
  readonly definition: EffectDefinition;
  readonly setup: RigSetup;

  constructor(definition: EffectDefinition, setup: RigSetup) {
    this.definition = definition;
    this.setup = setup;
  }

  /** A new processor. */
  start(changes: Values = {}): EffectRig {
    return new EffectRig(this.definition, { ...this.setup, params: { ...this.setup.params, ...changes } });
  }

  /** Each parameter alone at its minimum, and at its maximum. */
  limits(): Values[] {
    return this.#specs().flatMap(([name, { min, max }]) => [{ [name]: min }, { [name]: max }]);
  }

  /** All parameters at their minimum, and all at their maximum. */
  corners(): Values[] {
    const all = (limit: "min" | "max"): Values =>
      Object.fromEntries(this.#specs().map(([name, spec]) => [name, spec[limit]]));
    return [all("min"), all("max")];
  }

  /** What undoes `changes`. */
  undo(changes: Values): Values {
    const changed = this.#specs().filter(([name]) => name in changes);
    return Object.fromEntries(changed.map(([name, spec]) => [name, this.setup.params?.[name] ?? spec.default]));
  }

  /** Five points on the glide from one set of values to another, both ends included. */
  between(from: Values, to: Values): Values[] {
    return [0, 0.25, 0.5, 0.75, 1].map((share) => glide(this.definition, from, to, share));
  }

  silence(seconds: number): Float32Array[] {
    return createBlock(this.setup.channels, Math.ceil(seconds * this.setup.sampleRate));
  }

  /** White, and different on each channel. */
  noise(seconds: number, amplitude: number, seed = 1): Float32Array[] {
    const random = new Random();
    random.seed(seed);
    return this.silence(seconds).map((samples) => samples.map(() => amplitude * (2 * random.next() - 1)));
  }

  /** 100 Hz at half scale, a radian apart from one channel to the next. */
  tone(seconds: number): Float32Array[] {
    const step = (2 * Math.PI * 100) / this.setup.sampleRate;
    return this.silence(seconds).map((samples, channel) => samples.map((_, i) => 0.5 * Math.sin(step * i + channel)));
  }

  #specs(): [string, { default: number; min: number; max: number }][] {
    return Object.entries(this.definition.params ?? {});
  }
}

/** The largest magnitude of `measure` over all channels, from frame `first`. It is NaN if any value is. */
function largest(
  signal: Signal,
  first: number,
  measure: (samples: Float32Array, i: number, channel: number) => number,
): number {
  let most = 0;
  for (const [channel, samples] of signal.entries()) {
    for (let i = first; i < samples.length; i++) most = Math.max(most, Math.abs(measure(samples, i, channel)));
  }
  return most;
}

export function peakOf(signal: Signal, first = 0): number {
  return largest(signal, first, (samples, i) => samples[i]);
}

export function differenceOf(a: Signal, b: Signal): number {
  return largest(a, 0, (samples, i, channel) => samples[i] - b[channel][i]);
}

/** The largest second difference. */
export function sharpnessOf(signal: Signal, first = 2): number {
  return largest(signal, first, (samples, i) => samples[i] - 2 * samples[i - 1] + samples[i - 2]);
}
