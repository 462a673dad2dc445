import { LFO_SHAPES, type ModulatorMessage } from "../../protocol/modulation.ts";
import type { Core } from "../core.ts";
import { beginParams, configureParams, Modulator, type Param, paramOptions, type RowParam, Signal } from "../param.ts";
import { nameOption } from "../registry.ts";
import type { Submix } from "../routing/submix.ts";
import { choice, type Input, number, optional, options, type Parsed } from "../schema.ts";

const LFO_PARAMS = {
  /** In hertz, up to 50. Default 1. */
  frequency: { default: 1, min: 0, max: 50, unit: "Hz" },
};

export const lfoOptions = options({
  /** `modulate` takes it in place of the LFO. */
  name: nameOption,
  ...paramOptions(LFO_PARAMS),
  /** Default `"sine"`. `"random"` holds a new value for each cycle. Edges take 16 ms, so that they don't click. */
  waveform: optional(choice(LFO_SHAPES), "sine"),
  /** Where it starts, in cycles. At 0 a sine, triangle or sawtooth is at a rising zero. Default 0. */
  phase: optional(number(0, 1), 0),
});

/** For `mixer.createLfo`. */
export interface LfoOptions extends Input<typeof lfoOptions> {}
type LfoSettings = Parsed<typeof lfoOptions>;

/** A low-frequency oscillator, whose signal runs from −1 to 1. */
export class Lfo extends Modulator<typeof lfoOptions> {
  /** @internal */
  readonly signal: Signal;
  readonly #params: { frequency: RowParam };
  readonly #randomStream: number;

  /** @internal */
  constructor(core: Core, given: LfoOptions) {
    super(core.registry, "modulator", "createLfo", lfoOptions, given);
    this.#randomStream = core.nextRandomStream(this.name && `lfo ${this.name}`);
    this.signal = new Signal(core, this.#messageFor(this.settings.waveform, this.settings.phase));
    this.signal.row.holder = this;
    this.#params = beginParams(core, "lfo", this.signal.row, LFO_PARAMS, this.settings);
  }

  /** In hertz. */
  get frequency(): Param {
    return this.#params.frequency;
  }

  /** @internal */
  protected apply({ waveform }: LfoSettings, changes: Partial<LfoSettings>): void {
    if (changes.waveform || changes.phase !== undefined) this.signal.define(this.#messageFor(waveform, changes.phase));
    configureParams(this.#params, changes);
  }

  #messageFor(shape: LfoSettings["waveform"], phase: number | undefined): ModulatorMessage {
    return { type: "lfo", shape, phase: phase === undefined ? undefined : phase % 1, randomStream: this.#randomStream };
  }
}

export const followerOptions = options({
  /** `modulate` takes it in place of the follower. */
  name: nameOption,
  /** Seconds to rise 63% of the way to a peak. Default 0.01. */
  attack: optional(number(0, 60), 0.01),
  /** Seconds to fall by 63%. Default 0.1. */
  release: optional(number(0, 60), 0.1),
});

/** For `mixer.createFollower`. */
export interface FollowerOptions extends Input<typeof followerOptions> {}
type FollowerSettings = Parsed<typeof followerOptions>;

/** A modulator whose signal is the amplitude of a submix. */
export class Follower extends Modulator<typeof followerOptions> {
  /** @internal */
  readonly signal: Signal;
  readonly #submix: Submix;

  /** @internal */
  constructor(core: Core, submix: Submix | string, given: FollowerOptions) {
    super(core.registry, "modulator", "createFollower", followerOptions, given);
    this.#submix = core.registry.find("submix", submix, "submix");
    this.signal = new Signal(core, this.#messageFor(this.settings));
    this.signal.row.holder = this;
  }

  /** @internal */
  protected apply(settings: FollowerSettings): void {
    if (!this.#submix.removed) this.signal.define(this.#messageFor(settings));
  }

  #messageFor({ attack, release }: FollowerSettings): ModulatorMessage {
    return { type: "follower", submix: this.#submix.row.id, attack, release };
  }
}
