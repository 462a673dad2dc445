// Blends and switches: the curves by which a parameter selects among a cue's items.

import { Law, SignalOf } from "../../protocol/modulation.ts";
import { VOICE_PARAMS } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { type Following, Rank } from "../param.ts";
import { type CurvePlan, findInput, inputNumber, ownTarget } from "../parameters/curves.ts";
import { Parameter } from "../parameters/parameter.ts";
import { wrong } from "../schema.ts";
import type { VoicePlan } from "./plan.ts";

/** The first and last items of a blend or a switch hold for ever. */
const FAR = 1e30;
const SWITCH_SECONDS = 0.5;
const VOLUME_TARGET = ownTarget(VOICE_PARAMS, "volume");

/** The options of a cue that say how it selects. */
export interface Selection {
  readonly mode: string;
  readonly by?: Parameter | string | undefined;
  readonly fade?: number | undefined;
  readonly pitchFollows: boolean;
}

export interface Selectable {
  readonly value?: number | string | undefined;
}

/** Whether it follows `voice.parameter`. */
export const hasOwnParameter = ({ mode, by }: Selection): boolean => mode === "blend" && by === undefined;

/** What it follows, and each item's value as the renderer's number. */
export function planSelection(
  core: Core,
  { mode, by, pitchFollows }: Selection,
  items: readonly Selectable[],
): { input: CurvePlan["input"]; values: number[] } {
  if (mode !== "blend" && mode !== "switch") return { input: undefined, values: [] };
  if (mode === "switch" && by === undefined) throw wrong("by", "the parameter that a switch follows", by);
  const input = by === undefined ? undefined : findInput(core, "by", by);
  const isChoice = input instanceof Parameter && input.values !== undefined;
  if (mode === "blend" && isChoice) throw wrong("by", "a parameter that is a number, for a blend", input.name);
  const values = items.map(({ value }, i) =>
    mode === "switch" && value === undefined
      ? -FAR
      : inputNumber(`sounds[${i}].value`, input ?? SignalOf.Nothing, value),
  );
  values.forEach((value, i) => {
    const name = `sounds[${i}].value`;
    const least = i > 0 ? values[i - 1] : pitchFollows && mode === "blend" ? 0 : -Infinity;
    if (values.indexOf(value) < i) throw wrong(name, "one that no other item has", items[i].value, RangeError);
    if (!isChoice && value > -FAR && value <= least) throw wrong(name, `above ${least}`, value, RangeError);
  });
  return { input, values };
}

const gate = (points: number[], frames = 0, keeps = false): Following => ({
  law: Law.Gate,
  rank: Rank.Curve,
  numbers: [1, Number(keeps)],
  curve: { points, inOctaves: false, frames },
});

/** What makes each item heard at its time, or `undefined` for one that is left out. */
export function selectionCurves(
  core: Core,
  selection: Selection,
  items: readonly Selectable[],
  plan: VoicePlan,
  plays: "once" | "scattered" | "on",
): (CurvePlan[] | undefined)[] {
  const { mode, pitchFollows, fade = SWITCH_SECONDS } = selection;
  const { input, values } = planSelection(core, selection, items);
  const rank = Rank.Curve;
  if (mode === "blend") {
    // A game parameter can jump, and a curve takes its time to cross.
    const bandOf = (i: number): Following =>
      input === undefined
        ? { law: Law.Band, rank, numbers: [values[i - 1] ?? -FAR, values[i], values[i + 1] ?? FAR] }
        : gate(values.slice(Math.max(0, i - 1), i + 2).flatMap((value) => [value, Number(value === values[i])]));
    return values.map((value, i) => [
      { input, target: VOLUME_TARGET, following: bandOf(i) },
      ...(pitchFollows
        ? [{ input, target: ownTarget(VOICE_PARAMS, "pitch"), following: { law: Law.Ratio, rank, numbers: [value] } }]
        : []),
    ]);
  }
  // Each item holds from its value to the next edge. The one with no value has what is left.
  const isChoice = input instanceof Parameter && input.values !== undefined;
  const edges = [
    -FAR,
    ...values.flatMap((value) => (value === -FAR ? [] : isChoice ? [value, value + 1] : [value])),
  ].sort((a, b) => a - b);
  const itemAt = (x: number): number => {
    const from = edges.findLast((edge) => edge <= x) as number;
    return values.indexOf(values.includes(from) ? from : -FAR);
  };
  // A one-shot needs only the one item, if the game's side knows the value. Otherwise the renderer chooses as it starts.
  const known =
    input instanceof Parameter && plays === "once"
      ? (plan.values.get(input) ?? (plan.emitter?.parameters.heldValue(input) ?? input.held).settledAt)
      : undefined;
  const chosen = known === undefined ? undefined : itemAt(known);
  if (chosen !== undefined) return values.map((_, i) => (i === chosen ? [] : undefined));
  const frames = core.link.framesIn(fade);
  return values.map((_, i) => {
    const isOn = edges.map((edge) => Number(itemAt(edge) === i));
    const points = edges.flatMap((edge, k) =>
      k === 0 ? [edge, isOn[0]] : isOn[k] === isOn[k - 1] ? [] : [edge, isOn[k - 1], edge, isOn[k]],
    );
    return [{ input, target: VOLUME_TARGET, following: gate(points, frames, plays !== "on") }];
  });
}
