import { Random } from "../../dsp/random.ts";
import type { ParamSpecs } from "../../effects/contract.ts";
import type { Bounds } from "../../protocol/commands.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_LAYERS } from "../../protocol/limits.ts";
import { Law, SignalOf } from "../../protocol/modulation.ts";
import { type ParamRange, PITCH, VOICE_PARAMS, VOLUME } from "../../protocol/params.ts";
import type { SourceDescription } from "../../sources/contract.ts";
import type { Core } from "../core.ts";
import { Rank } from "../param.ts";
import {
  type CurvePlan,
  curveList,
  findInput,
  inputNumber,
  lawFor,
  ownTarget,
  parameterOrName,
  planCurves,
} from "../parameters/curves.ts";
import { Parameter } from "../parameters/parameter.ts";
import { nameOption, Part } from "../registry.ts";
import { planEffects } from "../routing/effects.ts";
import type { Bus } from "../routing/sends.ts";
import {
  boolean,
  choice,
  convert,
  custom,
  definedOnly,
  either,
  type Input,
  list,
  number,
  optional,
  options,
  type Parsed,
  pair,
  type Schema,
  text,
  where,
  wrong,
} from "../schema.ts";
import type { Queue } from "../sounds/queue.ts";
import type { Sound } from "../sounds/sound.ts";
import { entryOf, type Playing } from "../sounds/source.ts";
import type { Call } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import {
  BLEND,
  type Draw,
  type Planner,
  type PlaySettings,
  plainDraw,
  playOptions,
  reachOf,
  type VoicePlan,
} from "./plan.ts";

/** What a voice can play: a sound, a queue, a cue or a bus or its name, or a procedural source such as `oscillator()`. */
export type Playable<P extends ParamSpecs = ParamSpecs> = Sound | Queue | Bus | Cue | string | SourceDescription<P>;

/** A number, or the least and most of one that is drawn afresh for each play. */
export type RandomRange = number | readonly [min: number, max: number];

function randomRange({ min, max }: Pick<ParamRange, "min" | "max">): Schema<RandomRange, Bounds> {
  const expected = `a number from ${min} to ${max}, or the least and the most of one`;
  const both = where(pair(expected, number(min, max), number(min, max)), expected, ([low, high]) => low <= high);
  return either(
    expected,
    convert(number(min, max), (value) => [value, value] as const),
    both,
  );
}

const isItem = (value: unknown): boolean => value instanceof Object && "sound" in value;
const playable: Schema<Playable> = custom(
  "a sound, cue, queue, bus or procedural source",
  (value) => value !== undefined && !isItem(value),
);

const cueItem = options({
  /** Another cue will do, if it has neither a cooldown nor defaults. */
  sound: playable,
  /** A factor on those of the cue and the voice. Default 1. */
  volume: optional(randomRange(VOLUME), 1),
  /** As `volume`, for the ratio of speed. Default 1. */
  pitch: optional(randomRange(PITCH), 1),
  /** The part of the sound that plays. Default: the `region` of the play. */
  region: playOptions.entries.region,
  /** In place of the `loop` of the play. */
  loop: playOptions.entries.loop,
  /** Seconds that it comes late, which pass at the speed of the voice's pitch. Default 0. */
  delay: optional(randomRange({ min: 0, max: 3600 }), 0),
  /** How likely it is to sound when its turn comes, from 0 to 1. Default 1. */
  chance: optional(number(0, 1), 1),
  /** In hertz. Of it and the voice's own, the lower counts. Default: none. */
  lowpass: optional(number(1)),
  /** In hertz. Of it and the voice's own, the higher counts. Default: none. */
  highpass: optional(number(0)),
  /** A chain of its own, which comes before the voice's. Default: none. */
  effects: playOptions.entries.effects,
  /** From game parameters to what it has as a layer of the voice, and to its effects. Default: none. */
  curves: curveList,
  /** For `"weighted"` and `"scatter"`: how likely it is, beside the others. Default 1. */
  weight: optional(number(Number.MIN_VALUE, 1e15)),
  /**
   * For `"blend"`: the value at which it alone is heard. For `"switch"`: the value for which it plays, or the number from
   * which on it does. Numbers come in rising order. One item of a switch can have none, and plays for all other values.
   */
  value: optional(either("a number, or one of a parameter's values", number(BLEND.min, BLEND.max), text())),
});

