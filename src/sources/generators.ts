import type { EffectInstance, EffectKind } from "../effects/instance.ts";
import type { Pool, Pooled } from "../effects/pool.ts";
import type { EffectRack } from "../effects/rack.ts";
import { BROKEN, FRAMES, ROW } from "../kernels/layout.ts";
import { Rows } from "../kernels/rows.ts";
import { messageOf } from "../protocol/errors.ts";
import { MAX_CHANNELS, MAX_STEP, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { EffectColumn } from "../protocol/params.ts";
import { FrameRing } from "./frame-ring.ts";
import type { RateConverter } from "./rate-converter.ts";
import type { Source } from "./source.ts";

/** A processor with the ring that it generates into, which lets a voice's pitch act on it as on any other source. */
class Generator implements Pooled {
  readonly owner: Pool;
  readonly channels: number;
  readonly ring: FrameRing;
  readonly bytes: number;
  instance: EffectInstance | undefined = undefined;
  idleSince = 0;

  constructor(pool: Pool, converter: RateConverter, channels: number) {
    this.owner = pool;
    this.channels = channels;
    this.ring = new FrameRing(converter, channels, (MAX_STEP + 1) * FRAMES + converter.largestMargin + 2);
    this.bytes = 4 * this.ring.words;
    pool.bytes += this.bytes;
  }

  dispose(): void {
    this.ring.dispose();
    this.owner.bytes -= this.bytes;
  }
}

/** Runs the procedural sources. Their parameters lie in the effects' table, and their processors are pooled alike. */
export class Generators {
  readonly #converter: RateConverter;
  readonly #rack: EffectRack;
  readonly #block: Rows;
  // By slot.
  readonly #paramRow = new Int32Array(MAX_VOICE_SLOTS);
  readonly #randomStream = new Int32Array(MAX_VOICE_SLOTS);
  readonly #kinds: (EffectKind | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  readonly #running: (Generator | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });

  constructor(converter: RateConverter, rack: EffectRack) {
    this.#converter = converter;
    this.#rack = rack;
    this.#block = new Rows(converter.workspace.memory, MAX_CHANNELS);
  }

  /** The source that stands for all generators with this many channels. */
  sourceWith(channels: number): Source {
    return new GeneratorSource(this, this.#converter.workspace.config.sampleRate, channels);
  }

  /** Says what a voice that has just been created generates. */
  equip(slot: number, paramRow: number, kind: number, randomStream: number): void {
    this.#rack.lend(paramRow);
    this.#paramRow[slot] = paramRow;
    this.#kinds[slot] = this.#rack.kinds[kind];
    this.#kinds[slot]?.hold();
    this.#randomStream[slot] = randomStream;
  }

  read(slot: number, channels: number, row: number, lead: number): boolean {
    const converter = this.#converter;
    if (this.#kinds[slot]?.gatherSounds() === false) {
      converter.workspace.kernels.clear(row, channels * ROW);
      return true;
    }
    const generator = this.#running[slot] ?? this.#takeGenerator(slot, channels);
    const { ring } = generator;
    converter.plan(slot, FRAMES - lead);
    const needed = converter.span + (converter.margin > 0 ? converter.margin + 1 : 0);
    while (ring.ahead < needed && !ring.ended) {
      // Without pitch it keeps in step with the mixer's blocks, so that a tween finds its frame still to be made.
      this.#generate(slot, generator, converter.margin === 0 ? needed - ring.ahead : FRAMES);
    }
    return ring.play(slot, row, lead);
  }

  close(slot: number): void {
    const generator = this.#running[slot];
    if (generator) {
      if (generator.instance) this.#kinds[slot]?.giveBack(generator.instance);
      generator.instance = undefined;
      this.#rack.pool.giveBack(generator);
    }
    this.#kinds[slot]?.release();
    this.#rack.takeBack(this.#paramRow[slot]);
    this.#running[slot] = this.#kinds[slot] = undefined;
  }

  #takeGenerator(slot: number, channels: number): Generator {
    const { pool } = this.#rack;
    const generator = pool.take<Generator>(pool, channels) ?? new Generator(pool, this.#converter, channels);
    this.#running[slot] = generator;
    generator.ring.reset(0);
    return generator;
  }

  #generate(slot: number, generator: Generator, frames: number): void {
    const { kernels, memory, config } = this.#converter.workspace;
    const { params } = this.#rack;
    const { ring } = generator;
    const { address } = this.#block;
    const row = this.#paramRow[slot];
    kernels.clear(address, ring.channels * ROW);
    params.heard[row] = 1;
    try {
      if (!generator.instance) {
        generator.instance = (this.#kinds[slot] as EffectKind).take(config, ring.channels);
        generator.instance.reset(config.seed, this.#randomStream[slot]);
      }
      const block = this.#block.block(ring.channels);
      ring.ended =
        generator.instance.process(block, frames, params, row * EffectColumn.Count, undefined, ring.ahead) === false;
    } catch (error) {
      this.#fail(slot, generator, `threw "${messageOf(error)}"`);
      return;
    }
    if (kernels.inspect(address, ring.channels) !== BROKEN) ring.write(memory.floats, address, ROW, frames);
    else this.#fail(slot, generator, "put out NaN, infinity or a level above 120 dB");
  }

  #fail(slot: number, generator: Generator, what: string): void {
    const message = `The source "${this.#kinds[slot]?.definition.name}" ${what}, so its voice has ended.`;
    this.#converter.workspace.warn({ code: "effect-failed", message });
    generator.instance?.dispose();
    generator.instance = undefined;
    generator.ring.ended = true;
  }
}

class GeneratorSource implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly #generators: Generators;

  constructor(generators: Generators, sampleRate: number, channels: number) {
    this.#generators = generators;
    this.sampleRate = sampleRate;
    this.channels = channels;
  }

  read(slot: number, row: number, lead: number): boolean {
    return this.#generators.read(slot, this.channels, row, lead);
  }

  close(slot: number): void {
    this.#generators.close(slot);
  }
}
