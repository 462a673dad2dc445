import { Random } from "../dsp/random.ts";
import { leftAfter } from "../dsp/smoothing.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import type { ModulatorMessage } from "../protocol/modulation.ts";
import { FIRST_LISTENER_POSE } from "../protocol/space.ts";
import type { Zone } from "../spatial/zones.ts";
import type { Director } from "./director.ts";

type Settings<Type> = Extract<ModulatorMessage, { type: Type }>;

/** What modulators can listen to. */
export interface ModulatorInputs {
  readonly director: Director;
  /** Whether a voice of this class, or of one below it, is being heard. */
  isPlaying(soundClass: number): boolean;
  /** Whether the last block had no sound in it, so that a change need not be ramped. */
  isSilent(): boolean;
  /** Whether a voice has started, and is not paused. */
  isRunning(slot: number): boolean;
  /** Whether a voice has begun, and for one that is scattered whether it sounds. */
  isUnderWay(slot: number): boolean;
  /** A voice has begun with a gate that stays shut. */
  passOver(slot: number): void;
  /** A voice's curve would move. Returns whether it must wait. */
  holdsCurves(slot: number): boolean;
  /** A gate has opened or closed on a voice. */
  switched(slot: number, isOn: boolean): void;
  /** What holds a submix's last block. */
  submix(id: number): { readonly rows: Rows } | undefined;
}

/** Makes one control signal. Each has one parameter, which is `values[id]`. A changed one takes over from `previous`. */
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
  /** The phase in cycles, the value of the random shape, and how far the signal was from the wave when that changed. */
  readonly #state = new Float64Array(3);
  readonly #rampBlocks: number;
  /** Blocks until the signal has joined a changed wave. */
  #joinBlocks = 0;
  #isNew = true;

  constructor({ config, rampBlocks }: Workspace, settings: Settings<"lfo">, previous: Modulator | undefined) {
    this.#shape = settings.shape;
    this.#blockSeconds = FRAMES / config.sampleRate;
    this.#rampBlocks = rampBlocks;
    this.#slew = this.#shape === "sine" || this.#shape === "triangle" ? 2 : 2 / rampBlocks;
    this.#random.seed(config.seed, settings.randomStream);
    this.#state.set([settings.phase ?? 0, 2 * this.#random.next() - 1]);
    if (!(previous instanceof Lfo)) return;
    this.#state[0] = settings.phase ?? previous.#state[0];
    this.#isNew = previous.#isNew;
    this.#joinBlocks = this.#isNew ? 0 : rampBlocks;
  }

  beforeBlock(id: number, _values: Float64Array, signals: Float64Array): void {
    const state = this.#state;
    const phase = state[0];
    let wave = state[1];
    if (this.#shape === "sine") wave = Math.sin(2 * Math.PI * phase);
    else if (this.#shape === "triangle") wave = 1 - 4 * Math.abs(((phase + 0.25) % 1) - 0.5);
    else if (this.#shape === "square") wave = phase < 0.5 ? 1 : -1;
    else if (this.#shape === "sawtooth") wave = 2 * ((phase + 0.5) % 1) - 1;
    if (this.#joinBlocks === this.#rampBlocks) state[2] = signals[id] - wave;
    if (this.#joinBlocks > 0) wave += (state[2] * --this.#joinBlocks) / this.#rampBlocks;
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

  constructor(
    { config }: Workspace,
    inputs: ModulatorInputs,
    settings: Settings<"follower">,
    previous: Modulator | undefined,
  ) {
    const { submix, attack, release } = settings;
    if (previous instanceof Follower) this.#peak[0] = previous.#peak[0];
    this.#source = inputs.submix(submix);
    this.#isGone = () => inputs.submix(submix) !== this.#source;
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

/** How far a mix holds, from 0 to 1: its parameter, or more while the class that it watches is playing. */
export class MixWeight implements Modulator {
  readonly #isHeld: boolean;
  readonly #inputs: ModulatorInputs;
  readonly #soundClass: number;
  /** That of the class, whose id may pass to another. */
  readonly #tenancy: number;
  /** The level, and how far it can rise and fall in a block. */
  readonly #state: Float64Array;

  constructor(
    { config, rampBlocks }: Workspace,
    inputs: ModulatorInputs,
    settings: Settings<"mix">,
    previous: Modulator | undefined,
  ) {
    const stepFor = (seconds: number): number => 1 / Math.max(rampBlocks, (seconds * config.sampleRate) / FRAMES);
    const level = previous instanceof MixWeight ? previous.#state[0] : 0;
    this.#inputs = inputs;
    this.#soundClass = settings.soundClass;
    this.#isHeld = settings.isHeld;
    this.#tenancy = inputs.director.classes.params.tenancy[settings.soundClass] ?? NONE;
    this.#state = Float64Array.of(level, stepFor(settings.fadeIn), stepFor(settings.fadeOut));
  }

  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void {
    const state = this.#state;
    const watched = this.#soundClass;
    const isWatching = watched !== NONE && this.#inputs.director.classes.params.tenancy[watched] === this.#tenancy;
    const holds = this.#isHeld || (isWatching && this.#inputs.isPlaying(watched));
    if (this.#isHeld && this.#inputs.isSilent()) state[0] = 1;
    state[0] = holds ? Math.min(1, state[0] + state[1]) : Math.max(0, state[0] - state[2]);
    signals[id] = Math.max(values[id], state[0]);
  }
}

/** How far the first listener is inside a zone, from 0 to 1. Its parameter is the seconds that this takes at least. */
export class ZoneWeight implements Modulator {
  readonly zone: Zone;
  readonly #inputs: ModulatorInputs;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace, inputs: ModulatorInputs, zone: Zone) {
    this.zone = zone;
    this.#inputs = inputs;
    this.#workspace = workspace;
  }

  beforeBlock(id: number, values: Float64Array, signals: Float64Array): void {
    const { config, rampBlocks } = this.#workspace;
    const { placements } = this.#inputs.director;
    this.zone.weigh(placements.positions, FIRST_LISTENER_POSE);
    const slew = this.#inputs.isSilent() ? 1 : 1 / Math.max(rampBlocks, (values[id] * config.sampleRate) / FRAMES);
    signals[id] = Math.max(signals[id] - slew, Math.min(signals[id] + slew, this.zone.weight[0]));
  }
}
