// Cues as the game has them: their options, and the handle that checks those and keeps the cooldown.

import type { ParamSpecs } from "../../effects/contract.ts";
import type { Bounds } from "../../protocol/commands.ts";
import { type ParamRange, PITCH, VOLUME } from "../../protocol/params.ts";
import type { SourceDescription } from "../../sources/contract.ts";
import type { Core } from "../core.ts";
import { curveList, parameterOrName, planCurves } from "../parameters/curves.ts";
import { type NameIn, nameOption, Part, type PlayableNames } from "../registry.ts";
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
  mistake,
  number,
  optional,
  options,
  type Parsed,
  pair,
  type Schema,
  text,
  where,
  within,
  wrong,
} from "../schema.ts";
import type { Queue } from "../sounds/queue.ts";
import type { Sound } from "../sounds/sound.ts";
import type { Playing } from "../sounds/source.ts";
import type { Call } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import { CueDrawer, type DrawnItem, hasWaitingLayers, NOT_IN_A_SCATTER } from "./cue-drawer.ts";
import { hasOwnParameter, planSelection } from "./cue-selection.ts";
import { BLEND, type Planner, plainDraw, playOptions, reachOf, type VoicePlan } from "./plan.ts";

/** What a voice can play: a sound, a cue or a bus or its name, a queue, or a procedural source such as `oscillator()`. */
export type Playable<P extends ParamSpecs = ParamSpecs> =
  Sound | Queue | Bus | Cue | NameIn<PlayableNames> | SourceDescription<P>;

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
  /** Another cue will do, if it has neither a cooldown nor defaults. Where a sound and a cue share a name, it means the sound. */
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