/** One of a cue's sounds, with settings of its own. */
export interface CueItem extends Input<typeof cueItem> {}
type Item = Parsed<typeof cueItem>;

const anyItem: Schema<Playable | CueItem, Item> = either(
  "a sound, or an object with a sound",
  convert(playable, (sound): Item => ({ sound, volume: [1, 1], pitch: [1, 1], delay: [0, 0], chance: 1 })),
  cueItem,
);

const cueOptions = options({
  /** `play` takes it in place of the cue. */
  name: nameOption,
  /** What it chooses from. */
  sounds: where(list(anyItem), "a list of at least one sound", ({ length }) => length > 0),
  /**
   * `"random"`, the default, plays each once before any comes again, and never one twice running. `"weighted"` draws
   * freely, and `"sequence"` goes round in order. `"layers"` plays all, `"blend"` crossfades all by a number, and
   * `"switch"` plays the one for a parameter's value. `"scatter"` keeps playing one or another until it is stopped.
   */
  mode: optional(choice(["random", "weighted", "sequence", "layers", "blend", "switch", "scatter"]), "random"),
  /** For `"switch"`: the game parameter that chooses. For `"blend"`: the one that takes the place of `voice.parameter`. */
  by: optional(parameterOrName),
  /** For `"switch"`: seconds that a playing loop crossfades over when the parameter changes. Default 0.5. */
  fade: optional(number(0, 3600)),
  /** For `"scatter"`: seconds from one sound to the next. Default 1 to 3. */
  interval: optional(randomRange({ min: 0.005, max: 1e6 })),
  /** For `"scatter"`: metres from the voice's place, or from the listener if it has none. Default 0, which leaves it as it is. */
  distance: optional(randomRange({ min: 0, max: 1e6 })),
  /** Plays once, and the others follow it with no gap. They loop, unless `loop` says otherwise. Default: none. */
  start: optional(anyItem),
  /** Plays once when the voice is stopped, or the others have finished. They loop, unless `loop` says otherwise. Default: none. */
  end: optional(anyItem),
  /** From game parameters to those of its voices, their sends and their effects. Default: none. */
  curves: curveList,
  /** A factor on the voice's own. Default 1. */
  volume: optional(randomRange(VOLUME), 1),
  /** As `volume`, for the ratio of speed. Default 1. */
  pitch: optional(randomRange(PITCH), 1),
  /** Seconds before and after a play that can be heard, within which another is refused. Default 0. */
  cooldown: optional(number(0), 0),
  /** For `"blend"`: whether each item's pitch is also the parameter over its `value`, as for an engine. Default false. */
  pitchFollows: optional(boolean, false),
  /** Options for its voices, where `play` gives no others. */
  defaults: optional(playOptions, {}),
});

/** For `mixer.createCue`. */
export interface CueOptions extends Input<typeof cueOptions> {}
type Settings = Parsed<typeof cueOptions>;

/** The first and last items of a blend or a switch hold for ever. */
const FAR = 1e30;
const SWITCH_SECONDS = 0.5;
const ONLY_PLAIN_WITHIN = "a cue within another can have neither a cooldown nor defaults";
const NOT_IN_A_SCATTER = "a scatter can't hold another, or a cue with an end";
/** How many sounds of a scatter can overlap, and the seconds after which one that has ended is free again. */
const SCATTER = { mostAtOnce: 32, restSeconds: 0.15 };

/** The modes in which an option means something. */
const MODES_OF = {
  by: ["switch", "blend"],
  fade: ["switch"],
  interval: ["scatter"],
  distance: ["scatter"],
  pitchFollows: ["blend"],
};
const ITEM_MODES_OF = { weight: ["weighted", "scatter"], value: ["blend", "switch"] };

