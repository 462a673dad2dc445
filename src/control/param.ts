import { CURVES, Curve } from "../dsp/tween-table.ts";
import { Command, DEFAULT_RAMP, NONE, Table } from "../protocol/commands.ts";
import { Law } from "../protocol/modulation.ts";
import { checkChoice, checkNumber, checkOptions } from "./check.ts";
import type { Link } from "./link.ts";
import type { Modulator, Signal } from "./modulators.ts";
import { checkTime, isBadTime, NOW, type Time, type When } from "./time.ts";

/** The shape of a tween. `"exponential"` moves by equal ratios, which is how pitch and loudness are heard. */
export type CurveName = (typeof CURVES)[number];

/** For a parameter's `to`. */
export interface TweenOptions {
  /** Seconds that it takes. The default, and the least while sound is passing, is about 16 ms. */
  seconds?: number;
  /** Default `"exponential"` for frequencies and `"linear"` for all else. */
  curve?: CurveName;
  /** When it begins. Default: at once. */
  at?: Time;
}

/** A number that can change while sound plays, without a click. Values outside its range are clamped. */
export interface Param {
  /** The last target that was given. */
  readonly value: number;
  /** Glides to a value in about 16 ms. */
  set(value: number): void;
  /** Tweens from wherever the value is when the tween begins. */
  to(value: number, options?: TweenOptions): void;
  /**
   * Adds a modulator's signal times `depth`, on the render thread. For a frequency the depth is in octaves, and
   * otherwise in the parameter's own unit. `value` stays the centre.
   */
  modulate(modulator: Modulator | string, options: { depth: number }): Modulation;
}

/** A modulator's hold on a parameter. It ends with the parameter's owner. */
export interface Modulation {
  /** In octaves for a frequency, and otherwise in the parameter's own unit. */
  readonly depth: Param;
  /** Fades it out. */
  remove(): void;
}

/** The arguments of a `Modulate` command that depend on its law. */
export interface Following {
  /** Those of lower rank act first. The default is last. */
  rank?: number;
  depth?: number;
  numbers?: readonly number[];
}

export interface ParamRange {
  /** What warnings call it. */
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly unit?: string | undefined;
}

/** A row of one of the renderer's parameter tables, for as long as a handle owns it. */
export class ParamRow {
  readonly link: Link;
  readonly table: number;
  readonly id: number;
  /** Once it is false, the id may be another's. A row with the id `NONE` never had one. */
  owned: boolean;

  constructor(link: Link, table: number, id: number) {
    this.link = link;
    this.table = table;
    this.id = id;
    this.owned = id !== NONE;
  }

  /** Sends a first value, which is not ramped to if the row is not heard yet. */
  begin(column: number, value: number): void {
    if (this.owned) this.link.send(Command.Tween, NOW, this.table, this.id, column, value, DEFAULT_RAMP, Curve.Linear);
  }
}

const DEPTH = { name: "modulation.depth", min: -1e6, max: 1e6 };
/** In seconds. An exponential fade makes most of its change at its loud end, and a shorter one would click there. */
const SHORTEST_STEEP_FADE = 0.05;
const TWEEN_OPTIONS = ["seconds", "curve", "at"];
/** Where the target lies among a `Tween` command's arguments. */
const TARGET = 4;

export class RowParam implements Param {
  readonly #row: ParamRow;
  readonly #needs: ParamRow;
  readonly #column: number;
  readonly #range: ParamRange;
  #value: number;
  /** The `set` command that has not left yet, which the next `set` overwrites. */
  #setAt = 0;
  #setInBatch = -1;

  /** It ignores calls once `row` or `needs` is no longer owned. */
  constructor(row: ParamRow, column: number, range: ParamRange, value: number, needs = row) {
    this.#needs = needs;
    this.#row = row;
    this.#column = column;
    this.#range = range;
    this.#value = value;
  }

  get value(): number {
    return this.#value;
  }

