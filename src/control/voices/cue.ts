import { Random } from "../../dsp/random.ts";
import type { ParamSpecs } from "../../effects/contract.ts";
import { type ParamRange, PITCH, VOLUME } from "../../protocol/params.ts";
import type { SourceDescription } from "../../sources/contract.ts";
import type { Core } from "../core.ts";
import { nameOption, Part } from "../registry.ts";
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
  where,
  wrong,
} from "../schema.ts";
import type { Queue } from "../sounds/queue.ts";
import type { Sound } from "../sounds/sound.ts";
import type { Call } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import { BLEND, type Draw, type Planner, playOptions } from "./plan.ts";

/** What a voice can play: a sound, a queue, a cue or a bus or its name, or a procedural source such as `oscillator()`. */
export type Playable<P extends ParamSpecs = ParamSpecs> = Sound | Queue | Bus | Cue | string | SourceDescription<P>;

/** A number, or the least and most of one that is drawn afresh for each play. */
export type RandomRange = number | readonly [min: number, max: number];

function randomRange({ min, max }: ParamRange): Schema<RandomRange, readonly [number, number]> {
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
  /** For `"weighted"`: how likely it is, beside the others. Default 1. */
  weight: optional(number(Number.MIN_VALUE, 1e15)),
  /** For `"blend"`: the value of the parameter at which it alone is heard. Items come in rising order of it. */
  value: optional(number(BLEND.min, BLEND.max)),
});

/** One of a cue's sounds, with settings of its own. */
export interface CueItem extends Input<typeof cueItem> {}
type Item = Parsed<typeof cueItem>;

const anyItem: Schema<Playable | CueItem, Item> = either(
  "a sound, or an object with a sound",
  convert(playable, (sound): Item => ({ sound, volume: [1, 1], pitch: [1, 1] })),
  cueItem,
);

const cueOptions = options({
  /** `play` takes it in place of the cue. */
  name: nameOption,
  /** What it chooses from. */
  sounds: where(list(anyItem), "a list of at least one sound", ({ length }) => length > 0),
  /**
   * `"random"`, the default, plays each once before any comes again, and never one twice running. `"weighted"` draws
   * freely, and `"sequence"` goes round in order. `"layers"` plays all, and `"blend"` crossfades all by `voice.parameter`.
   */
  mode: optional(choice(["random", "weighted", "sequence", "layers", "blend"]), "random"),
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

/** The first and last items of a blend hold for ever. */
const FAR = 1e30;
const ONLY_PLAIN_WITHIN = "a cue within another can have neither a cooldown nor defaults";

/**
 * A recipe for what a game event sounds like, which varies from play to play. All its choices come from the mixer's
 * seed. Its voices keep what they drew when it is changed or removed, and the cues that hold it keep it.
 */
export class Cue extends Part<typeof cueOptions> {
  readonly #core: Core;
  readonly #planner: Planner;
  readonly #random = new Random();
  /** The stream of its random numbers, which no other cue has. */
  readonly #stream: number;
  /** Its items, with each cue's name looked up. */
  #items: readonly Item[] = [];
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
    return sound instanceof Cue ? sound.peek() : { source: sound, region, volume: 1, pitch: 1 };
  }

  /** @internal Whether a play of it can have a `parameter`. */
  get blends(): boolean {
    return Cue.#blends(this.settings, this.#items);
  }

  /** @internal */
  draw(): Draw[] {
    const { mode, pitchFollows } = this.settings;
    const items = this.#items;
    const volume = this.#between(this.settings.volume);
    const pitch = this.#between(this.settings.pitch);
    return this.#choose().flatMap((index) => {
      const item = items[index];
      const [ownVolume, ownPitch] = [volume * this.#between(item.volume), pitch * this.#between(item.pitch)];
      const band = [items[index - 1]?.value ?? -FAR, item.value ?? 0, items[index + 1]?.value ?? FAR] as const;
      const draws: Draw[] =
        item.sound instanceof Cue ? item.sound.draw() : [{ source: item.sound, volume: 1, pitch: 1 }];
      return draws.map((draw) => ({
        ...draw,
        ...(mode === "blend" && { band, pitchFollows }),
        cue: this.#stream,
        region: draw.region ?? item.region,
        volume: draw.volume * ownVolume,
        pitch: draw.pitch * ownPitch,
      }));
    });
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { mode, pitchFollows, defaults } = settings;
    const lookUp = (item: Item): Item => ({
      ...item,
      sound: this.#core.registry.lookUp<Cue>("cue", item.sound) ?? item.sound,
    });
    const items = changes.sounds?.map(lookUp) ?? this.#items;
    if (pitchFollows && mode !== "blend") throw wrong("pitchFollows", 'left out unless the mode is "blend"', true);
    if (changes.defaults) this.#planner.planVoice(defaults);
    if (changes.defaults?.parameter !== undefined && !Cue.#blends(settings, items))
      throw wrong("defaults.parameter", 'left out unless the mode is "blend"', defaults.parameter);
    items.forEach(({ sound, region, weight, value }, i) => {
      const name = `sounds[${i}]`;
      const least = items[i - 1]?.value ?? (pitchFollows ? 0 : -FAR);
      // An item that is given now must fit the mode. An older one keeps what another mode may use again.
      if (changes.sounds && weight !== undefined && mode !== "weighted")
        throw wrong(`${name}.weight`, 'left out unless the mode is "weighted"', weight);
      if (changes.sounds && value !== undefined && mode !== "blend")
        throw wrong(`${name}.value`, 'left out unless the mode is "blend"', value);
      if (mode === "blend" && (value ?? least) <= least)
        throw wrong(`${name}.value`, least === -FAR ? "a number" : `above ${least}`, value, RangeError);
      if (!(sound instanceof Cue))
        this.#planner.planLayer(name, { source: sound, region, volume: 1, pitch: 1 }, defaults);
      else if (sound.#holds(this)) throw new RangeError(`${name}: a cue can't be within itself`);
      else if (!Cue.#isPlain(sound.settings)) throw new RangeError(`${name}: ${ONLY_PLAIN_WITHIN}`);
    });
    const isWithinAnother = (): boolean =>
      this.#core.registry.all<Cue>("cue").some((other) => other !== this && other.#holds(this));
    if (this.#items.length > 0 && !Cue.#isPlain(settings) && isWithinAnother()) throw new RangeError(ONLY_PLAIN_WITHIN);
    this.#items = items;
    if (!changes.sounds) return;
    this.#bag = [];
    this.#last = -1;
  }

  /** @internal */
  protected free(): void {}

  static #blends({ mode }: Settings, items: readonly Item[]): boolean {
    return mode === "blend" || items.some(({ sound }) => sound instanceof Cue && sound.blends);
  }

  static #isPlain({ cooldown, defaults }: Settings): boolean {
    return cooldown === 0 && Object.keys(definedOnly(defaults)).length === 0;
  }

  #holds(cue: Cue): boolean {
    return this === cue || this.#items.some(({ sound }) => sound instanceof Cue && sound.#holds(cue));
  }

  #between([low, high]: readonly number[]): number {
    return low + (high - low) * this.#random.next();
  }

  #choose(): number[] {
    const items = this.#items;
    const { mode } = this.settings;
    if (mode === "layers" || mode === "blend") return [...items.keys()];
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
    return [this.#last];
  }
}