function refuseStrays(prefix: string, given: object, modesOf: Record<string, string[]>, mode: string): void {
  for (const [name, modes] of Object.entries(modesOf)) {
    const value = (given as Record<string, unknown>)[name];
    if (value === undefined || value === false || modes.includes(mode)) continue;
    throw wrong(prefix + name, `left out unless the mode is "${modes.join('" or "')}"`, value);
  }
}

/** What a cue's items are drawn for. */
interface Occasion {
  readonly plan: VoicePlan;
  readonly loop: PlaySettings["loop"];
  /** For a scatter, which draws as it plays: whether to list all that could be drawn. */
  readonly listsAll: boolean;
}

/** Layers that sound together, and how likely they are. */
interface Variant {
  readonly weight: number;
  readonly draws: readonly Draw[];
}

const times = (a: Bounds, b: Bounds): Bounds => [a[0] * b[0], a[1] * b[1]];
const plus = (a: Bounds, b: Bounds): Bounds => [a[0] + b[0], a[1] + b[1]];

/** Variants that all sound at once. Each comes at least once, though not with each of the others. */
function together(lists: readonly Variant[][]): Variant[] {
  const length = Math.max(...lists.map((list) => list.length));
  return Array.from({ length }, (_, i) => ({
    weight: 1 / length,
    draws: lists.flatMap((list) => list[i % list.length].draws),
  }));
}

const VOLUME_TARGET = ownTarget(VOICE_PARAMS, "volume");

/**
 * A recipe for what a game event sounds like, which varies from play to play. All its choices come from the mixer's
 * seed. Its voices keep what they drew when it is changed or removed, and the cues that hold it keep it.
 */
export class Cue extends Part<typeof cueOptions> {
  /** @internal Those that were played from it, and not from a cue that holds it. */
  readonly voices = new Set<Playing>();
  readonly #core: Core;
  readonly #planner: Planner;
  readonly #random = new Random();
  /** The stream of its random numbers, which no other cue has. */
  readonly #stream: number;
  /** Its items, with each cue's name looked up. */
  #items: readonly Item[] = [];
  #start: Item | undefined;
  #end: Item | undefined;
  /** Items that have not played in this round. */
  #bag: number[] = [];
  #last = -1;
  /** The plays that may still hold off another, each with its time in seconds. */
  #plays: { readonly start: Call; readonly time: number }[] = [];

  /** @internal */
  constructor(core: Core, planner: Planner, given: CueOptions) {
    super(core.registry, "cue", "createCue", cueOptions, given);
    this.#core = core;
    this.#planner = planner;
    this.apply(this.settings, this.settings);
    this.#stream = core.nextRandomStream();
    this.#random.seed(core.link.host.config.seed, this.#stream);
  }

