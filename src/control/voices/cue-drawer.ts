// Draws the layers for a play of a cue.

import { Random } from "../../dsp/random.ts";
import type { Bounds, Variation } from "../../protocol/commands.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_LAYERS } from "../../protocol/limits.ts";
import { SignalOf } from "../../protocol/modulation.ts";
import { VOICE_PARAMS } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { Rank } from "../param.ts";
import { type CurvePlan, type CurveSettings, lawFor, ownTarget, planCurves } from "../parameters/curves.ts";
import { planEffects } from "../routing/effects.ts";
import { wrong } from "../schema.ts";
import { entryOf } from "../sounds/source.ts";
import { type Selectable, type Selection, selectionCurves } from "./cue-selection.ts";
import {
  type Draw,
  ONE,
  type Outcome,
  type Planner,
  type PlaySettings,
  plainDraw,
  reachOf,
  type VoicePlan,
} from "./plan.ts";

export const NOT_IN_A_SCATTER = "a scatter can't hold another, or a cue with an end";
/** How many sounds of a scatter can overlap, and the seconds after which one that has ended is free again. */
const SCATTER = { mostAtOnce: 32, restSeconds: 0.15 };

/** A cue's item. For a cue within it, `sound` is that cue's drawer. */
export interface DrawnItem
  extends Variation,
    Selectable,
    Pick<PlaySettings, "region" | "loop" | "lowpass" | "highpass" | "effects" | "curves"> {
  readonly sound: unknown;
  readonly weight?: number | undefined;
}

/** The options of a cue that bear on its layers. */
interface Contents extends Selection, Pick<Variation, "volume" | "pitch"> {
  readonly sounds: readonly DrawnItem[];
  readonly start?: DrawnItem | undefined;
  readonly end?: DrawnItem | undefined;
  readonly interval?: Bounds | undefined;
  readonly distance?: Bounds | undefined;
  readonly curves?: readonly CurveSettings[] | undefined;
}

/** Whether it has layers that sound when the renderer says so. */
export const hasWaitingLayers = ({ mode, end }: Contents): boolean => mode === "scatter" || end !== undefined;

/** What a cue's items are drawn for. */
interface Occasion {
  readonly plan: VoicePlan;
  /** Those of an earlier draw that have yet to be used again. */
  readonly earlier: Outcome[];
  readonly loop: PlaySettings["loop"];
  /** For a scatter, which draws as it plays: whether to list all that could be drawn. */
  readonly listsAll: boolean;
  /** The least that the play and the cues round it multiply the pitch by. */
  readonly pitch: number;
}

/** Layers that sound together, and how likely they are. */
interface Variant {
  readonly weight: number;
  readonly draws: readonly Draw[];
}

const times = (a: Bounds, b: Bounds): Bounds => [a[0] * b[0], a[1] * b[1]];
const plus = (a: Bounds, b: Bounds): Bounds => [a[0] + b[0], a[1] + b[1]];

/** Layers at `pitch` times their speed, and `delay` seconds later. A scatter begins later, and its sounds keep their own delays. */
function retimed(draws: readonly Draw[], pitch: Bounds, delay: Bounds): Draw[] {
  const scatters = new Set(draws.map(({ waitsFor }) => (typeof waitsFor === "object" ? waitsFor.of : undefined)));
  for (const scatter of scatters) if (scatter) scatter.delay = scatter.delay / pitch[0] + delay[0];
  return draws.map((draw) => ({
    ...draw,
    pitch: times(draw.pitch, pitch),
    delay: plus(times(draw.delay, [1 / pitch[1], 1 / pitch[0]]), draw.waitsFor ? [0, 0] : delay),
  }));
}

/** Variants that all sound at once. Each comes at least once, though not with each of the others. */
function together(lists: readonly Variant[][]): Variant[] {
  const length = Math.max(...lists.map((list) => list.length));
  return Array.from({ length }, (_, i) => ({
    weight: 1 / length,
    draws: lists.flatMap((list) => list[i % list.length].draws),
  }));
}

/** Each cue has one, which keeps its place in its sequence. */
export class CueDrawer {
  /** The cue sets them once it has checked them. */
  contents!: Contents;
  readonly #core: Core;
  readonly #planner: Planner;
  readonly #random = new Random();
  /** The stream of its random numbers, which no other cue has. */
  #stream = 0;
  /** Items that have not played in this round. */
  #bag: number[] = [];
  #last = -1;

  constructor(core: Core, planner: Planner) {
    this.#core = core;
    this.#planner = planner;
  }

  /** It and those of all the cues within it, each once. */
  get family(): Set<CueDrawer> {
    const family = new Set<CueDrawer>([this]);
    for (const { contents } of family) {
      for (const item of [contents.start, ...contents.sounds, contents.end])
        if (item?.sound instanceof CueDrawer) family.add(item.sound);
    }
    return family;
  }

  any(test: (contents: Contents) => boolean): boolean {
    return [...this.family].some(({ contents }) => test(contents));
  }

