// All the numbers of one voice that the game or a curve can move.

import { limitCutoff, VOICE_PARAMS, VoiceColumn } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { actOn, beginValue, cellsOf, guardParams, Modulator, type Param, RowParam, Signal } from "../param.ts";
import { presentTarget } from "../parameters/curves.ts";
import { Parameter, ParameterOverrides } from "../parameters/parameter.ts";
import { cellsByName, type EffectPlan, type Effects, paramsOf, type Running } from "../routing/effects.ts";
import type { Sends } from "../routing/sends.ts";
import type { Layer } from "./layer.ts";
import { BLEND, type LayerPlan, type VoicePlan } from "./plan.ts";

export const PARAM_NAMES = Object.keys(VOICE_PARAMS) as (keyof typeof VOICE_PARAMS)[];
const PARAM_RANGES = Object.values(VOICE_PARAMS);

const sourcesOf = (layers: readonly Layer[]): Running[] =>
  layers.flatMap(({ plan: { recipe }, row, sourceRow = row }) => (recipe ? [{ row: sourceRow, recipe }] : []));

/** A voice's parameters, each made when it is first asked for. They outlast its layers. */
export class VoiceParameters {
  /** For a cue in `"blend"` mode. */
  blend: { readonly signal: Signal; readonly param: Param } | undefined;
  readonly #core: Core;
  #plan: VoicePlan;
  #layers: readonly Layer[];
  /** By column. */
  readonly #builtIn: (RowParam | undefined)[] = [];
  #source: Record<string, RowParam> | undefined;
  #overrides: ParameterOverrides | undefined;
  /** How many of its layers, past and present, the renderer still has, once something must be freed after them. */
  #rowsLeft: number | undefined;

  constructor(core: Core, plan: VoicePlan, layers: readonly Layer[]) {
    this.#core = core;
    this.#plan = plan;
    this.#layers = layers;
  }

  /** Those of its procedural sources. */
  get source(): Record<string, RowParam> {
    this.#source ??= guardParams(paramsOf(this.#core, sourcesOf(this.#layers)));
    return this.#source;
  }

