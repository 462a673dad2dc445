import { createBlock, resetAll } from "../dsp/blocks.ts";
import { DelayLine } from "../dsp/delay-line.ts";
import { earlier } from "../dsp/onsets.ts";
import { Random } from "../dsp/random.ts";
import type { TweenTable } from "../dsp/tween-table.ts";
import { kernelSetup } from "../kernels/effects.ts";
import { BLOCK_FRAMES, MAX_CHANNELS, MAX_EFFECT_PARAMS, type RenderConfig } from "../protocol/limits.ts";
import type { BorrowedPcm, Pcm } from "../protocol/pcm.ts";
import { builtinEffects } from "./builtin/index.ts";
import type { EffectDefinition, EffectProcessor, ParamSpecs, ParamValues, ProcessContext } from "./contract.ts";
import type { Pool, Pooled } from "./pool.ts";

const VALUES = Symbol("values");

/** What `process` is called with. No processor keeps these, so all of one definition share them, and they stay in the cache. */
class Arguments {
  readonly values: Float64Array;
  readonly previousValues: Float64Array;
  readonly params: ParamValues<ParamSpecs>;
  readonly context: { -readonly [Key in keyof ProcessContext]: ProcessContext[Key] };

  constructor(specs: ParamSpecs = {}) {
    const names = Object.keys(specs);
    // With a prototype of their own, the views don't share a shape with another effect's, which would stop inlining.
    const prototype = {};
    // Storing a fraction under a computed name would box it, which is garbage on every block of a tween.
    const getters: PropertyDescriptorMap = {};
    names.forEach((name, index) => {
      getters[name] = {
        enumerable: true,
        get(this: { [VALUES]: Float64Array }): number {
          return this[VALUES][index];
        },
      };
    });
    const viewOf = (values: Float64Array): ParamValues<ParamSpecs> =>
      Object.defineProperties(Object.create(prototype, { [VALUES]: { value: values } }), getters);
    this.values = new Float64Array(names.length);
    this.previousValues = new Float64Array(names.length);
    this.params = viewOf(this.values);
    this.context = { previous: viewOf(this.previousValues), sidechain: undefined };
  }
}

const argumentsOf = new WeakMap<EffectDefinition, Arguments>();

/** An effect or source with its fixed settings. While no slot or voice holds it, it waits in the pool itself. */
export class EffectKind implements Pooled {
  readonly definition: EffectDefinition;
  readonly data: Record<string, unknown>;
  readonly isBuiltIn: boolean;
  readonly arguments: Arguments;
  readonly pool: Pool;
  readonly owner = this;
  readonly channels = 0;
  /** Of its audio settings, and of what its processors share. */
  bytes = 0;
  idleSince = 0;
  readonly #reportIdle: () => void;
  readonly #borrowed: BorrowedPcm[] = [];
  /** The settings whose sounds are being reloaded. */
  readonly #awaited = new Map<string, BorrowedPcm>();
  #sharedBytes = 0;
  #holders = 0;
  #isForgotten = false;

  /** `sounds` has the settings that are loaded sounds. `reportIdle` asks the game to have the kind forgotten. */
  constructor(
    pool: Pool,
    definition: EffectDefinition,
    data: Record<string, unknown>,
    sounds: Record<string, BorrowedPcm | undefined>,
    reportIdle: () => void,
  ) {
    this.pool = pool;
    this.definition = definition;
    this.data = { ...data };
    this.isBuiltIn = builtinEffects.includes(definition);
    this.arguments = argumentsOf.get(definition) ?? new Arguments(definition.params);
    argumentsOf.set(definition, this.arguments);
    this.#reportIdle = reportIdle;
    for (const [setting, spec] of Object.entries(definition.data ?? {})) {
      const sound = sounds[setting];
      if (sound && !sound.filled) this.#awaited.set(setting, sound);
      else if ("audio" in spec) this.#adoptAudio(setting, sound);
    }
    pool.giveBack(this);
  }