  /** Call it once the cue is whole, so that one that is refused changes no other's numbers. */
  seed(name: string | undefined): void {
    this.#stream = this.#core.nextRandomStream(name && `cue ${name}`);
    this.#random.seed(this.#core.link.host.config.seed, this.#stream);
  }

  startAfresh(): void {
    this.#bag = [];
    this.#last = -1;
  }

  /** What a refused play's handle stands for. It draws nothing, so a refusal leaves the sequence as it was. */
  peek(): Draw {
    const [{ sound, region }] = this.contents.sounds;
    return sound instanceof CueDrawer ? sound.peek() : plainDraw(sound, region);
  }

  /** There may be none, by chance or because a switch has no item for its value. With `earlier` outcomes it chooses as it did then. */
  draw(plan: VoicePlan, earlier: readonly Outcome[] = []): readonly Draw[] {
    const { loop, pitch = 1 } = plan.settings;
    return this.#expand({ plan, earlier: [...earlier], loop, listsAll: false, pitch })[0].draws;
  }

  #decide(about: object, { plan, earlier }: Occasion, afresh = (): number => this.#random.next()): number {
    const index = earlier.findIndex(([subject]) => subject === about);
    const value = index < 0 ? afresh() : earlier.splice(index, 1)[0][1];
    plan.outcomes.push([about, value]);
    return value;
  }

  /** The one variant that is drawn, or all that could be. */
  #expand(outer: Occasion): Variant[] {
    const { mode, curves } = this.contents;
    const items = this.contents.sounds;
    if (outer.listsAll && hasWaitingLayers(this.contents)) throw new RangeError(NOT_IN_A_SCATTER);
    const scatters = mode === "scatter";
    const loop = scatters ? false : (outer.loop ?? (this.contents.start || this.contents.end ? true : undefined));
    const occasion = { ...outer, loop, listsAll: outer.listsAll || scatters };
    const volume = this.#pick(this.contents.volume, occasion);
    const pitch = this.#pick(this.contents.pitch, occasion);
    const ofAll = curves ? planCurves(this.#core, "", curves, reachOf(outer.plan)) : [];
    let count = 0;
    const ofItem = (item: DrawnItem, on: Occasion, more: readonly CurvePlan[] = []): Variant[] => {
      const expanded = this.#expandItem(item, on, [...ofAll, ...more], volume, pitch);
      // Cues that hold each other many times over multiply, so this can't wait for the end.
      for (const { draws } of expanded) count += Math.max(expanded.length > 1 ? 1 : 0, draws.length);
      if (count > MAX_LAYERS)
        throw new TuttiError("limit-exceeded", `A play of a cue can have at most ${MAX_LAYERS} sounds`);
      return expanded;
    };

    let variants: Variant[];
    if (mode === "layers" || mode === "blend" || mode === "switch") {
      variants = together([
        [{ weight: 1, draws: [] }],
        ...this.#curvesByItem(occasion).flatMap((more, i) => (more ? [ofItem(items[i], occasion, more)] : [])),
      ]);
    } else if (!occasion.listsAll)
      variants = ofItem(items[this.#decide(items, occasion, () => this.#choose())], occasion);
    else {
      const total = items.reduce((sum, { weight = 1 }) => sum + weight, 0);
      variants = items.flatMap((item) =>
        ofItem(item, occasion).map(({ weight, draws }) => ({ draws, weight: (weight * (item.weight ?? 1)) / total })),
      );
    }
    if (scatters) variants = [{ weight: 1, draws: this.#scatter(variants, outer) }];
    if (!this.contents.start && !this.contents.end) return variants;

    const once = { ...outer, loop: false };
    const starts = this.contents.start ? ofItem(this.contents.start, once) : [{ weight: 1, draws: [] }];
    const ending = this.contents.end ? ofItem(this.contents.end, once)[0].draws : [];
    return variants.map(({ weight, draws }, i) => {
      const start = starts[i % starts.length].draws;
      const seconds = Math.max(0, ...start.map((draw) => this.#secondsOf(draw, outer.plan)));
      const body = [...start, ...retimed(draws, ONE, [seconds, seconds])];
      const ends = ending.map((draw, k): Draw => ({ ...draw, waitsFor: "end", follows: [-k - body.length, -k] }));
      return { weight, draws: [...body, ...ends] };
    });
  }

  #pick(bounds: Bounds, occasion: Occasion): Bounds {
    if (occasion.listsAll) return bounds;
    const drawn = bounds[0] + (bounds[1] - bounds[0]) * this.#decide(bounds, occasion);
    return [drawn, drawn];
  }

  #expandItem(
    item: DrawnItem,
    outer: Occasion,
    curves: readonly CurvePlan[],
    cueVolume: Bounds,
    cuePitch: Bounds,
  ): Variant[] {
    const { sound, loop = outer.loop, lowpass, highpass } = item;
    const volume = times(cueVolume, this.#pick(item.volume, outer));
    const pitch = times(cuePitch, this.#pick(item.pitch, outer));
    const delay = item.delay[0] === item.delay[1] ? item.delay : this.#pick(item.delay, outer);
    if (!outer.listsAll && item.chance < 1 && this.#decide(item, outer) >= item.chance)
      return [{ weight: 1, draws: [] }];
    const effects = planEffects(this.#core, item.effects);
    const all = [
      ...curves,
      ...(item.curves ? planCurves(this.#core, "", item.curves, reachOf(outer.plan, effects)) : []),
    ];
    for (const [name, hertz] of [
      ["lowpass", lowpass],
      ["highpass", highpass],
    ] as const) {
      if (hertz === undefined) continue;
      const target = ownTarget(VOICE_PARAMS, name);
      all.push({
        input: SignalOf.Nothing,
        target,
        following: { law: lawFor(target), rank: Rank.Curve, numbers: [hertz] },
      });
    }
    const inner =
      sound instanceof CueDrawer
        ? sound.#expand({ ...outer, loop, pitch: outer.pitch * pitch[0] })
        : [{ weight: 1, draws: [plainDraw(sound, undefined, loop)] }];
    const wrap = (draw: Draw): Draw => ({
      ...draw,
      cue: this.#stream,
      region: draw.region ?? item.region,
      volume: times(draw.volume, volume),
      chance: draw.chance * (outer.listsAll ? item.chance : 1),
      effects: [...draw.effects, ...effects],
      curves: [...draw.curves, ...all],
    });
    return inner.map(({ weight, draws }) => ({ weight, draws: retimed(draws, pitch, delay).map(wrap) }));
  }

  /** For a cue that can play all of its items at once. */
  #curvesByItem({ plan, loop, listsAll }: Occasion): (CurvePlan[] | undefined)[] {
    const { mode, sounds } = this.contents;
    if (mode === "layers") return sounds.map(() => []);
    const goesOn = loop || sounds.some((item) => item.loop || !this.#isBrief(item.sound));
    return selectionCurves(this.#core, this.contents, sounds, plan, listsAll ? "scattered" : goesOn ? "on" : "once");
  }

  /** Whether it ends by itself, unless it is told to loop. */
  #isBrief(sound: unknown): boolean {
    if (!(sound instanceof CueDrawer)) return entryOf(sound)?.isSeekable === true;
    return [...sound.family].every(
      (cue) =>
        !hasWaitingLayers(cue.contents) &&
        !cue.contents.start &&
        cue.contents.sounds.every(
          (item) => !item.loop && (item.sound instanceof CueDrawer || this.#isBrief(item.sound)),
        ),
    );
  }

  /** The longest that a layer can last, from the start of its voice at pitch 1. */
  #secondsOf(draw: Draw, { settings }: VoicePlan): number {
    const { entry, region } = this.#planner.planLayer("source", draw, settings);
    if (entry.fetch) return 0;
    if (!entry.isSeekable)
      throw wrong("source", "a loaded or streamed sound, to be scattered or to start a cue", entry.name);
    const frames = Math.max(0, Math.min(region.endFrame, entry.frames) - region.startFrame);
    return draw.delay[1] + frames / entry.sampleRate / draw.pitch[0];
  }

  /** The renderer can't make voices, so each variant gets as many copies as may have to overlap. */
  #scatter(variants: readonly Variant[], { plan, pitch }: Occasion): Draw[] {
    const { interval = [1, 3], distance = [0, 0] } = this.contents;
    if (distance[1] > 0 && plan.settings.pan)
      throw wrong("pan", "left out for a scatter with a distance", plan.settings.pan);
    const of = { interval, distance, delay: 0 };
    // Weights say how often each comes, so then one may come twice running.
    const isWeighted = this.any(({ sounds }) => sounds.some(({ weight }) => weight !== undefined));
    return variants.flatMap(({ weight, draws }, index) => {
      const seconds = SCATTER.restSeconds + Math.max(0, ...draws.map((draw) => this.#secondsOf(draw, plan) / pitch));
      const share = Math.min(1, (isWeighted ? 3 : 2) * weight);
      const copies = Math.ceil(Math.min(SCATTER.mostAtOnce * weight, (share * seconds) / interval[0]));
      return Array.from({ length: copies }, () => {
        const waitsFor = { of, variant: isWeighted ? 0 : index, weight: weight / copies };
        return draws.map((draw) => ({ ...draw, loop: false, waitsFor }));
      }).flat();
    });
  }

  #choose(): number {
    const items = this.contents.sounds;
    const { mode } = this.contents;
    if (mode === "sequence") {
      this.#last = (this.#last + 1) % items.length;
    } else if (mode === "weighted") {
      const weights = items.map(({ weight = 1 }) => weight);
      let left = this.#random.next() * weights.reduce((sum, weight) => sum + weight, 0);
      for (this.#last = 0; this.#last < items.length - 1 && left >= weights[this.#last]; this.#last++)
        left -= weights[this.#last];
    } else {
      if (this.#bag.length === 0) this.#bag = [...items.keys()];
      const choices = this.#bag.length > 1 ? this.#bag.filter((index) => index !== this.#last) : this.#bag;
      this.#last = choices[Math.floor(this.#random.next() * choices.length)];
      this.#bag = this.#bag.filter((index) => index !== this.#last);
    }
    return this.#last;
  }
}
