import { Command, NONE, Table } from "../protocol/commands.ts";
import { LFO_SHAPES, type ModulatorMessage } from "../protocol/modulation.ts";
import { checkChoice, checkNumber, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import type { Link } from "./link.ts";
import { guardParams, type Param, type ParamRange, ParamRow, RowParam } from "./param.ts";
import type { Submix } from "./submix.ts";

/** One of the renderer's control signals, with its one parameter. */
export class Signal {
  readonly row: ParamRow;
  readonly param: RowParam;

  /** Without a message, the signal is the parameter. */
  constructor(link: Link, message: ModulatorMessage | undefined, range: ParamRange, value: number) {
    this.row = new ParamRow(link, Table.Modulator, link.modulatorIds.take());
    link.send(Command.CreateModulator, this.row.id, message ? link.commands.attach(message) : NONE);
    this.row.begin(0, value);
    this.param = new RowParam(this.row, 0, range, value);
  }

  remove(): void {
    const { link, id, owned } = this.row;
    if (!owned) return;
    this.row.owned = false;
    link.send(Command.RemoveModulator, id);
    link.modulatorIds.free(id);
  }
}

/** A control signal made on the render thread, for any parameter's `modulate`. */
export class Modulator {
  readonly name: string | undefined;
  /** @internal */
  readonly signal: Signal;

  /** @internal */
  constructor(link: Link, name: string | undefined, message: ModulatorMessage, range: ParamRange, value: number) {
    this.name = link.modulators.checkFree(name);
    this.signal = new Signal(link, message, range, value);
    link.modulators.add(name, this);
  }

  /** Its modulations fade out. */
  remove(): void {
    if (this.signal.row.owned) this.signal.row.link.modulators.delete(this.name, this);
    this.signal.remove();
  }
}

/** For `mixer.createLfo`. */
export interface LfoOptions {
  /** `modulate` takes it in place of the LFO. */
  name?: string;
  /** In hertz, up to 50. Default 1. */
  frequency?: number;
  /** Default `"sine"`. `"random"` holds a new value for each cycle. Edges take 16 ms, so that they don't click. */
  waveform?: (typeof LFO_SHAPES)[number];
  /** Where it starts, in cycles. At 0 a sine, triangle or sawtooth is at a rising zero. Default 0. */
  phase?: number;
}

const FREQUENCY = { name: "lfo.frequency", min: 0, max: 50, unit: "Hz" };

/** A low-frequency oscillator, whose signal runs from −1 to 1. */
export class Lfo extends Modulator {
  /** In hertz. */
  readonly frequency: Param;

  /** @internal */
  constructor(core: Core, options: LfoOptions) {
    const {
      name,
      frequency = 1,
      waveform = "sine",
      phase = 0,
    } = checkOptions("createLfo's options", options, ["name", "frequency", "waveform", "phase"]);
    const wave = { shape: checkChoice("waveform", waveform, LFO_SHAPES), phase: checkNumber("phase", phase, 0, 1) % 1 };
    checkNumber("frequency", frequency, FREQUENCY.min, FREQUENCY.max);
    super(core.link, name, { type: "lfo", ...wave, randomStream: core.nextRandomStream() }, FREQUENCY, frequency);
    this.frequency = this.signal.param;
    guardParams(this);
  }
}

/** For `mixer.createFollower`. */
export interface FollowerOptions {
  /** `modulate` takes it in place of the follower. */
  name?: string;
  /** Seconds to rise 63% of the way to a peak. Default 0.01. */
  attack?: number;
  /** Seconds to fall by 63%. Default 0.1. */
  release?: number;
}

export function createFollower(core: Core, source: Submix | string, options: FollowerOptions): Modulator {
  const {
    name,
    attack = 0.01,
    release = 0.1,
  } = checkOptions("createFollower's options", options, ["name", "attack", "release"]);
  const times = { attack: checkNumber("attack", attack, 0, 60), release: checkNumber("release", release, 0, 60) };
  const message = { type: "follower", submix: core.routes.submix("submix", source).id, ...times } as const;
  return new Modulator(core.link, name, message, { name: "follower", min: 0, max: 0 }, 0);
}
