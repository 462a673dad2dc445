// Game parameters: numbers and choices that the game sets by name, for the mixer, an emitter or a voice.

import { Command } from "../../protocol/commands.ts";
import { MAX_CURVE_POINTS, RAMP_SECONDS } from "../../protocol/limits.ts";
import { SignalOf } from "../../protocol/modulation.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import {
  actOn,
  type Cell,
  cellsOf,
  type Following,
  guardParams,
  type Modulation,
  type Modulator,
  RowParam,
  Signal,
  type TweenOptions,
  tweenOptions,
} from "../param.ts";
import { type NameIn, type ParameterNames, Part } from "../registry.ts";
import {
  check,
  choice,
  dictionary,
  either,
  type Input,
  list,
  listOf,
  number,
  optional,
  options,
  type Parsed,
  parse,
  type Schema,
  text,
  where,
  wrong,
} from "../schema.ts";
import { type TimeOptions, timeOptions } from "../time/clock.ts";

/** What every voice has without being told, by name. */
export const BUILT_IN_PARAMETERS: ReadonlyMap<unknown, number> = new Map([
  ["distance", SignalOf.Distance],
  ["speed", SignalOf.Speed],
  ["age", SignalOf.Age],
]);

const amount = number(-1e15, 1e15);

export const parameterOptions = options({
  /** Curves and cues name it by this. `"distance"`, `"speed"` and `"age"` are built in. */
  name: where(
    text(),
    "a name other than distance, speed and age, which are built in",
    (name) => !BUILT_IN_PARAMETERS.has(name),
  ),
  /** Makes it a choice among these, and not a number. */
  values: optional(
    where(
      list(text()),
      `a list of 1 to ${MAX_CURVE_POINTS} different names`,
      (all) => all.length > 0 && all.length <= MAX_CURVE_POINTS && new Set(all).size === all.length,
    ),
  ),
  /** For a number. Default 0. */
  min: optional(amount),
  /** For a number. Default 1. */
  max: optional(amount),
  /** What it is until it is set. Default: the first of `values`, or the number nearest to 0. */
  default: optional(either("a number, or one of the values", amount, text())),
  /** For a number: seconds that `set` takes to reach a new value. Default: about 16 ms. */
  glide: optional(number(0, 3600)),
});

/** For `mixer.createParameter`. */
export interface ParameterOptions extends Input<typeof parameterOptions> {}
type Settings = Parsed<typeof parameterOptions>;

/** Values of game parameters, by name. */
export interface ParameterValues extends Readonly<Partial<Record<NameIn<ParameterNames>, number | string>>> {}

export const parameterValues: Schema<ParameterValues, Record<string, number | string>> = dictionary(
  either("a finite number, or one of a parameter's values", number(), text()),
);

/** A game parameter as the mixer, an emitter or a voice has it. */
export interface ParameterValue {
  /** The last target that was given, and not called off. */
  readonly value: number | string;
  /** A number takes the parameter's `glide` to get there, and is clamped to its range. */
  set(value: number | string, options?: TimeOptions): void;
  /** Tweens a number from wherever it is when the tween begins. */
  to(value: number, options?: TweenOptions): void;
}

/** An emitter's or a voice's value of a parameter. Until it is set, it is that of the emitter or the mixer. */
export interface ParameterOverride extends ParameterValue {
  /** Goes back to following the emitter or the mixer. */
  reset(): void;
}

/** One value of a parameter in the renderer. A choice is its number there. */
class HeldValue {
  readonly signal: Signal;
  readonly param: RowParam;
  /** Whether the game has set it. */
  isSet = false;
  isModulated = false;
  /** Whether the last call was one that takes time. */
  #tweens = false;
  readonly #parameter: Parameter;
  readonly #lists: readonly Set<HeldValue>[];
  /** What the last call was to `set`, if it was one with no time. */
  #glidingTo: number | undefined;