  set(value: number): void {
    if (!this.#aimAt(value)) return;
    const { commands } = this.#row.link;
    if (this.#setInBatch === commands.serial) {
      commands.words[this.#setAt + TARGET] = this.#value;
    } else {
      this.#setAt = this.#send(NOW, DEFAULT_RAMP, this.#defaultCurve());
      this.#setInBatch = commands.serial;
    }
  }

  to(value: number, options: TweenOptions = {}): void {
    const { link } = this.#row;
    const { seconds, curve, at } = checkOptions("to's options", options, TWEEN_OPTIONS);
    const shape = curve === undefined ? this.#defaultCurve() : CURVES.indexOf(checkChoice("curve", curve, CURVES));
    if (!Number.isFinite(seconds ?? 0) || isBadTime(at)) {
      link.ignoreBadValue(this.#range.name);
    } else if (this.#row.owned) {
      const when = checkTime(link, at);
      if (!this.#aimAt(value)) return;
      const isSteep = shape === Curve.Exponential && this.#range.name.endsWith("volume");
      const length = isSteep ? Math.max(SHORTEST_STEEP_FADE, seconds ?? 0) : seconds;
      this.#send(when, length === undefined ? DEFAULT_RAMP : link.framesIn(length), shape);
      this.#setInBatch = -1;
    }
  }

  modulate(modulator: Modulator | string, options: { depth: number }): Modulation {
    const { signal } = this.#row.link.modulators.find("modulator", modulator);
    const depth = checkNumber(
      "depth",
      checkOptions("modulate's options", options, ["depth"]).depth,
      DEPTH.min,
      DEPTH.max,
    );
    return this.follow(signal, this.#range.unit === "Hz" ? Law.Octaves : Law.Add, { depth });
  }

  /** Lets a signal act on it by a `Law`. */
  follow(signal: Signal, law: number, { rank = 1e6, depth = 1, numbers = [] }: Following): Modulation {
    const { link, table, id, owned } = this.#row;
    const { min, max } = this.#range;
    const row = new ParamRow(link, Table.Modulation, owned && this.#needs.owned ? link.modulationIds.take() : NONE);
    const [a = 0, b = 0, c = 0] = numbers;
    if (row.owned) {
      link.modulationRows[row.id] = row;
      link.send(Command.Modulate, row.id, signal.row.id, table, id, this.#column, law, rank, min, max, a, b, c);
    }
    row.begin(0, depth);
    const remove = (): void => {
      if (row.owned) link.send(Command.RemoveModulation, row.id);
      row.owned = false;
    };
    return guardParams({ depth: new RowParam(row, 0, DEPTH, depth, signal.row), remove });
  }

  #aimAt(value: number): boolean {
    if (!this.#row.owned || !this.#needs.owned) return false;
    if (!Number.isFinite(value)) {
      this.#row.link.ignoreBadValue(this.#range.name);
      return false;
    }
    this.#value = Math.max(this.#range.min, Math.min(this.#range.max, value));
    return true;
  }

  #defaultCurve(): number {
    return this.#range.unit === "Hz" ? Curve.Exponential : Curve.Linear;
  }

  #send(when: When, frames: number, curve: number): number {
    const { link, table, id } = this.#row;
    return link.sendTimed(Command.Tween, when, table, id, this.#column, this.#value, frames, curve);
  }
}

/** Gives a handle a parameter that can't be replaced, as `voice.volume = 0.5` would do in plain JavaScript. */
export function defineParam<Handle>(handle: Handle, name: string, get: (this: Handle) => Pick<Param, "set">): void {
  Object.defineProperty(handle, name, {
    get,
    set() {
      throw new TypeError(`${name} can't be assigned. Call ${name}.set(value)`);
    },
  });
}

const guarded = new WeakSet<object>();

/** Does `defineParam` for each parameter of a handle, once. That is slow, so sends and effects wait until they are asked for. */
export function guardParams<Handle extends object>(handle: Handle): Handle {
  if (guarded.has(handle)) return handle;
  guarded.add(handle);
  for (const [name, param] of Object.entries(handle)) {
    if (param instanceof RowParam) defineParam(handle, name, () => param);
  }
  return handle;
}