export const cueOptions = options({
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

const ONLY_PLAIN_WITHIN = "a cue within another can have neither a cooldown nor defaults";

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
  for (const name in modesOf) {
    const modes = modesOf[name];
    const value = (given as Record<string, unknown>)[name];
    if (value === undefined || value === false || modes.includes(mode)) continue;
    throw wrong(prefix + name, `left out unless the mode is "${modes.join('" or "')}"`, value);
  }
}

/** What a cue needs of whoever plays it. */
export interface CuePlayer {
  readonly planner: Planner;
  /** Draws the endless voices again that have any of these sounds, or of these cues' drawers. */
  revise(changed: ReadonlySet<unknown>): void;
}

/**
 * A recipe for what a game event sounds like, which varies from play to play. All its choices come from the mixer's
 * seed. When it is changed, its voices that go on until they are stopped take the change. When it is removed, they play
 * on, and the cues that hold it keep it.
 */
export class Cue extends Part<typeof cueOptions> {
  /** @internal */
  readonly drawer: CueDrawer;
  /** @internal Those that were played from it, and not from a cue that holds it. */
  readonly voices = new Set<Playing>();
  readonly #core: Core;
  readonly #player: CuePlayer;
  /** Its items, with each cue's name looked up. */
  #items: readonly Item[] = [];
  #start: Item | undefined;
  #end: Item | undefined;
  /** The plays that may still hold off another, each with its time in seconds. */
  #plays: { readonly start: Call; readonly time: number }[] = [];

  /** @internal */
  constructor(core: Core, player: CuePlayer, given: CueOptions) {
    super(core.registry, "cue", "createCue", cueOptions, given);
    this.#core = core;
    this.#player = player;
    this.drawer = new CueDrawer(core, player.planner);
    this.apply(this.settings, this.settings);
    this.drawer.seed(this.name);
  }

  override configure(changes: Partial<CueOptions>): void {
    super.configure(changes);
    if (!this.removed) this.#player.revise(new Set([this.drawer]));
  }

  /** @internal As if it had just been made with these options. The caller revises its voices. */
  restate(changes: Partial<CueOptions>): void {
    super.configure(changes);
    this.drawer.seed(this.name);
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

  /** @internal Whether a play of it can have a `parameter`. */
  get blends(): boolean {
    return this.drawer.any(hasOwnParameter);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { mode, defaults } = settings;
    const { registry } = this.#core;
    const lookUp = (item: Item): Item => ({
      ...item,
      sound: registry.lookUp<Sound>("sound", item.sound) ?? registry.lookUp<Cue>("cue", item.sound) ?? item.sound,
    });
    const items = changes.sounds?.map(lookUp) ?? this.#items;
    const start = "start" in changes ? settings.start && lookUp(settings.start) : this.#start;
    const end = "end" in changes ? settings.end && lookUp(settings.end) : this.#end;
    // What is given now must fit the mode. What was given before is kept, for another mode to use again.
    refuseStrays("", changes, MODES_OF, mode);
    for (const [i, item] of changes.sounds?.entries() ?? []) refuseStrays(`sounds[${i}].`, item, ITEM_MODES_OF, mode);
    const plan = within("defaults", () => this.#player.planner.planVoice(defaults));
    if (settings.curves) planCurves(this.#core, "", settings.curves, reachOf(plan));
    planSelection(this.#core, settings, items);
    for (const [i, item] of items.entries()) this.#checkItem(`sounds[${i}]`, item, plan, mode === "scatter");
    for (const [name, item] of start || end ? Object.entries({ start, end }) : []) {
      if (item) refuseStrays(`${name}.`, item, ITEM_MODES_OF, name);
      if (item) this.#checkItem(name, item, plan, name === "end");
    }
    if (end?.delay[1]) throw wrong("end.delay", "left out", end.delay[1]);
    const holdsBlend = items.some(({ sound }) => sound instanceof Cue && sound.blends);
    if (changes.defaults?.parameter !== undefined && !hasOwnParameter(settings) && !holdsBlend) {
      throw wrong("defaults.parameter", 'left out unless the mode is "blend"', defaults.parameter);
    }
    const isWithinAnother = (): boolean =>
      registry.all<Cue>("cue").some((other) => other !== this && other.drawer.family.has(this.drawer));
    if (settings !== this.settings && Cue.#isPlain(this.settings) && !Cue.#isPlain(settings) && isWithinAnother())
      throw new RangeError(ONLY_PLAIN_WITHIN);
    [this.#items, this.#start, this.#end] = [items, start, end];
    const toDraw = (item: Item): DrawnItem =>
      item.sound instanceof Cue ? { ...item, sound: item.sound.drawer } : item;
    const drawn = { sounds: items.map(toDraw), start: start && toDraw(start), end: end && toDraw(end) };
    // A spread that gains keys is several times slower, which a bank of thousands of cues feels.
    this.drawer.contents = Object.assign({}, settings, drawn);
    if (changes.sounds) this.drawer.startAfresh();
  }

  /** @internal */
  protected free(): void {}

  static #isPlain({ cooldown, defaults }: Settings): boolean {
    return cooldown === 0 && Object.keys(definedOnly(defaults)).length === 0;
  }

  /** With `waits` it is to sound when the renderer says so. */
  #checkItem(name: string, { sound, region, loop, effects, curves }: Item, plan: VoicePlan, waits: boolean): void {
    if (curves || effects)
      planCurves(this.#core, `${name}.`, curves, reachOf(plan, planEffects(this.#core, effects, `${name}.`)));
    if (waits && loop) throw wrong(`${name}.loop`, "left out for a sound that is scattered or ends a cue", loop);
    if (!(sound instanceof Cue))
      this.#player.planner.planLayer(name, plainDraw(sound, region, loop, waits ? "end" : undefined), plan.settings);
    else if (sound.drawer.family.has(this.drawer)) throw mistake(name, ": a cue can't be within itself");
    else if (!Cue.#isPlain(sound.settings)) throw mistake(name, `: ${ONLY_PLAIN_WITHIN}`);
    else if (waits && sound.drawer.any(hasWaitingLayers)) throw mistake(name, `: ${NOT_IN_A_SCATTER}`);
  }
}