  /** Stops the voices that have been played from it so far, scheduled ones included. */
  stop(options: StopOptions = {}): void {
    const stop = beginStop(this.#core, options);
    for (const voice of this.voices) voice.stopBy(stop);
  }

  /** @internal Whether a play at a time is clear of the others. One that was called off does not count. */
  isCool(time: number): boolean {
    const { link } = this.#core;
    const reach = this.settings.cooldown - 1e-9;
    const now = link.host.schedulableFrame / link.sampleRate;
    const timeOf = ({ start, time }: { start: Call; time: number }): number => {
      if (!start.when.clock) return time;
      return start.frame === Infinity ? estimateTime(this.#core, start.when) : start.frame / link.sampleRate;
    };
    this.#plays = this.#plays.filter((play) => !play.start.calledOff && timeOf(play) > now - reach);
    return this.#plays.every((play) => Math.abs(time - timeOf(play)) >= reach);
  }

  /** @internal */
  startCooldown(start: Call, time: number): void {
    this.#plays.push({ start, time });
  }

  /** @internal What a refused play's handle stands for. It draws nothing, so a refusal leaves the sequence as it was. */
  peek(): Draw {
    const [{ sound, region }] = this.#items;
    return sound instanceof Cue ? sound.peek() : { ...plainDraw(sound), region };
  }

  /** @internal Whether a play of it can have a `parameter`. */
  get blends(): boolean {
    return this.#any(Cue.#blends);
  }

  /** @internal There may be none, by chance or because a switch has no item for its value. */
  draw(plan: VoicePlan): readonly Draw[] {
    return this.#expand({ plan, loop: plan.settings.loop, listsAll: false })[0].draws;
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { mode, defaults } = settings;
    const lookUp = (item: Item): Item => ({
      ...item,
      sound: this.#core.registry.lookUp<Cue>("cue", item.sound) ?? item.sound,
    });
    const items = changes.sounds?.map(lookUp) ?? this.#items;
    const start = "start" in changes ? settings.start && lookUp(settings.start) : this.#start;
    const end = "end" in changes ? settings.end && lookUp(settings.end) : this.#end;
    // What is given now must fit the mode. What was given before is kept, for another mode to use again.
    refuseStrays("", changes, MODES_OF, mode);
    for (const [i, item] of changes.sounds?.entries() ?? []) refuseStrays(`sounds[${i}].`, item, ITEM_MODES_OF, mode);
    const plan = this.#planner.planVoice(defaults);
    planCurves(this.#core, "", settings.curves, reachOf(plan));
    this.#planChoice(settings, items);
    for (const [i, item] of items.entries()) this.#checkItem(`sounds[${i}]`, item, plan, mode === "scatter");
    for (const [name, item] of Object.entries({ start, end })) {
      if (item) refuseStrays(`${name}.`, item, ITEM_MODES_OF, name);
      if (item) this.#checkItem(name, item, plan, name === "end");
    }
    if (end?.delay[1]) throw wrong("end.delay", "left out", end.delay[1]);
    const holdsBlend = items.some(({ sound }) => sound instanceof Cue && sound.blends);
    if (changes.defaults?.parameter !== undefined && !Cue.#blends(settings) && !holdsBlend) {
      throw wrong("defaults.parameter", 'left out unless the mode is "blend"', defaults.parameter);
    }
    const isWithinAnother = (): boolean =>
      this.#core.registry.all<Cue>("cue").some((other) => other !== this && other.#holds(this));
    if (this.#items.length > 0 && !Cue.#isPlain(settings) && isWithinAnother()) throw new RangeError(ONLY_PLAIN_WITHIN);
    [this.#items, this.#start, this.#end] = [items, start, end];
    if (!changes.sounds) return;
    this.#bag = [];
    this.#last = -1;
  }

  /** @internal */
  protected free(): void {}

  static #blends({ mode, by }: Settings): boolean {
    return mode === "blend" && by === undefined;
  }

  static #waits({ mode, end }: Settings): boolean {
    return mode === "scatter" || end !== undefined;
  }

  static #isPlain({ cooldown, defaults }: Settings): boolean {
    return cooldown === 0 && Object.keys(definedOnly(defaults)).length === 0;
  }

  /** It and all the cues within it, each once. */
  get #family(): Set<Cue> {
    const family = new Set<Cue>([this]);
    for (const cue of family) {
      for (const item of [cue.#start, ...cue.#items, cue.#end]) if (item?.sound instanceof Cue) family.add(item.sound);
    }
    return family;
  }

  #holds(cue: Cue): boolean {
    return this.#family.has(cue);
  }

  #any(test: (settings: Settings) => boolean): boolean {
    return [...this.#family].some(({ settings }) => test(settings));
  }

  /** With `waits` it is to sound when the renderer says so. */
  #checkItem(name: string, { sound, region, loop, effects, curves }: Item, plan: VoicePlan, waits: boolean): void {
    planCurves(this.#core, `${name}.`, curves, reachOf(plan, planEffects(this.#core, effects, `${name}.`)));
    if (waits && loop) throw wrong(`${name}.loop`, "left out for a sound that is scattered or ends a cue", loop);
    if (!(sound instanceof Cue))
      this.#planner.planLayer(
        name,
        { ...plainDraw(sound), region, loop, waitsFor: waits ? "end" : undefined },
        plan.settings,
      );
    else if (sound.#holds(this)) throw new RangeError(`${name}: a cue can't be within itself`);
    else if (!Cue.#isPlain(sound.settings)) throw new RangeError(`${name}: ${ONLY_PLAIN_WITHIN}`);
    else if (waits && sound.#any(Cue.#waits)) throw new RangeError(`${name}: ${NOT_IN_A_SCATTER}`);
  }

  /** For a blend or a switch: what it follows, and each item's value as the renderer's number. */
  #planChoice(
    { mode, by, pitchFollows }: Settings,
    items: readonly Item[],
  ): { input: CurvePlan["input"]; values: number[] } {
    if (mode !== "blend" && mode !== "switch") return { input: undefined, values: [] };
    if (mode === "switch" && by === undefined) throw wrong("by", "the parameter that a switch follows", by);
    const input = by === undefined ? undefined : findInput(this.#core, "by", by);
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

  #between([low, high]: Bounds): number {
    return low + (high - low) * this.#random.next();
  }

  /** The one variant that is drawn, or all that could be. */
  #expand(outer: Occasion): Variant[] {
    const { mode, curves } = this.settings;
    const items = this.#items;
    if (outer.listsAll && Cue.#waits(this.settings)) throw new RangeError(NOT_IN_A_SCATTER);
    const scatters = mode === "scatter";
    const loop = scatters ? false : (outer.loop ?? (this.#start || this.#end ? true : undefined));
    const occasion = { plan: outer.plan, loop, listsAll: outer.listsAll || scatters };
    const volume = this.#pick(this.settings.volume, occasion);
    const pitch = this.#pick(this.settings.pitch, occasion);
    const ofAll = curves ? planCurves(this.#core, "", curves, reachOf(outer.plan)) : [];
    let count = 0;
    const ofItem = (item: Item, on: Occasion, more: readonly CurvePlan[] = []): Variant[] => {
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
    } else if (!occasion.listsAll) variants = ofItem(items[this.#choose()], occasion);
    else {
      const total = items.reduce((sum, { weight = 1 }) => sum + weight, 0);
      variants = items.flatMap((item) =>
        ofItem(item, occasion).map(({ weight, draws }) => ({ draws, weight: (weight * (item.weight ?? 1)) / total })),
      );
    }
    if (scatters) variants = [{ weight: 1, draws: this.#scatter(variants, outer.plan) }];
    if (!this.#start && !this.#end) return variants;

    const once = { ...outer, loop: false };
    const starts = this.#start ? ofItem(this.#start, once) : [{ weight: 1, draws: [] }];
    const ending = this.#end
      ? ofItem(this.#end, once)[0].draws.map((draw): Draw => ({ ...draw, waitsFor: "end" }))
      : [];
    return variants.map(({ weight, draws }, i) => {
      const start = starts[i % starts.length].draws;
      const seconds = Math.max(0, ...start.map((draw) => this.#secondsOf(draw, outer.plan)));
      const late = draws.map((draw) =>
        draw.waitsFor ? draw : { ...draw, delay: plus(draw.delay, [seconds, seconds]) },
      );
      return { weight, draws: [...start, ...late, ...ending] };
    });
  }

  #pick(bounds: Bounds, { listsAll }: Occasion): Bounds {
    if (listsAll) return bounds;
    const drawn = this.#between(bounds);
    return [drawn, drawn];
  }

  #expandItem(
    item: Item,
    outer: Occasion,
    curves: readonly CurvePlan[],
    cueVolume: Bounds,
    cuePitch: Bounds,
  ): Variant[] {
    const { sound, loop = outer.loop, lowpass, highpass } = item;
    const volume = times(cueVolume, this.#pick(item.volume, outer));
    const pitch = times(cuePitch, this.#pick(item.pitch, outer));
    const delay = item.delay[0] === item.delay[1] ? item.delay : this.#pick(item.delay, outer);
    if (!outer.listsAll && item.chance < 1 && this.#random.next() >= item.chance) return [{ weight: 1, draws: [] }];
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
      sound instanceof Cue
        ? sound.#expand({ ...outer, loop })
        : [{ weight: 1, draws: [{ ...plainDraw(sound), loop }] }];
    const wrap = (draw: Draw): Draw => ({
      ...draw,
      cue: this.#stream,
      region: draw.region ?? item.region,
      volume: times(draw.volume, volume),
      pitch: times(draw.pitch, pitch),
      delay: plus(draw.delay, delay),
      chance: draw.chance * (outer.listsAll ? item.chance : 1),
      effects: [...draw.effects, ...effects],
      curves: [...draw.curves, ...all],
    });
    return inner.map(({ weight, draws }) => ({ weight, draws: draws.map(wrap) }));
  }

  /** For a cue that can play all of its items at once: what makes each heard at its time, or `undefined` for one that is left out. */
  #curvesByItem({ plan, loop, listsAll }: Occasion): (CurvePlan[] | undefined)[] {
    const { mode, pitchFollows, fade = SWITCH_SECONDS } = this.settings;
    const items = this.#items;
    if (mode === "layers") return items.map(() => []);
    const { input, values } = this.#planChoice(this.settings, items);
    const rank = Rank.Curve;
    if (mode === "blend") {
      return values.map((value, i) => [
        {
          input,
          target: VOLUME_TARGET,
          following: { law: Law.Band, rank, numbers: [values[i - 1] ?? -FAR, value, values[i + 1] ?? FAR] },
        },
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
    const goesOn = loop || listsAll || items.some((item) => item.loop || !this.#isBrief(item.sound));
    if (input instanceof Parameter && !goesOn) {
      const chosen = itemAt(
        plan.values.get(input) ?? (plan.emitter?.parameters.heldValue(input) ?? input.held).param.now,
      );
      return items.map((_, i) => (i === chosen ? [] : undefined));
    }
    const frames = this.#core.link.framesIn(fade);
    return items.map((_, i) => {
      const isOn = edges.map((edge) => Number(itemAt(edge) === i));
      const points = edges.flatMap((edge, k) =>
        k === 0 ? [edge, isOn[0]] : isOn[k] === isOn[k - 1] ? [] : [edge, isOn[k - 1], edge, isOn[k]],
      );
      return [
        {
          input,
          target: VOLUME_TARGET,
          following: { law: Law.Gate, rank, curve: { points, inOctaves: false, frames } },
        },
      ];
    });
  }

  /** Whether it ends by itself, unless it is told to loop. */
  #isBrief(sound: Playable): boolean {
    if (!(sound instanceof Cue)) return entryOf(sound)?.isSeekable === true;
    return [...sound.#family].every(
      (cue) =>
        !Cue.#waits(cue.settings) &&
        !cue.#start &&
        cue.#items.every((item) => !item.loop && (item.sound instanceof Cue || this.#isBrief(item.sound))),
    );
  }

  /** The longest that a layer can last, from the start of its voice at pitch 1. */
  #secondsOf(draw: Draw, { settings }: VoicePlan): number {
    const { entry, region } = this.#planner.planLayer("source", draw, settings);
    if (!entry.isSeekable)
      throw wrong("source", "a loaded or streamed sound, to be scattered or to start a cue", entry.name);
    const frames = Math.max(0, Math.min(region.endFrame, entry.frames) - region.startFrame);
    return draw.delay[1] + frames / entry.sampleRate / draw.pitch[0];
  }

  /** The renderer can't make voices, so each variant gets as many copies as may have to overlap. */
  #scatter(variants: readonly Variant[], plan: VoicePlan): Draw[] {
    const { interval = [1, 3], distance = [0, 0] } = this.settings;
    const of = { interval, distance };
    // Weights say how often each comes, so then one may come twice running.
    const isWeighted = this.#any(({ sounds }) => sounds.some(({ weight }) => weight !== undefined));
    return variants.flatMap(({ weight, draws }, index) => {
      const seconds = SCATTER.restSeconds + Math.max(0, ...draws.map((draw) => this.#secondsOf(draw, plan)));
      const share = Math.min(1, (isWeighted ? 3 : 2) * weight);
      const copies = Math.ceil(Math.min(SCATTER.mostAtOnce * weight, (share * seconds) / interval[0]));
      return Array.from({ length: copies }, () => {
        const waitsFor = { of, variant: isWeighted ? 0 : index, weight: weight / copies };
        return draws.map((draw) => ({ ...draw, loop: false, waitsFor }));
      }).flat();
    });
  }

  #choose(): number {
    const items = this.#items;
    const { mode } = this.settings;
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
