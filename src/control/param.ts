import { CURVES, Curve } from "../dsp/tween-curves.ts";
import { Command, DEFAULT_RAMP, NONE } from "../protocol/commands.ts";
import { Law, type ModulatorMessage, SignalOf } from "../protocol/modulation.ts";
import { limitCutoff, type ParamRange, type ParamTable, Table } from "../protocol/params.ts";
import type { Core } from "./core.ts";
import type { Row } from "./link.ts";
import { Part, refuseAssignments } from "./registry.ts";
import { choice, type Input, number, type OptionsSchema, optional, options, parse, type Schema } from "./schema.ts";
import { type Call, IMMEDIATE, Timeline } from "./time/calls.ts";
import { anyNumber, beginCall, isBadTime, type TimeOptions, timeOptions } from "./time/clock.ts";

/** The shape of a tween. `"exponential"` moves by equal ratios, which is how pitch and loudness are heard. */
export type CurveName = (typeof CURVES)[number];

export const tweenOptions = options({
  /** Seconds that it takes. The default, and the least while sound is passing, is about 16 ms. */
  seconds: optional(anyNumber),
  /** Default `"exponential"` for frequencies and `"linear"` for all else. */
  curve: optional(choice(CURVES)),
  ...timeOptions.entries,
});

/** For a parameter's `to`. */
export interface TweenOptions extends Input<typeof tweenOptions> {}

const DEPTH: ParamRange = { default: 0, min: -1e6, max: 1e6 };
const modulateOptions = options({ depth: number(DEPTH.min, DEPTH.max) });

/**
 * A number that can change while sound plays, without a click. Values outside its range are clamped. A call takes the
 * place of those that wait for its own time or a later one.
 */
export interface Param {
  /** The last target that was given, and not called off. */
  readonly value: number;
  /** Glides to a value in about 16 ms. */
  set(value: number, options?: TimeOptions): void;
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

/** The order in which things act on parameters. Zones rank by their priority, from −1,000 to 1,000. */
export const Rank = { OnSignal: -1e6, OnWeight: -1e5, Curve: -1e4, Mix: 1e4, Modulation: 1e6 } as const;

/** How a signal acts on a parameter. */
export interface Following {
  readonly law: number;
  readonly rank: number;
  readonly depth?: number;
  /** The law's `a`, by default 1, `b` and `c`. */
  readonly numbers?: readonly number[];
  /** Makes `a` a function of the signal, as `Reshape` says. */
  readonly curve?: { readonly points: readonly number[]; readonly inOctaves: boolean; readonly frames: number };
}

/** Where the renderer keeps a parameter. That of a layered cue has a cell in each layer. */
export interface Cell {
  readonly row: Row;
  readonly column: number;
  readonly range: ParamRange;
}

export const cellsOf = (rows: readonly Row[], column: number, range: ParamRange): Cell[] =>
  rows.map((row) => ({ row, column, range }));

/** The options that give a table's parameters their first values. */
export function paramOptions<T extends ParamTable>(
  table: T,
): { [Name in keyof T]: ReturnType<typeof optional<Schema<number>>> } {
  const entries = Object.entries(table).map(([name, range]) => [name, optional(number(range.min, range.max))]);
  return Object.fromEntries(entries);
}

function sendTween(
  core: Core,
  call: Call,
  row: Row,
  column: number,
  target: number,
  frames: number,
  curve: number,
): void {
  const tween = core.calls.add(Command.Tween, call, row, column);
  if (!tween) return;
  tween.target = target;
  tween.frames = frames;
  tween.curve = curve;
}

/** Sends a first value, which is not ramped to if the row is not heard yet. */
export function beginValue(core: Core, row: Row, column: number, value: number): void {
  sendTween(core, IMMEDIATE, row, column, value, DEFAULT_RAMP, Curve.Linear);
}

/** In seconds. An exponential fade makes most of its change at its loud end, and a shorter one would click there. */
const SHORTEST_STEEP_FADE = 0.05;

export class RowParam implements Param {
  /** Returns why the parameter does nothing at present, if it doesn't. Calls are then refused with a warning. */
  whyIgnored: (() => string | undefined) | undefined = undefined;
  readonly #core: Core;
  readonly #name: string;
  readonly #targets: Timeline<number, { frames: number; curve: number }>;
  #cells: readonly Cell[];
  /** For each of its modulations: what puts that on its present cells. */
  #modulations: Set<() => void> | undefined;
  /** The `set` command that has not left yet, which the next `set` overwrites. */
  #setAt = 0;
  #setInBatch = -1;
  /** That of its modulations. */
  #rank: number;

