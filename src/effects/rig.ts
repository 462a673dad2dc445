import { createBlock } from "../dsp/blocks.ts";
import { Random } from "../dsp/random.ts";
import { kernelSetup } from "../kernels/effects.ts";
import { BLOCK_FRAMES, rampBlocksAt } from "../protocol/limits.ts";
import type { EffectDefinition, EffectProcessor } from "./contract.ts";

export type Values = Record<string, number>;
export type Signal = readonly Float32Array[];

/** What an effect is run with. Whatever `params` and `data` leave out has its default. */
export interface RigSetup {
  readonly sampleRate: number;
  readonly channels: number;
  readonly params?: Readonly<Values>;
  readonly data?: Readonly<Record<string, unknown>>;
  /** @internal False for the plain twins of its kernels. */
  readonly simd?: boolean;
}

/** The values `share` of the way to `targets`. Those in hertz move by octaves. */
export function glide(definition: EffectDefinition, values: Values, targets: Values, share: number): Values {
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

  constructor(definition: EffectDefinition, setup: RigSetup) {
    const { sampleRate, channels, params, data, simd = true } = setup;
    const settings: Record<string, unknown> = {};
    for (const [name, spec] of Object.entries(definition.data ?? {})) {
      settings[name] = data?.[name] ?? ("default" in spec ? spec.default : undefined);
    }
    this.#definition = definition;
    this.#sampleRate = sampleRate;
    this.#start(params);
    const random = (): number => this.#random.next();
    this.processor = definition.create({ sampleRate, channels, random, data: settings, ...kernelSetup(simd) });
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

  /** Returns the output for `input`, whose channels are repeated if there are too few. `blockSizes` go round and round. */
  run(input: Signal, blockSizes: readonly number[] = [BLOCK_FRAMES], sidechain?: Signal): Float32Array[] {
    const length = input[0].length;
    const output = createBlock(this.outputChannels, length);
    const block = createBlock(this.outputChannels, BLOCK_FRAMES);
    for (let start = 0, count = 0; start < length; count++) {
      const frames = Math.min(blockSizes[count % blockSizes.length], length - start);
      const blockOf = (samples: Float32Array): Float32Array => samples.subarray(start, start + frames);
      for (const [channel, samples] of block.entries()) samples.set(blockOf(input[channel % input.length]));
      this.#glide();
      this.processor.process(block, frames, this.#params, {
        previous: this.#previous,
        sidechain: sidechain?.map(blockOf),
      });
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