  hold(): void {
    if (this.#holders++ === 0) this.pool.take(this, 0);
  }

  /** Give back the holder's processor first. */
  release(): void {
    if (--this.#holders > 0) return;
    if (this.#isForgotten) this.#free();
    else this.pool.giveBack(this);
  }

  /** Takes the sounds that have been reloaded, and returns whether it has them all. Only a holder may ask. */
  gatherSounds(): boolean {
    if (this.#awaited.size > 0) this.#awaited.forEach(this.#adoptIfFilled);
    return this.#awaited.size === 0;
  }

  /** Runs the user's `create` if no processor is idle, so it may throw. */
  take(config: RenderConfig, channels: number): EffectInstance {
    const idle = this.pool.take<EffectInstance>(this, channels);
    if (idle) return idle;
    const instance = new EffectInstance(this, config, channels);
    const growth = ((this.isBuiltIn && instance.processor.sharedBytes) || 0) - this.#sharedBytes;
    this.#sharedBytes += growth;
    this.bytes += growth;
    this.pool.bytes += growth;
    return instance;
  }

  giveBack(instance: EffectInstance): void {
    this.pool.giveBack(instance);
  }

  /** A command that uses it may be on its way, so only the game can end it. */
  dispose(): void {
    this.#reportIdle();
  }

  /** The game will not name it again. It goes with its last holder. */
  forget(): void {
    this.#isForgotten = true;
    if (this.#holders === 0) this.#free();
  }

  readonly #adoptIfFilled = (sound: BorrowedPcm, setting: string): void => {
    if (sound.filled && this.#awaited.delete(setting)) this.#adoptAudio(setting, sound);
  };

  #adoptAudio(setting: string, sound: BorrowedPcm | undefined): void {
    if (sound && this.isBuiltIn) {
      this.data[setting] = sound;
      this.#borrowed.push(sound);
      return;
    }
    // A user's code may keep the arrays, so it gets a copy, although a long one takes milliseconds.
    if (sound)
      this.data[setting] = { sampleRate: sound.sampleRate, channels: sound.channels.map((row) => row.slice()) };
    sound?.release();
    for (const samples of (this.data[setting] as Pcm | undefined)?.channels ?? []) {
      this.bytes += samples.byteLength;
      this.pool.bytes += samples.byteLength;
    }
  }

  #free(): void {
    const { pool } = this;
    pool.take(this, 0);
    for (let channels = 1; channels <= MAX_CHANNELS; channels++) {
      for (let idle = pool.take(this, channels); idle; idle = pool.take(this, channels)) idle.dispose();
    }
    for (const sound of [...this.#borrowed, ...this.#awaited.values()]) sound.release();
    pool.bytes -= this.bytes;
  }
}

/** For each channel count, a block. */
function spareBlocks(): Float32Array[][] {
  const rows = createBlock(MAX_CHANNELS, BLOCK_FRAMES);
  return Array.from({ length: MAX_CHANNELS + 1 }, (_, channels) => rows.slice(0, channels));
}

// For a block that is run in two parts: its second part, and the parameters between the two.
const laterBlocks = /* @__PURE__ */ spareBlocks();
const laterSidechains = /* @__PURE__ */ spareBlocks();
const midway = /* @__PURE__ */ new Float64Array(MAX_EFFECT_PARAMS);

/** Copies the frames from `start` on to the front of a spare block. */
function laterFrames(block: readonly Float32Array[], start: number, spares: Float32Array[][]): Float32Array[] {
  const later = spares[block.length];
  for (let channel = 0; channel < block.length; channel++) {
    for (let i = start; i < BLOCK_FRAMES; i++) later[channel][i - start] = block[channel][i];
  }
  return later;
}

/** A processor, with what the engine keeps for it from block to block. */
export class EffectInstance implements Pooled {
  readonly owner: EffectKind;
  readonly processor: EffectProcessor;
  /** Of its input. */
  readonly channels: number;
  /** Of the block that it works on. */
  readonly width: number;
  readonly latencyFrames: number;
  bytes = 0;
  idleSince = 0;
  readonly #random = new Random();
  /** The parameters as the last block ended. */
  readonly #values: Float64Array;
  /** For each channel of the input, if the processor has latency. */
  readonly #dryLines: DelayLine[];
  #fresh = true;

  constructor(kind: EffectKind, { sampleRate, seed, simd }: RenderConfig, channels: number) {
    this.owner = kind;
    this.channels = channels;
    this.#values = new Float64Array(kind.arguments.values.length);
    this.#random.seed(seed);
    const random = (): number => this.#random.next();
    const { definition, data } = kind;
    this.processor = definition.create({ sampleRate, channels, random, data, ...kernelSetup(simd) });
    if (typeof this.processor?.process !== "function" || typeof this.processor.reset !== "function") {
      throw new TypeError("create must return an object with process and reset methods");
    }
    this.width = Math.max(channels, this.processor.outputChannels ?? 0);
    if (this.width > Math.max(channels, 2)) throw new RangeError("outputChannels can only make stereo of mono");
    this.latencyFrames = Math.max(0, Math.round(this.processor.latencyFrames ?? 0)) | 0;
    const length = this.latencyFrames > 0 ? Math.max(channels, 2) : 0;
    this.#dryLines = Array.from({ length }, () => new DelayLine(this.latencyFrames));
    this.#countBytes();
  }

  dispose(): void {
    this.owner.pool.bytes -= this.bytes;
    if (this.owner.isBuiltIn) this.processor.dispose?.();
  }

  reset(seed: number, stream: number): void {
    this.#random.seed(seed, stream);
    this.processor.reset();
    resetAll(this.#dryLines);
    this.#fresh = true;
  }

  /**
   * Runs the processor with the parameters from `values[first]` on, and returns what it does. Where a tween begins in
   * the middle, the block is run in two parts. It lies `framesAhead` after the one that is being rendered.
   */
  process(
    block: readonly Float32Array[],
    frames: number,
    { values, onsets }: TweenTable,
    first: number,
    sidechain: readonly Float32Array[] | undefined,
    framesAhead = 0,
  ): unknown {
    let onset = 0;
    for (let i = 0; onsets.count > 0 && !this.#fresh && i < this.#values.length; i++) {
      onset = earlier(onset, Math.max(0, onsets.frames[first + i] - framesAhead));
    }
    if (onset === 0 || frames < BLOCK_FRAMES) return this.#processUpTo(block, frames, values, first, sidechain);

    for (let i = 0; i < this.#values.length; i++) {
      const change = onsets.without(first + i, values) - this.#values[i];
      midway[i] = this.#values[i] + (change * onset) / BLOCK_FRAMES;
    }
    const rest = laterFrames(block, onset, laterBlocks);
    const restOfSidechain = sidechain && laterFrames(sidechain, onset, laterSidechains);
    if (this.#processUpTo(block, onset, midway, 0, sidechain) === false) return false;
    const result = this.#processUpTo(rest, BLOCK_FRAMES - onset, values, first, restOfSidechain);
    for (let channel = 0; channel < block.length; channel++) {
      for (let i = onset; i < BLOCK_FRAMES; i++) block[channel][i] = rest[channel][i - onset];
    }
    return result;
  }

  #processUpTo(
    block: readonly Float32Array[],
    frames: number,
    values: Float64Array,
    first: number,
    sidechain: readonly Float32Array[] | undefined,
  ): unknown {
    const shared = this.owner.arguments;
    const last = this.#values;
    for (let i = 0; i < last.length; i++) {
      shared.previousValues[i] = this.#fresh ? values[first + i] : last[i];
      shared.values[i] = last[i] = values[first + i];
    }
    this.#fresh = false;
    shared.context.sidechain = sidechain;
    const result = this.processor.process(block, frames, shared.params, shared.context);
    // It is a view of this mixer's memory, which must be free to go.
    shared.context.sidechain = undefined;
    this.#countBytes();
    return result;
  }

  #countBytes(): void {
    // A user's NaN or infinity counts as nothing, or the total would never recover.
    const bytes = Math.max(0, (this.processor.memoryBytes ?? 0) | 0);
    if (bytes === this.bytes) return;
    this.owner.pool.bytes += bytes - this.bytes;
    this.bytes = bytes;
  }

  /** Delays a block of input by the processor's latency, so that it can be blended with the output without combing. */
  align(block: readonly Float32Array[]): void {
    for (let i = 0; i < block.length; i++) this.#dryLines[i].process(block[i], BLOCK_FRAMES, this.latencyFrames);
  }
}