  /** `name` is what warnings call it. It ignores calls once none of its rows is owned. */
  constructor(core: Core, name: string, cells: readonly Cell[], value: number) {
    this.#core = core;
    this.#name = name;
    this.#cells = cells;
    this.#rank = cells[0].row.table === Table.Modulator ? Rank.OnSignal : Rank.Modulation;
    this.#targets = new Timeline(core.calls, this.#clamp(cells[0].range, value));
  }

  get value(): number {
    return this.#targets.last;
  }

  /** As of `mixer.time`. */
  get now(): number {
    return this.#targets.now;
  }

  /** That of its first row. */
  get cell(): Cell {
    return this.#cells[0];
  }

  /** Sends its first value. */
  begin(): this {
    for (const { row, column } of this.#cells) beginValue(this.#core, row, column, this.value);
    return this;
  }

  /** Takes what an option may be: infinite for a cutoff, or `undefined` for the default. */
  configure(value = this.#cells[0].range.default): void {
    this.set(this.#clamp(this.#cells[0].range, value));
  }

  set(value: number, options?: TimeOptions): void {
    const { commands } = this.#core.link;
    if (options !== undefined) this.to(value, parse("set", timeOptions, options));
    else if (!this.#accepts(value)) return;
    else if (this.#setInBatch === commands.serial) {
      const target = this.#clamp(this.#cells[0].range, value);
      Command.Tween.at(commands.words, this.#setAt).target = target;
      this.#targets.note(IMMEDIATE, target);
    } else {
      this.#setAt = commands.length;
      this.#send(IMMEDIATE, value, DEFAULT_RAMP, this.#defaultCurve());
      if (this.#cells.length === 1) this.#setInBatch = commands.serial;
    }
  }

  to(value: number, options: TweenOptions = {}): void {
    const { link } = this.#core;
    const tween = parse("to", tweenOptions, options);
    const { seconds } = tween;
    if (!Number.isFinite(seconds ?? 0) || isBadTime(tween.at)) link.ignoreBadValue(this.#name);
    else if (this.#accepts(value)) {
      const curve = tween.curve === undefined ? this.#defaultCurve() : CURVES.indexOf(tween.curve);
      const isSteep = curve === Curve.Exponential && this.#cells[0].range.unit === "gain";
      const length = isSteep ? Math.max(SHORTEST_STEEP_FADE, seconds ?? 0) : seconds;
      const frames = length === undefined ? DEFAULT_RAMP : link.framesIn(length);
      this.#send(beginCall(this.#core, this.#name, tween), value, frames, curve);
      this.#setInBatch = -1;
    }
  }

  modulate(modulator: Modulator | string, options: { depth: number }): Modulation {
    const { signal } = this.#core.registry.find("modulator", modulator, "modulator");
    const { depth } = parse("modulate", modulateOptions, options);
    const core = this.#core;
    const following = { law: this.cell.range.unit === "Hz" ? Law.Octaves : Law.Add, rank: this.#rank, depth };
    core.link.checkRoom(Table.Modulation, this.#cells.filter(({ row }) => row.owned).length);
    const begin = (): Row[] => this.#cells.map((cell) => actOn(core, signal, cell, following));
    let rows = begin();
    const depthParam = new RowParam(core, "modulation.depth", cellsOf(rows, 0, DEPTH), depth);
    depthParam.#rank = this.#rank;
    const move = (): void => {
      rows = begin();
      depthParam.moveTo(cellsOf(rows, 0, DEPTH));
    };
    const remove = (): void => {
      this.#modulations?.delete(move);
      for (const row of rows) removeModulation(core, row);
    };
    this.#modulations ??= new Set();
    this.#modulations.add(move);
    return guardParams({ depth: depthParam, remove });
  }

  /** Goes on in new cells, with its tween, the calls that wait, and its modulations. */
  moveTo(cells: readonly Cell[]): void {
    const core = this.#core;
    const from = this.#cells.find(isOwned);
    this.#cells = cells;
    this.#setInBatch = -1;
    for (const { row, column, range } of cells.filter(isOwned)) {
      const target = { table: row.table, row: row.id, column };
      if (from) core.link.send(Command.CopyValue, { ...target, fromRow: from.row.id, fromColumn: from.column });
      else beginValue(core, row, column, this.#clamp(range, this.now));
      for (const { call, value, how } of this.#targets.waiting)
        sendTween(core, call, row, column, this.#clamp(range, value), how.frames, how.curve);
    }
    for (const move of this.#modulations ?? []) move();
  }

  #accepts(value: number): boolean {
    const { link } = this.#core;
    if (!this.#cells.some(isOwned)) return false;
    const why = this.whyIgnored?.();
    if (why) link.warnOnce("bad-value", `${this.#name} keeps its last value: ${why}.`);
    else if (!Number.isFinite(value)) link.ignoreBadValue(this.#name);
    return !why && Number.isFinite(value);
  }

  #clamp(range: ParamRange, value: number): number {
    return limitCutoff(range, Math.max(range.min, Math.min(range.max, value)), this.#core.link.sampleRate);
  }

  #defaultCurve(): number {
    return this.#cells[0].range.unit === "Hz" ? Curve.Exponential : Curve.Linear;
  }

  #send(call: Call, value: number, frames: number, curve: number): void {
    for (const { row, column, range } of this.#cells) {
      sendTween(this.#core, call, row, column, this.#clamp(range, value), frames, curve);
    }
    this.#targets.note(
      call,
      this.#clamp(this.#cells[0].range, value),
      call === IMMEDIATE ? undefined : { frames, curve },
    );
  }
}

const isOwned = ({ row }: Cell): boolean => row.owned;

/** Makes the parameters of a table for a new row, and sends their first values. `owner` is what warnings call it. */
export function beginParams<T extends ParamTable>(
  core: Core,
  owner: string,
  row: Row,
  table: T,
  values: { readonly [Name in keyof T]?: number | undefined },
): Record<keyof T, RowParam> {
  const params = Object.entries(table).map(([name, range], column) => [
    name,
    new RowParam(core, `${owner}.${name}`, [{ row, column, range }], values[name] ?? range.default).begin(),
  ]);
  return Object.fromEntries(params);
}

/** Sets the parameters that a `configure` names. `muted` stands for the one that is 0 while muted. */
export function configureParams(params: Record<string, RowParam>, changes: Readonly<Record<string, unknown>>): void {
  for (const [name, param] of Object.entries(params))
    if (name in changes) param.configure(changes[name] as number | undefined);
  if ("muted" in changes) params.unmuted.set(changes.muted ? 0 : 1);
}

/** Makes the members of a plain object, such as its parameters, refuse to be assigned. */
export function guardParams<Handle extends object>(handle: Handle): Handle {
  refuseAssignments(handle, Object.keys(handle), () => "It is fixed");
  return handle;
}

/** One of the renderer's control signals, with its one parameter in column 0. */
export class Signal {
  readonly row: Row;
  /** Whether the signal is the parameter. What follows such a one holds still when it is removed. */
  readonly isValue: boolean;
  readonly #core: Core;

  /** A value stands for `from` until its first tween begins. One that `jumps` stands for a choice. */
  constructor(core: Core, settings: ModulatorMessage | { from?: Signal | undefined; jumps?: boolean } = {}) {
    this.#core = core;
    this.row = core.link.takeRow(Table.Modulator);
    this.isValue = !("type" in settings);
    if ("type" in settings) this.define(settings);
    else
      core.link.send(Command.CreateValue, {
        modulator: this.row.id,
        from: settings.from?.row.id ?? NONE,
        jumps: settings.jumps ?? false,
      });
  }

  define(settings: ModulatorMessage): void {
    this.#core.link.send(Command.DefineModulator, { modulator: this.row.id, settings });
  }

  remove(): void {
    this.#core.link.send(Command.RemoveModulator, { modulator: this.row.id });
    this.#core.link.release(this.row);
  }
}

/** Makes a modulation, whose one parameter is its depth. `slot` is the voice whose curve it is, and a number is a `SignalOf` that. */
export function actOn(
  core: Core,
  signal: Signal | number,
  { row: target, column, range }: Cell,
  following: Following,
  slot = NONE,
): Row {
  const { link } = core;
  const { law, rank, depth = 1, numbers: [a = 1, b = 0, c = 0] = [] } = following;
  const isSignal = signal instanceof Signal;
  const row = link.takeRow(Table.Modulation, target, isSignal && !signal.isValue ? signal.row : undefined);
  if (!row.owned) return row;
  const modulator = isSignal ? signal.row.id : signal;
  const bounds = { min: range.min, max: limitCutoff(range, range.max, link.sampleRate) };
  const ids = { modulation: row.id, modulator, slot, table: target.table, row: target.id, column };
  link.send(Command.Modulate, { ...ids, ...bounds, law, rank, a, b, c });
  if (following.curve) reshape(core, row, following);
  beginValue(core, row, 0, depth);
  return row;
}

function reshape({ link }: Core, { id: modulation }: Row, { numbers: [a = 1] = [], curve }: Following): void {
  const { points = [], inOctaves = false, frames = 0 } = curve ?? {};
  link.send(Command.Reshape, { modulation, a, inOctaves, frames, points: [points] });
}

function removeModulation({ link }: Core, row: Row): void {
  if (row.owned) link.send(Command.RemoveModulation, { modulation: row.id });
  row.disown();
}

/** A control signal made on the render thread, for any parameter's `modulate`. When it is removed, its modulations fade out. */
export abstract class Modulator<S extends OptionsSchema = OptionsSchema> extends Part<S> {
  /** @internal */
  abstract readonly signal: Signal;

  /** @internal */
  protected free(): void {
    this.signal.remove();
  }
}

/** A hold on one parameter. Without a signal of its own it follows that of its mix or zone. */
export type Adjustment = readonly [cell: Cell, following: Following, signal?: Signal];

const isAlike = ([cell, following, signal]: Adjustment, other: Adjustment): boolean =>
  cell.row === other[0].row &&
  cell.column === other[0].column &&
  following.law === other[1].law &&
  following.rank === other[1].rank &&
  signal === other[2];

/** The parameters that a mix, a zone or a set of curves acts on. */
export class Adjustments {
  readonly #core: Core;
  readonly #signal: Signal | number;
  #held: { adjustment: Adjustment; row: Row }[] = [];

  static checkRoom({ link }: Core, ...lists: (readonly unknown[] | undefined)[]): void {
    link.checkRoom(
      Table.Modulation,
      lists.reduce((count, list) => count + (list?.length ?? 0), 0),
    );
  }

  constructor(core: Core, adjustments: readonly Adjustment[], signal: Signal | number = SignalOf.Nothing) {
    this.#core = core;
    this.#signal = signal;
    this.replace(adjustments);
  }

  /** A hold that is still wanted glides to its new numbers, since two that crossfaded would let go in between. */
  replace(adjustments: readonly Adjustment[]): void {
    const old = this.#held;
    this.#held = adjustments.map((adjustment) => {
      const [cell, following, signal = this.#signal] = adjustment;
      const index = old.findIndex((held) => held.row.owned && isAlike(adjustment, held.adjustment));
      if (index < 0) return { adjustment, row: actOn(this.#core, signal, cell, following) };
      const [{ row }] = old.splice(index, 1);
      reshape(this.#core, row, following);
      return { adjustment, row };
    });
    for (const { row } of old) removeModulation(this.#core, row);
  }
}