  /** It starts at a number, or follows another and is NaN until it is set. It is among `siblings` until it is removed. */
  constructor(core: Core, parameter: Parameter, from: HeldValue | number, siblings = new Set<HeldValue>()) {
    const isCopy = from instanceof HeldValue;
    this.#parameter = parameter;
    this.signal = new Signal(core, { from: isCopy ? from.signal : undefined, jumps: parameter.values !== undefined });
    this.signal.row.holder = parameter;
    const cells = cellsOf([this.signal.row], 0, parameter.range);
    this.param = new RowParam(core, `The parameter "${parameter.name}"`, cells, isCopy ? Number.NaN : from);
    if (!isCopy) this.param.begin();
    this.#lists = [parameter.allHeld, siblings];
    for (const list of this.#lists) list.add(this);
  }

  /** Its value, or `undefined` if only the renderer can tell. */
  get settledAt(): number | undefined {
    const { now, value } = this.param;
    return now === value && !this.#tweens && !this.isModulated ? now : undefined;
  }

  set(target: number, options: TimeOptions | undefined): void {
    const { glide } = this.#parameter.settings;
    // A game that repeats a value on every frame would otherwise never get there.
    if (!glide) this.param.set(target, options);
    else if (options !== undefined) this.param.to(target, { ...parse("set", timeOptions, options), seconds: glide });
    else if (target !== this.#glidingTo) this.param.to(target, { seconds: glide });
    this.#glidingTo = options === undefined ? target : undefined;
    this.#tweens = Boolean(glide);
    this.isSet = true;
  }

  to(target: number, options: TweenOptions | undefined): void {
    this.param.to(target, options);
    this.#glidingTo = undefined;
    this.isSet = this.#tweens = true;
  }

  /** Brings it into the parameter's new range. With `isLost` it takes the default. */
  refit(isLost: boolean): void {
    const { range } = this.#parameter;
    const next = isLost ? range.default : Math.max(range.min, Math.min(range.max, this.param.value));
    if (next !== this.param.value && !Number.isNaN(this.param.value)) this.param.set(next);
    this.#glidingTo = undefined;
  }

  remove(): void {
    if (this.#lists.every((list) => list.delete(this))) this.signal.remove();
  }
}

function checkSettings({ values, ...rest }: Settings): void {
  const { min = 0, max = 1 } = rest;
  const stray = values && (["min", "max", "glide"] as const).find((name) => rest[name] !== undefined);
  if (stray) throw wrong(stray, "left out for a parameter with values", rest[stray]);
  if (max <= min) throw wrong("max", `a number above ${min}`, max, RangeError);
  check("default", optional(values ? choice(values) : number(min, max)), rest.default);
}

/** Something that the game knows and the sound depends on, with its value for the mixer. When it is removed, what follows it holds still. */
export class Parameter extends Part<typeof parameterOptions> implements ParameterValue {
  /** @internal It changes in place, for all of its values. */
  readonly range = { default: 0, min: 0, max: 0 };
  /** @internal */
  readonly held: HeldValue;
  /** @internal The mixer's value, and those of emitters and voices. */
  readonly allHeld = new Set<HeldValue>();
  /** Every value that it has had. Their places stay the same, since playing voices know them by those. */
  readonly #choices: string[] = [];

  /** @internal */
  constructor(core: Core, given: ParameterOptions) {
    super(core.registry, "parameter", "createParameter", parameterOptions, given);
    checkSettings(this.settings);
    this.#setRange(this.settings);
    this.held = new HeldValue(core, this, this.range.default);
  }

  override get name(): string {
    return super.name as string;
  }

  /** What it can be, or `undefined` for a number. */
  get values(): readonly string[] | undefined {
    return this.settings.values;
  }

  get value(): number | string {
    return this.valueFor(this.held.param.value);
  }

  set(value: number | string, options?: TimeOptions): void {
    this.held.set(this.numberFor(value), options);
  }

  to(value: number, options?: TweenOptions): void {
    this.held.to(this.tweenTarget(value), options);
  }

  /** Adds a modulator's signal to the mixer's value of a number, as for any `Param`. */
  modulate(modulator: Modulator | string, options: { depth: number }): Modulation {
    this.tweenTarget(0);
    this.held.isModulated = true;
    return this.held.param.modulate(modulator, options);
  }

  /** @internal The renderer's number for a value. `where` names the value in errors. */
  numberFor(value: number | string, where = `The parameter "${this.name}"`): number {
    if (this.values?.includes(value as string)) return this.#choices.indexOf(value as string);
    if (this.values) throw wrong(where, `one of ${listOf(this.values)}`, value, RangeError);
    if (typeof value === "string") throw wrong(where, "a number", value);
    return value;
  }

  /** @internal */
  valueFor(number: number): number | string {
    return this.values ? this.#choices[number] : number;
  }

  /** @internal */
  tweenTarget(value: number): number {
    if (this.values)
      throw new TypeError(`The parameter "${this.name}" is a choice, and has no values in between. Call set`);
    return value;
  }

  /** @internal */
  protected apply(settings: Settings): void {
    if (!settings.values !== !this.values)
      throw new TypeError("A parameter can't change between a number and a choice. Make another");
    checkSettings(settings);
    this.#setRange(settings);
    for (const held of this.allHeld) {
      const isGone = settings.values?.includes(this.#choices[held.param.value]) === false;
      held.refit(isGone || (held === this.held && !held.isSet));
    }
  }

  /** @internal */
  protected free(): void {
    for (const held of this.allHeld) held.remove();
  }

  #setRange({
    values,
    min = 0,
    max = 1,
    default: first = values?.[0] ?? Math.max(min, Math.min(max, 0)),
  }: Settings): void {
    const choices = this.#choices;
    for (const value of values ?? []) if (!choices.includes(value)) choices.push(value);
    Object.assign(this.range, {
      min,
      max: values ? choices.length - 1 : max,
      default: values ? choices.indexOf(first as string) : first,
    });
  }
}

/** A mixer's game parameters, oldest first. */
export interface MixerParameters extends Iterable<Parameter> {
  /** Throws if there is none with that name. */
  get(name: NameIn<ParameterNames>): Parameter;
}

/** The game parameters of an emitter or a voice. */
export class ParameterOverrides {
  readonly #core: Core;
  readonly #outer: ParameterOverrides | undefined;
  readonly #inner = new Set<ParameterOverrides>();
  /** Weak, since an emitter may outlast the parameters of any number of banks. */
  readonly #values = new WeakMap<Parameter, HeldValue>();
  readonly #handles = new WeakMap<Parameter, ParameterOverride>();
  /** Those of its values that the renderer has. */
  readonly #held = new Set<HeldValue>();
  /** The modulations that follow a parameter as this one has it. */
  #followers: { parameter: Parameter; row: Row }[] = [];
  #isClosed = false;

  /** @internal */
  constructor(core: Core, first: ReadonlyMap<Parameter, number>, outer?: ParameterOverrides) {
    this.#core = core;
    this.#outer = outer;
    if (outer) outer.#inner.add(this);
    for (const [parameter, value] of first)
      this.#values.set(parameter, new HeldValue(core, parameter, value, this.#held));
  }

  /** Throws if the mixer has no such parameter. */
  get(nameOrParameter: NameIn<ParameterNames> | Parameter): ParameterOverride {
    const parameter = this.#core.registry.find("parameter", nameOrParameter, "parameter");
    const handle = this.#handles.get(parameter) ?? this.#makeHandle(parameter);
    this.#handles.set(parameter, handle);
    return handle;
  }

  /** @internal The value that holds here. */
  heldValue(parameter: Parameter): HeldValue {
    return this.#values.get(parameter) ?? this.#outer?.heldValue(parameter) ?? parameter.held;
  }

  /** @internal Makes a cell follow a parameter, whoever sets it from now on. */
  bind(parameter: Parameter, cell: Cell, following: Following, slot: number): void {
    this.#followers.push({
      parameter,
      row: actOn(this.#core, this.heldValue(parameter).signal, cell, following, slot),
    });
  }

  /** @internal Lets go of the modulations that have ended. */
  prune(): void {
    this.#followers = this.#followers.filter(({ row }) => row.owned);
  }

  /** @internal Its owner has gone. What follows its values holds still. */
  close(): void {
    if (this.#outer) this.#outer.#inner.delete(this);
    for (const held of this.#held) held.remove();
    this.#isClosed = true;
  }

  #numberOf(parameter: Parameter): number {
    const own = this.#values.get(parameter)?.param.value ?? Number.NaN;
    if (!Number.isNaN(own)) return own;
    return this.#outer ? this.#outer.#numberOf(parameter) : parameter.held.param.value;
  }

  #makeHandle(parameter: Parameter): ParameterOverride {
    const current = (): number | string => parameter.valueFor(this.#numberOf(parameter));

    // Options are checked first, so that a call that throws leaves it following.
    return guardParams({
      get value() {
        return current();
      },
      set: (value, options) => {
        const target = parameter.numberFor(value);
        if (options !== undefined) parse("set", timeOptions, options);
        this.#own(parameter, target)?.set(target, options);
      },
      to: (value, options = {}) => {
        parse("to", tweenOptions, options);
        this.#own(parameter, parameter.tweenTarget(value))?.to(value, options);
      },
      reset: () => {
        if (this.#isClosed) return;
        const held = this.#values.get(parameter);
        this.#values.delete(parameter);
        if (held) this.#rebind(parameter, parameter.settings.glide ?? 0);
        held?.remove();
      },
    });
  }

  /** Its own value of a parameter, which is made if `target` is worth it. */
  #own(parameter: Parameter, target: number): HeldValue | undefined {
    const { link } = this.#core;
    if (this.#values.has(parameter) || this.#isClosed || parameter.removed) return this.#values.get(parameter);
    if (!Number.isFinite(target)) return void link.ignoreBadValue(`The parameter "${parameter.name}"`);
    const outer = this.heldValue(parameter);
    // The value of an emitter that has gone is no longer in the renderer.
    this.#values.set(
      parameter,
      new HeldValue(this.#core, parameter, outer.signal.row.owned ? outer : this.#numberOf(parameter), this.#held),
    );
    this.#rebind(parameter, 0);
    return this.#values.get(parameter);
  }

  #rebind(parameter: Parameter, seconds: number): void {
    const { link } = this.#core;
    const { row: source } = this.heldValue(parameter).signal;
    const frames = link.framesIn(parameter.values ? 0 : Math.max(RAMP_SECONDS, seconds));
    for (const { row, parameter: followed } of this.#followers) {
      if (followed === parameter && row.owned && source.owned)
        link.send(Command.Rebind, { modulation: row.id, modulator: source.id, frames });
    }
    for (const inner of this.#inner) {
      const own = inner.#values.get(parameter);
      if (own && !(Number.isNaN(own.param.now) && own.signal.row.owned && source.owned)) continue;
      if (own) link.send(Command.RedirectValue, { modulator: own.signal.row.id, from: source.id });
      inner.#rebind(parameter, seconds);
    }
  }
}

const NO_VALUES: ReadonlyMap<Parameter, number> = new Map();

/** Looks up what a `parameters` option names. */
export function planValues(
  { registry }: Core,
  given: Parsed<typeof parameterValues> | undefined,
): ReadonlyMap<Parameter, number> {
  if (!given) return NO_VALUES;
  return new Map(
    Object.entries(given).map(([name, value]) => {
      const parameter = registry.findKey<Parameter>("parameters", name, "parameter");
      const { min, max } = parameter.range;
      return [parameter, Math.max(min, Math.min(max, parameter.numberFor(value, `parameters.${name}`)))];
    }),
  );
}
