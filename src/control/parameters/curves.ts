// Curves, by which game parameters move the parameters of the sound.

import { MAX_CURVE_POINTS } from "../../protocol/limits.ts";
import { Law } from "../../protocol/modulation.ts";
import { EffectColumn, type ParamRange, type ParamTable, VOLUME } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { type Adjustment, type Following, type Modulator, Rank } from "../param.ts";
import { handleOrName } from "../registry.ts";
import { type EffectPlan, MIX } from "../routing/effects.ts";
import {
  check,
  either,
  type Input,
  list,
  listOf,
  mistake,
  number,
  optional,
  options,
  type Parsed,
  pair,
  text,
  where,
  wrong,
} from "../schema.ts";
import { BUILT_IN_PARAMETERS, Parameter } from "./parameter.ts";

export const parameterOrName = handleOrName<Parameter>("parameter");

const curveOptions = options({
  /** The game parameter or the modulator that it follows. A voice also has `"distance"` in metres, `"speed"` in metres a second and `"age"` in seconds. */
  by: handleOrName<Parameter | Modulator>("parameter", "modulator"),
  /** What it moves, such as `"volume"`, `"sends.reverb"`, or `"effects.delay.time"` with an effect's type or index. */
  target: text(),
  /** Pairs of the parameter's value and the target's. Numbers come in rising order, and beyond the ends the curve is level. */
  points: where(
    list(
      pair(
        "a pair of the parameter's value and the target's",
        either("a number, or one of the parameter's values", number(), text()),
        number(),
      ),
    ),
    `a list of 1 to ${MAX_CURVE_POINTS} points`,
    ({ length }) => length > 0 && length <= MAX_CURVE_POINTS,
  ),
});

/** Makes a parameter of the sound depend on one of the game's. */
export interface CurveOptions extends Input<typeof curveOptions> {}
export type CurveSettings = Parsed<typeof curveOptions>;

export const curveList = optional(list(curveOptions));

/** What curves can reach. */
export interface Reach {
  readonly params: ParamTable;
  readonly effects?: readonly EffectPlan[];
  /** Where its sends go. */
  readonly sends?: readonly { readonly name: string }[];
  /** Whether the built-in parameters are there. */
  readonly isVoice?: boolean;
}

/** A parameter of the owner itself, of one of its effects, or of its send to a submix or a bus. */
export interface Target {
  readonly column: number;
  readonly range: ParamRange;
  readonly effect?: EffectPlan;
  /** Of an effect's parameter. */
  readonly name?: string;
  readonly send?: object;
}

export type CurveInput = Parameter | Modulator | number;

/** A curve whose names have been looked up. */
export interface CurvePlan {
  /** A parameter, a modulator, a `SignalOf` the voice, or `undefined` for `voice.parameter`. */
  readonly input: CurveInput | undefined;
  readonly target: Target;
  readonly following: Following;
}

export function ownTarget(params: ParamTable, name: string): Target {
  return { column: Object.keys(params).indexOf(name), range: params[name] };
}

function paramOfEffect(effect: EffectPlan, name: string): Target | undefined {
  const { params = {} } = effect.signature;
  if (Object.hasOwn(params, name)) return { ...ownTarget(params, name), effect, name };
  return name === "mix" ? { column: EffectColumn.Mix, range: MIX, effect, name } : undefined;
}

/** An effect that has been defined anew may have the parameter elsewhere, or no longer. */
export function presentTarget(target: Target): Target | undefined {
  return target.effect ? paramOfEffect(target.effect, target.name as string) : target;
}

/** `which` is an effect's type, or its index. */
export function effectTarget(where: string, effects: readonly EffectPlan[], which: string, name: string): Target {
  const effect = /^\d+$/.test(which)
    ? effects[Number(which)]
    : effects.find(({ signature }) => signature.name === which);
  const present = listOf(effects.map(({ signature }) => signature.name)) || "none";
  if (!effect) throw wrong(where, `for an effect of the chain, which has ${present}`, which, RangeError);
  const { params = {}, name: type } = effect.signature;
  const target = paramOfEffect(effect, name);
  if (target) return target;
  throw wrong(
    where,
    `for a parameter of ${type}: one of ${listOf(Object.keys({ ...params, mix: 0 }))}`,
    name,
    RangeError,
  );
}

