import { Random } from "../dsp/random.ts";
import { leftAfter } from "../dsp/smoothing.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Zone } from "../spatial/zones.ts";
import type { Director } from "./director.ts";

/** What modulators can listen to. */
export interface Surroundings {
  readonly director: Director;
  /** Whether a voice of this class, or of one below it, is being heard. */
  isPlaying(soundClass: number): boolean;
  /** Whether the last block had no sound in it, so that a change need not be ramped. */
  isSilent(): boolean;
  /** What holds a submix's last block. */
  submix(id: number): { readonly rows: Rows } | undefined;
}

/** Makes one control signal. Each has one parameter, which is `values[id]`. */
export interface Modulator {
  /** Writes `signals[id]` for the block that is about to be rendered. */
  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void;
  afterBlock?(id: number, values: Float64Array): void;
}

/** A low-frequency oscillator from −1 to 1. Its parameter is its frequency. */
export class Lfo implements Modulator {
  readonly #shape: string;
  readonly #random = new Random();
  readonly #blockSeconds: number;
  /** The furthest that a wave with edges moves in a block. */
  readonly #slew: number;
  /** The phase in cycles, and the value of the random shape. */
  readonly #state = new Float64Array(2);
  #isNew = true;

  constructor({ config, rampBlocks }: Workspace, shape: string, phase: number, stream: number) {
    this.#shape = shape;
    this.#blockSeconds = FRAMES / config.sampleRate;
    this.#slew = shape === "sine" || shape === "triangle" ? 2 : 2 / rampBlocks;
    this.#random.seed(config.seed, stream);
    this.#state.set([phase, 2 * this.#random.next() - 1]);
  }

  beforeBlock(id: number, _values: Float64Array, signals: Float64Array): void {
    const phase = this.#state[0];
    let wave = this.#state[1];
    if (this.#shape === "sine") wave = Math.sin(2 * Math.PI * phase);
    else if (this.#shape === "triangle") wave = 1 - 4 * Math.abs(((phase + 0.25) % 1) - 0.5);
    else if (this.#shape === "square") wave = phase < 0.5 ? 1 : -1;
    else if (this.#shape === "sawtooth") wave = 2 * ((phase + 0.5) % 1) - 1;
    signals[id] = this.#isNew ? wave : Math.max(signals[id] - this.#slew, Math.min(signals[id] + this.#slew, wave));
    this.#isNew = false;
  }

  /** Afterwards, when another modulator may have moved the frequency. */
  afterBlock(id: number, values: Float64Array): void {
    this.#state[0] += values[id] * this.#blockSeconds;
    if (this.#state[0] < 1) return;
    this.#state[0] %= 1;
    this.#state[1] = this.#random.nextInteger() / 2 ** 29 - 1;
  }
}

/** The amplitude of a submix's loudest channel, one block late. */
export class Follower implements Modulator {
  readonly #source: { readonly rows: Rows } | undefined;
  readonly #isGone: () => boolean;
  readonly #channels: number;
  readonly #rise: number;
  readonly #decay: number;
  readonly #peak = new Float64Array(1);

  constructor({ config }: Workspace, around: Surroundings, submix: number, attack: number, release: number) {
    this.#source = around.submix(submix);
    this.#isGone = () => around.submix(submix) !== this.#source;
    this.#channels = config.channels;
    this.#rise = 1 - leftAfter(FRAMES, attack, config.sampleRate);
    this.#decay = leftAfter(FRAMES, release, config.sampleRate);
  }

  beforeBlock(id: number, _values: Float64Array, signals: Float64Array): void {
    signals[id] += (this.#peak[0] - signals[id]) * this.#rise;
    if (signals[id] < 1e-9) signals[id] = 0;
  }

  afterBlock(): void {
    let peak = this.#peak[0] < 1e-9 ? 0 : this.#peak[0] * this.#decay;
    const block = this.#isGone() ? undefined : this.#source?.rows.block(this.#channels);
    for (let channel = 0; block && channel < block.length; channel++) {
      for (let i = 0; i < FRAMES; i++) peak = Math.max(peak, Math.abs(block[channel][i]));
    }
    this.#peak[0] = peak;
  }
}

/** Its parameter itself: a game's own number. */
export class Value implements Modulator {
  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void {
    signals[id] = values[id];
  }
}

/** A mix's hold, from 0 to 1: its parameter, or more while the class that it watches is playing. */
export class PassiveMix implements Modulator {
  readonly #around: Surroundings;
  readonly #soundClass: number;
  /** The level, and how far it can rise and fall in a block. */
  readonly #state: Float64Array;

  constructor({ config, rampBlocks }: Workspace, around: Surroundings, soundClass: number, fades: readonly number[]) {
    this.#around = around;
    this.#soundClass = soundClass;
    this.#state = Float64Array.of(
      0,
      ...fades.map((seconds) => 1 / Math.max(rampBlocks, (seconds * config.sampleRate) / FRAMES)),
    );
  }

  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void {
    const state = this.#state;
    state[0] = this.#around.isPlaying(this.#soundClass)
      ? Math.min(1, state[0] + state[1])
      : Math.max(0, state[0] - state[2]);
    signals[id] = Math.max(values[id], state[0]);
  }
}

/** How far the first listener is inside a zone, from 0 to 1. Its parameter is the seconds that this takes at least. */
export class ZoneHold implements Modulator {
  readonly zone: Zone;
  readonly #around: Surroundings;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace, around: Surroundings, zone: Zone) {
    this.zone = zone;
    this.#around = around;
    this.#workspace = workspace;
  }

  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void {
    const { config, rampBlocks } = this.#workspace;
    const { placements } = this.#around.director;
    this.zone.weigh(placements.listeners.positions, 0);
    const slew = this.#around.isSilent() ? 1 : 1 / Math.max(rampBlocks, (values[id] * config.sampleRate) / FRAMES);
    signals[id] = Math.max(signals[id] - slew, Math.min(signals[id] + slew, this.zone.weight[0]));
  }
}
