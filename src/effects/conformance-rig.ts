import { createBlock } from "../dsp/blocks.ts";
import { Random } from "../dsp/random.ts";
import { BLOCK_FRAMES, rampBlocksAt } from "../protocol/limits.ts";
import type { EffectDefinition, EffectProcessor } from "./contract.ts";

export type Values = Record<string, number>;
type Signal = readonly Float32Array[];

/** What an effect is run with. Whatever `params` and `data` leave out has its default. */
export interface RigSetup {
  readonly sampleRate: number;
  readonly channels: number;
  readonly params?: Readonly<Values>;
  readonly data?: Readonly<Record<string, unknown>>;
}

interface RunOptions {
  /** The lengths of successive blocks, over and over. */
  readonly blockSizes?: readonly number[];
  readonly sidechain?: readonly Float32Array[];
}

/** The values `share` of the way to `targets`. Those in hertz move by octaves. */
function glide(definition: EffectDefinition, values: Values, targets: Values, share: number): Values {
  if (share === 1) return targets;
  const moved = Object.entries(targets).map(([name, target]) => {
    const value = values[name];
    const byOctaves = definition.params?.[name].unit === "Hz" && value > 0 && target > 0;
    return [name, byOctaves ? value * (target / value) ** share : value + (target - value) * share];
  });
  return Object.fromEntries(moved);
}

/** Runs one processor as the renderer does, with no mixer around it. */
export class EffectRig {
  readonly processor: EffectProcessor;
  readonly outputChannels: number;
  readonly #definition: EffectDefinition;
  readonly #sampleRate: number;
  readonly #random = new Random();
  readonly #params: Values = {};
  readonly #previous: Values = {};
  #targets: Values = {};
  #glideBlocksLeft = 0;

  constructor(definition: EffectDefinition, { sampleRate, channels, params, data }: RigSetup) {
    const settings: Record<string, unknown> = {};
    for (const [name, spec] of Object.entries(definition.data ?? {})) {
      settings[name] = data?.[name] ?? ("default" in spec ? spec.default : undefined);
    }
    this.#definition = definition;
    this.#sampleRate = sampleRate;
    this.#start(params);
    const random = (): number => this.#random.next();
    this.processor = definition.create({ sampleRate, channels, maxFrames: BLOCK_FRAMES, random, data: settings });
    this.outputChannels = this.processor.outputChannels ?? channels;
  }

  /** Readies the processor for another sound, as the pool does. */
  reset(params?: Readonly<Values>): void {
    this.#start(params);
    this.processor.reset();
  }

  /** Starts the glide of a parameter's `set`. */
  set(targets: Readonly<Values>): void {
    this.#targets = { ...targets };
    this.#glideBlocksLeft = rampBlocksAt(this.#sampleRate);
  }

  /** Returns the output for `input`, whose channels are repeated if there are too few. */
  run(input: readonly Float32Array[], { blockSizes = [BLOCK_FRAMES], sidechain }: RunOptions = {}): Float32Array[] {
    const length = input[0].length;
    const output = createBlock(this.outputChannels, length);
    const block = createBlock(this.outputChannels, BLOCK_FRAMES);
    const context = { previous: this.#previous, sidechain: sidechain && createBlock(sidechain.length, BLOCK_FRAMES) };
    for (let start = 0, count = 0; start < length; count++) {
      const frames = Math.min(blockSizes[count % blockSizes.length], length - start);
      const load = (from: Signal, to: Signal): void => {
        for (const [channel, samples] of to.entries())
          samples.set(from[channel % from.length].subarray(start, start + frames));
      };
      load(input, block);
      if (sidechain && context.sidechain) load(sidechain, context.sidechain);
      this.#glide();
      this.processor.process(block, frames, this.#params, context);
      for (const [channel, samples] of block.entries()) output[channel].set(samples.subarray(0, frames), start);
      start += frames;
    }
    return output;
  }

  #start(params: Readonly<Values> | undefined): void {
    for (const [name, spec] of Object.entries(this.#definition.params ?? {})) {
      this.#params[name] = params?.[name] ?? spec.default;
    }
    this.#glideBlocksLeft = 0;
    this.#random.seed(1);
  }

  #glide(): void {
    Object.assign(this.#previous, this.#params);
    if (this.#glideBlocksLeft === 0) return;
    Object.assign(this.#params, glide(this.#definition, this.#params, this.#targets, 1 / this.#glideBlocksLeft--));
  }
}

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