function findTarget(where: string, target: string, { params, effects, sends }: Reach): Target {
  const [, which, name] = /^effects\.(.+)\.([^.]+)$/.exec(target) ?? [];
  if (effects && which) return effectTarget(where, effects, which, name);
  const send = sends?.find((to) => `sends.${to.name}` === target);
  if (send) return { column: 0, range: VOLUME, send };
  if (Object.hasOwn(params, target)) return ownTarget(params, target);
  if (sends && target.startsWith("sends.")) {
    throw wrong(
      where,
      `for a send that is in sends, which has ${listOf(sends.map((to) => to.name)) || "none"}`,
      target,
      RangeError,
    );
  }
  const paths = [...(sends ? ["sends.NAME"] : []), ...(effects ? ["effects.TYPE.PARAMETER"] : [])];
  throw wrong(where, `one of ${listOf([...Object.keys(params), ...paths])}`, target, RangeError);
}

/** An effect takes the curve's value. Anywhere else the game's own setting counts too. */
export function lawFor({ range, effect }: Target): number {
  if (effect) return Law.Toward;
  if (range.isCutoff) return range.default === 0 ? Law.Floor : Law.Cap;
  return range.default === 1 ? Law.Scale : Law.Add;
}

export function findInput(
  { registry }: Core,
  where: string,
  by: Parameter | Modulator | string,
  isVoice = true,
): CurveInput {
  const builtIn = BUILT_IN_PARAMETERS.get(by);
  if (builtIn !== undefined && !isVoice)
    throw wrong(where, "a parameter of the game's own, since only a voice has this one", by, RangeError);
  return builtIn ?? registry.find(where, by, "parameter", "modulator");
}

const FINITE = number();

/** The renderer's number for a value of an input. */
export function inputNumber(where: string, input: CurveInput, value: number | string | undefined): number {
  const isChoice = input instanceof Parameter && input.values;
  return isChoice ? input.numberFor(value as string, where) : check(where, FINITE, value);
}

function planCurve(core: Core, where: string, { by, target: path, points }: CurveSettings, reach: Reach): CurvePlan {
  const input = findInput(core, `${where}.by`, by, reach.isVoice === true);
  const target = findTarget(`${where}.target`, path, reach);
  const { min, max, unit } = target.range;
  const inOctaves = unit === "Hz" || (unit === "ratio" && !target.effect);
  const pairs = points.map(([x, y], i) => {
    if (y < min || y > max) check(`${where}.points[${i}][1]`, number(min, max), y);
    // 0 Hz has no place on a scale of octaves, so the lowest point is one that is not heard.
    return [inputNumber(`${where}.points[${i}][0]`, input, x), inOctaves ? Math.log(y > 0 ? y : 1) : y];
  });
  const values = input instanceof Parameter ? input.values : undefined;
  const missing = values?.find((value) => !points.some(([x]) => x === value));
  if (missing) throw mistake(`${where}.points`, ` has none for "${missing}"`);
  if (values) pairs.sort(([a], [b]) => a - b);
  const early = pairs.findIndex(([x], i) => i > 0 && x < pairs[i - 1][0]);
  if (early > 0)
    throw wrong(`${where}.points[${early}][0]`, `${pairs[early - 1][0]} or more`, pairs[early][0], RangeError);
  return {
    input,
    target,
    following: { law: lawFor(target), rank: Rank.Curve, curve: { points: pairs.flat(), inOctaves, frames: 0 } },
  };
}

/** `prefix` goes before `curves` in errors. */
export function planCurves(
  core: Core,
  prefix: string,
  curves: readonly CurveSettings[] | undefined,
  reach: Reach,
): CurvePlan[] {
  return curves?.map((curve, i) => planCurve(core, `${prefix}curves[${i}]`, curve, reach)) ?? [];
}

/** For the curves of a class, a submix or a mix, which follow the mixer's values. */
export function adjustmentsFor(plans: readonly CurvePlan[], rowOf: (target: Target) => Row | undefined): Adjustment[] {
  return plans.flatMap(({ input, target: planned, following }): Adjustment[] => {
    const [target, row] = [presentTarget(planned), rowOf(planned)];
    const signal = input instanceof Parameter ? input.held.signal : (input as Modulator).signal;
    return target && row && signal.row.owned ? [[{ ...target, row }, following, signal]] : [];
  });
}