  get overrides(): ParameterOverrides {
    if (this.#overrides) return this.#overrides;
    const { values, emitter } = this.#plan;
    const plays = this.#layers.some(({ row }) => row.owned);
    this.#overrides = new ParameterOverrides(this.#core, plays ? values : new Map(), emitter?.parameters);
    if (plays) this.#freeAfterLayers();
    else this.#overrides.close();
    return this.#overrides;
  }

  builtIn(column: number): Param {
    this.#builtIn[column] ??= this.#makeBuiltIn(column);
    return this.#builtIn[column];
  }

  /** Sends the layers their first values, and makes them follow their curves. */
  begin(effects: Effects, sends: Sends): void {
    const core = this.#core;
    const { settings, values } = this.#plan;
    for (const { row: own } of this.#layers) {
      for (let column = 0; column < PARAM_NAMES.length; column++) {
        const value = settings[PARAM_NAMES[column]];
        if (value !== undefined && !this.#builtIn[column])
          beginValue(core, own, column, limitCutoff(PARAM_RANGES[column], value, core.link.sampleRate));
      }
    }
    this.followCurves(effects, sends);
    // There is room for its first values now, and may be none later.
    if (values.size > 0) void this.overrides;
  }

  /** With `only`, just the curves to those effects, which have new rows. */
  followCurves(effects: Effects, sends: Sends, only?: readonly EffectPlan[]): void {
    const core = this.#core;
    for (const [i, { row: own, plan }] of this.#layers.entries()) {
      for (const { input, target: planned, following } of plan.draw.curves.concat(this.#plan.curves)) {
        const { effect, send } = planned;
        if (only && !(effect && only.includes(effect))) continue;
        const target = presentTarget(planned);
        const row = effect
          ? (this.#layers[i].effects?.rowOf(effect) ?? effects.rowOf(effect, i))
          : send
            ? sends.rowTo(send, i)
            : own;
        // The game has taken the effect out, or removed what the curve follows.
        if (!row || !target || (typeof input === "object" && input.removed)) continue;
        const cell = { ...target, row };
        if (input instanceof Parameter) this.overrides.bind(input, cell, following, own.id);
        else if (input instanceof Modulator) actOn(core, input.signal, cell, following, own.id);
        else actOn(core, input ?? this.#blendSignal(following.numbers?.[1] ?? 0), cell, following, own.id);
      }
    }
  }

  /** The voice has new layers. What the game has set holds, unless the plan now says otherwise than it did. */
  moveTo(plan: VoicePlan, layers: readonly Layer[]): void {
    const [was, wasRunning, running] = [this.#plan, sourcesOf(this.#layers), sourcesOf(layers)];
    const rows = layers.map(({ row }) => row);
    this.#plan = plan;
    this.#layers = layers;
    if (this.#rowsLeft !== undefined) this.#countRows();
    for (const [column, name] of PARAM_NAMES.entries()) {
      this.#builtIn[column]?.moveTo(cellsOf(rows, column, PARAM_RANGES[column]));
      if (plan.settings[name] !== was.settings[name]) this.#builtIn[column]?.configure(plan.settings[name]);
    }
    for (const [parameter, value] of this.#overrides ? plan.values : []) {
      if (value !== was.values.get(parameter)) this.overrides.get(parameter).set(parameter.valueFor(value));
    }
    this.#overrides?.prune();
    const kept = this.#source;
    if (!kept) return;
    const [cells, fresh] = [cellsByName(running), paramsOf(this.#core, running)];
    for (const name of Object.keys(fresh).filter((each) => Object.hasOwn(kept, each))) {
      kept[name].moveTo(cells[name]);
      const before = wasRunning.find(({ recipe }) => name in recipe.values)?.recipe.values[name];
      if (fresh[name].value !== before) kept[name].set(fresh[name].value);
      fresh[name] = kept[name];
    }
    this.#source = guardParams(fresh);
  }

  /** Makes `voice.parameter`, also for a voice whose layers have yet to come. */
  prepareBlend(layers: readonly LayerPlan[]): void {
    const band = layers.flatMap(({ draw }) => draw.curves).find(({ input }) => input === undefined);
    if (band) this.#blendSignal(band.following.numbers?.[1] ?? 0);
  }

  #makeBuiltIn(column: number): RowParam {
    const [name, range] = [PARAM_NAMES[column], PARAM_RANGES[column]];
    const cells = this.#layers.map(({ row }) => ({ row, column, range }));
    const param = new RowParam(this.#core, `voice.${name}`, cells, this.#plan.settings[name] ?? range.default);
    if (column === VoiceColumn.Pan) {
      const isPlaced = ({ row }: Layer): boolean => row.owned && this.#core.poses.isPositional(row.id);
      param.whyIgnored = () => (this.#layers.some(isPlaced) ? "a voice with a position has no pan" : undefined);
    }
    if (column === VoiceColumn.Pitch) {
      const isBus = ({ plan }: Layer): boolean => plan.entry.kind === "bus";
      param.whyIgnored = () => (this.#layers.every(isBus) ? "a bus has no pitch" : undefined);
    }
    return param;
  }

  #blendSignal(firstValue: number): Signal {
    if (this.blend) return this.blend.signal;
    const signal = new Signal(this.#core);
    const value = this.#plan.settings.parameter ?? firstValue;
    const param = new RowParam(this.#core, "voice.parameter", cellsOf([signal.row], 0, BLEND), value).begin();
    this.blend = { signal, param };
    this.#freeAfterLayers();
    return signal;
  }

  #freeAfterLayers(): void {
    if (this.#rowsLeft === undefined) this.#countRows();
  }

  #countRows(): void {
    for (const { row } of this.#layers.filter((layer) => layer.row.owned)) {
      this.#rowsLeft = (this.#rowsLeft ?? 0) + 1;
      row.onReleased = () => {
        this.#rowsLeft = (this.#rowsLeft as number) - 1;
        if (this.#rowsLeft > 0) return;
        this.#overrides?.close();
        this.blend?.signal.remove();
      };
    }
  }
}
