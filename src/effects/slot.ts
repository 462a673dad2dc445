import type { TweenTable } from "../dsp/tween-table.ts";
import { BROKEN, FRAMES, ROW, SPARE_RAMP } from "../kernels/layout.ts";
import type { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { messageOf } from "../protocol/errors.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { EffectColumn } from "../protocol/params.ts";
import type { EffectProcessor } from "./contract.ts";
import type { EffectInstance, EffectKind } from "./instance.ts";

// A slot's words in kernel memory, which fill one cache line.
const INPUT_METER = 0;
const OUTPUT_METER = 2;
/** The `mix` parameter as the last block ended. */
const LAST_MIX = 4;
/** By channel: output less input on the last frame. */
const GAPS = 8;
export const SLOT_WORDS = GAPS + MAX_CHANNELS;

/** What all slots share. */
export interface SlotContext {
  readonly workspace: Workspace;
  readonly params: TweenTable;
  /** Where a processor works, so that its input is still there if it fails. */
  readonly wet: Rows;
  readonly alignedDry: Rows;
  /** In kernel memory, `SLOT_WORDS` for each slot. */
  readonly words: number;
  /** Whether a processor has been readied ahead of its sound in this block. Any others then wait for the next. */
  hasPrepared: boolean;
  sidechainBlock(submix: number): readonly Float32Array[] | undefined;
}

/** One effect's place in a chain. It fades the effect in and out, blends it, and contains its failures. */
export class EffectSlot {
  readonly id: number;
  chain: number = NONE;
  next: EffectSlot | undefined = undefined;
  instance: EffectInstance | undefined = undefined;
  /** That of its instance, or 0. */
  width = 0;
  sidechain: number = NONE;
  /** The processor's tail and latency. Read here once a block, where a getter that throws is caught. */
  tailFrames = 0;
  bypassed = false;
  /** It is fading out, to be removed. */
  leaving = false;
  /** It is fading out, to come back in another place or with another channel count. */
  dipping = false;
  readonly #context: SlotContext;
  #kind: EffectKind | undefined = undefined;
  #randomStream = 0;
  /**
   * Blocks into the way in, which has two ramps. First the input rises, unheard, so that a delay line holds no sudden
   * start. Then the output is crossfaded with the dry sound.
   */
  #stage = 0;
  #mustReset = true;
  readonly #words: number;
  /** Its processor, while that is fully in, needs no blending, and can resume with the parameters that it has. */
  #steady: EffectProcessor | undefined = undefined;

  constructor(id: number, context: SlotContext) {
    this.id = id;
    this.#context = context;
    this.#words = context.words + SLOT_WORDS * id;
  }

  /** That of its effect, unless that has failed. */
  get name(): string | undefined {
    return this.#kind?.definition.name;
  }

  /** What it has lately made of the level, and the gain of the part of its output that is still the same wave. */
  get gains(): [whole: number, same: number] {
    const [input, , output, likeness] = this.#context.workspace.memory.floats.subarray(this.#words);
    return input > 1e-20 ? [Math.sqrt(output / input), likeness / input] : [1, 1];
  }

  /** Whether none of its output is heard. */
  get isOut(): boolean {
    return this.#stage <= this.#context.workspace.rampBlocks;
  }

  /** A user's effect may make sound of its own, and only its processor can tell. */
  get needsInput(): boolean {
    return this.#kind?.isBuiltIn ?? true;
  }

  get isOn(): boolean {
    return this.#stage > 0;
  }

  open(kind: EffectKind | undefined, randomStream: number, sidechain: number): void {
    kind?.hold();
    this.#kind = kind;
    this.#randomStream = randomStream;
    this.sidechain = sidechain;
    this.bypassed = this.leaving = this.dipping = false;
  }

  /** Lets go of its processor and its kind. */
  close(): void {
    this.unequip();
    this.#kind?.release();
    this.#kind = undefined;
  }

  /**
   * Takes a processor for an input of `channels`, unless it has one or has failed. Returns false if it must wait.
   * `isEarly` says that no sound needs it yet.
   */
  equip(channels: number, isEarly: boolean): boolean {
    if (this.instance || !this.#kind) return true;
    if ((isEarly && this.#context.hasPrepared) || !this.#kind.gatherSounds()) return false;
    this.#context.hasPrepared ||= isEarly;
    try {
      this.instance = this.#kind.take(this.#context.workspace.config, channels);
      this.width = this.instance.width;
      this.#readTail(this.instance);
      if (isEarly) this.#rehearse(this.instance);
    } catch (error) {
      this.#fail(`threw "${messageOf(error)}" when it was created`);
    }
    return true;
  }

  unequip(): void {
    if (this.instance) this.#kind?.giveBack(this.instance);
    this.instance = this.#steady = undefined;
    this.width = this.#stage = 0;
  }

  /** Skips the fades and starts afresh, for when nothing is sounding. */
  settle(): void {
    this.#stage = this.#wanted() ? 2 * this.#context.workspace.rampBlocks : 0;
    this.#mustReset = true;
    this.#steady = undefined;
  }

  /** Works in place on `width` rows from `row` on. */
  process(row: number, width: number): void {
    const { params, wet, workspace } = this.#context;
    const steady = this.#steady;
    if (!steady || params.changed[this.id] || width !== this.width || !this.#wanted()) {
      this.#processInFull(row, width);
      return;
    }
    // With hundreds of effects, most of a slot's cost is in fetching the objects that this way leaves alone.
    workspace.kernels.copyMetered(row, wet.address, width, this.#words + INPUT_METER);
    steady.resume?.(wet.block(width), FRAMES, this.#sidechainBlock());
    this.tailFrames = steady.tailFrames ?? 0;
    if (this.#checkOutput(row, width, width)) this.#deliver(row, width);
  }

  #processInFull(row: number, width: number): void {
    const { workspace, params, wet } = this.#context;
    const { kernels, memory, rampBlocks } = workspace;
    const instance = this.instance;
    const before = this.#stage;
    this.#steady = undefined;
    this.#stage = this.#wanted() ? Math.min(before + 1, 2 * rampBlocks) : this.isOut ? 0 : before - 1;
    if (!instance || this.#stage === 0) return;
    const first = this.id * EffectColumn.Count;
    params.heard[this.id] = 1;

    const words = this.#words;
    if (this.#mustReset || before === 0) kernels.clear(words, SLOT_WORDS);
    kernels.copyMetered(row, wet.address, width, words + INPUT_METER);
    if (before < rampBlocks) this.#scaleByStage(wet.address, width, before, this.#stage);
    if (instance.latencyFrames > 0) kernels.copy(wet.address, this.#context.alignedDry.address, width * ROW);
    try {
      if (this.#mustReset || before === 0) {
        instance.reset(workspace.config.seed, this.#randomStream);
        memory.floats[words + LAST_MIX] = params.values[first + EffectColumn.Mix];
        this.#mustReset = false;
      }
      instance.process(wet.block(instance.width), FRAMES, params, first, this.#sidechainBlock());
      this.#readTail(instance);
    } catch (error) {
      this.#failWhileSounding(`threw "${messageOf(error)}"`, row, width);
      return;
    }
    if (!this.#checkOutput(row, width, instance.width)) return;
    if (instance.width < width) kernels.copy(wet.address, wet.address + ROW, ROW);
    this.#blendByMix(instance, row, width);

    if (before < 2 * rampBlocks || this.#stage < before) {
      this.#scaleByStage(wet.address, width, before - rampBlocks, this.#stage - rampBlocks);
      this.#addRemainder(row, width);
    }
    this.#deliver(row, width);

    const isFullyIn = this.#stage === 2 * rampBlocks && memory.floats[words + LAST_MIX] === 1;
    const canResume = instance.owner.isBuiltIn && instance.processor.resume !== undefined && instance.width === width;
    if (isFullyIn && canResume) this.#steady = instance.processor;
    params.changed[this.id] = 0;
  }

  /** A first block compiles code, and the reset after it touches new pages. Neither is then left for the first sound. */
  #rehearse(instance: EffectInstance): void {
    const { workspace, params, wet } = this.#context;
    workspace.kernels.clear(wet.address, instance.width * ROW);
    instance.process(wet.block(instance.width), FRAMES, params, this.id * EffectColumn.Count, undefined);
    instance.reset(workspace.config.seed, this.#randomStream);
  }

  #sidechainBlock(): readonly Float32Array[] | undefined {
    return this.sidechain === NONE ? undefined : this.#context.sidechainBlock(this.sidechain);
  }

  /** Returns false if the effect has failed. */
  #checkOutput(row: number, width: number, wetWidth: number): boolean {
    const { workspace, wet } = this.#context;
    if (workspace.kernels.inspect(wet.address, wetWidth) !== BROKEN) return true;
    this.#failWhileSounding("put out NaN, infinity or a level above 120 dB", row, width);
    return false;
  }

  /** Puts the wet rows in the input's place. */
  #deliver(row: number, width: number): void {
    const { workspace, wet } = this.#context;
    const { floats } = workspace.memory;
    for (let channel = 0, last = FRAMES - 1; channel < width; channel++, last += ROW) {
      floats[this.#words + GAPS + channel] = floats[wet.address + last] - floats[row + last];
    }
    workspace.kernels.copyMetered(wet.address, row, width, this.#words + OUTPUT_METER);
  }

  #readTail({ processor, latencyFrames }: EffectInstance): void {
    const { tailFrames } = processor;
    if (tailFrames !== undefined) this.tailFrames = tailFrames + latencyFrames;
    else this.tailFrames = (processor.tailSeconds ?? 0) * this.#context.workspace.config.sampleRate + latencyFrames;
  }

  #wanted(): boolean {
    return this.instance !== undefined && !(this.bypassed || this.leaving || this.dipping);
  }

  #scaleByStage(row: number, width: number, from: number, to: number): void {
    const { kernels, memory, rampBlocks } = this.#context.workspace;
    memory.floats[SPARE_RAMP] = Math.max(0, from) / rampBlocks;
    memory.floats[SPARE_RAMP + 1] = Math.max(0, to) / rampBlocks;
    kernels.scale(row, width, SPARE_RAMP);
  }

  /** Adds as much of `dry` to the wet rows as the last scaling took from them. */
  #addRemainder(dry: number, width: number): void {
    const { kernels, memory } = this.#context.workspace;
    memory.floats[SPARE_RAMP] = 1 - memory.floats[SPARE_RAMP];
    memory.floats[SPARE_RAMP + 1] = 1 - memory.floats[SPARE_RAMP + 1];
    kernels.accumulate(dry, this.#context.wet.address, width, SPARE_RAMP);
  }

  #blendByMix(instance: EffectInstance, row: number, width: number): void {
    const { workspace, params, wet, alignedDry } = this.#context;
    const { floats } = workspace.memory;
    floats[SPARE_RAMP] = floats[this.#words + LAST_MIX];
    floats[SPARE_RAMP + 1] = floats[this.#words + LAST_MIX] =
      params.values[this.id * EffectColumn.Count + EffectColumn.Mix];
    if (instance.latencyFrames > 0) instance.align(alignedDry.block(width));
    if (floats[SPARE_RAMP] === 1 && floats[SPARE_RAMP + 1] === 1) return;
    const dry = instance.latencyFrames > 0 ? alignedDry.address : row;
    const cell = this.id * EffectColumn.Count + EffectColumn.Mix;
    const onset = params.onsets.frames[cell];
    if (onset === 0) {
      workspace.kernels.scale(wet.address, width, SPARE_RAMP);
      this.#addRemainder(dry, width);
      return;
    }
    const from = floats[SPARE_RAMP];
    // A modulator moves it all through the block, and the tween from its onset.
    const drift = (params.onsets.before[cell] - from) / FRAMES;
    const step = (floats[SPARE_RAMP + 1] - params.onsets.before[cell]) / (FRAMES - onset);
    for (let offset = 0; offset < width * ROW; offset += ROW) {
      for (let i = 0; i < FRAMES; i++) {
        const mix = from + drift * (i + 1) + step * Math.max(0, i + 1 - onset);
        floats[wet.address + offset + i] =
          mix * floats[wet.address + offset + i] + (1 - mix) * floats[dry + offset + i];
      }
    }
  }

  /** The input plays on, eased over from where the output left off. */
  #failWhileSounding(what: string, row: number, width: number): void {
    const { floats } = this.#context.workspace.memory;
    for (let channel = 0; channel < width; channel++) {
      for (let i = 0; i < FRAMES; i++) {
        floats[row + channel * ROW + i] +=
          floats[this.#words + GAPS + channel] * (0.5 + 0.5 * Math.cos((Math.PI * (i + 1)) / FRAMES));
      }
    }
    this.#fail(what);
  }

  #fail(what: string): void {
    const message = `The effect "${this.name}" ${what}, so it is bypassed.`;
    this.#context.workspace.warn({ code: "effect-failed", message });
    // The processor can't be trusted again, so it does not go back to the pool.
    this.instance?.dispose();
    this.instance = undefined;
    this.close();
  }
}
