import { Random } from "../dsp/random.ts";
import { MAX_PITCH, MAX_VOLUME, MIN_PITCH } from "../protocol/limits.ts";
import { checkArray, checkBoolean, checkChoice, checkNumber, checkOptions, definedOnly, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { type Playable, resolveSource } from "./play.ts";
import { PLAY_OPTIONS, type PlayOptions } from "./play-options.ts";
import { planVoice } from "./voice-plan.ts";

const MODES = ["random", "weighted", "sequence", "layers", "blend"] as const;

/** A number, or the least and most of one that is drawn afresh for each play. */
export type RandomRange = number | readonly [min: number, max: number];

/** One of a cue's sounds, with settings of its own. */
export interface CueItem {
  /** Another cue will do, if it has neither a cooldown nor defaults. */
  sound: Playable;
  /** Factors on those of the cue and the voice. Default 1. */
  volume?: RandomRange;
  /** As `volume`, for the ratio of speed. Default 1. */
  pitch?: RandomRange;
  /** The part of the sound that plays. Default: the `region` of the play. */
  region?: PlayOptions["region"];
  /** For `"weighted"`: how likely it is, beside the others. Default 1. */
  weight?: number;
  /** For `"blend"`: the value of the parameter at which it alone is heard. Items come in rising order of it. */
  value?: number;
}

/** For `mixer.createCue`. */
export interface CueOptions {
  /** `play` takes it in place of the cue. */
  name?: string;
  /** What it chooses from. */
  sounds: readonly (Playable | CueItem)[];
  /**
   * `"random"`, the default, plays each once before any comes again, and never one twice running. `"weighted"` draws
   * freely, and `"sequence"` goes round in order. `"layers"` plays all, and `"blend"` crossfades all by `voice.parameter`.
   */
  mode?: (typeof MODES)[number];
  /** Factors on the voice's own. Default 1. */
  volume?: RandomRange;
  /** As `volume`, for the ratio of speed. Default 1. */
  pitch?: RandomRange;
  /** Seconds after a play within which another is refused. Default 0. */
  cooldown?: number;
  /** For `"blend"`: whether each item's pitch is also the parameter over its `value`, as for an engine. Default false. */
  pitchFollows?: boolean;
  /** Options for its voices, where `play` gives no others. */
  defaults?: PlayOptions;
}

/** One voice that a play is to start. */
export interface Layer {
  readonly source: Playable;
  readonly region?: PlayOptions["region"];
  readonly volume: number;
  readonly pitch: number;
  /** For a blend: the values at which it begins to be heard, is heard alone, and has gone. */
  readonly band?: readonly [number, number, number];
  readonly pitchFollows?: boolean;
}

interface Item {
  readonly sound: Playable;
  readonly region: PlayOptions["region"];
  readonly volume: readonly number[];
  readonly pitch: readonly number[];
  readonly weight: number;
  readonly value: number;
}

/** The first and last items of a blend hold for ever. */
const FAR = 1e30;

function checkRange(name: string, range: RandomRange = 1, min: number, max: number): number[] {
  const [low, high] = Array.isArray(range) ? range : [range, range];
  return [checkNumber(name, low, min, max), checkNumber(name, high, low, max)];
}

function checkItem(core: Core, name: string, given: Playable | CueItem, isBlend: boolean): Item {
  const item = (typeof given === "object" && given !== null && "sound" in given ? given : { sound: given }) as CueItem;
  const {
    sound,
    volume,
    pitch,
    region,
    weight = 1,
    value,
  } = checkOptions(name, item, ["sound", "volume", "pitch", "region", "weight", "value"]);
  const isCue = core.cues.has(sound);
  if (!isCue) resolveSource(core, name, sound);
  return {
    sound: isCue ? core.cues.find(name, sound as Cue) : sound,
    region,
    volume: checkRange(`${name}.volume`, volume, 0, MAX_VOLUME),
    pitch: checkRange(`${name}.pitch`, pitch, MIN_PITCH, MAX_PITCH),
    weight: checkNumber(`${name}.weight`, weight, Number.MIN_VALUE, 1e15),
    value: isBlend ? checkNumber(`${name}.value`, value, -1e15, 1e15) : 0,
  };
}

/** A recipe for what a game event sounds like, which varies from play to play. All its choices come from the mixer's seed. */
export class Cue {
  readonly name: string | undefined;
  /** @internal */
  readonly defaults: PlayOptions;
  readonly #core: Core;
  readonly #items: readonly Item[];
  readonly #mode: (typeof MODES)[number];
  readonly #volume: readonly number[];
  readonly #pitch: readonly number[];
  readonly #cooldown: number;
  readonly #pitchFollows: boolean;
  readonly #random = new Random();
  /** Items that have not played in this round. */
  #bag: number[] = [];
  #last = -1;
  #playedAt = Number.NEGATIVE_INFINITY;

  /** @internal */
  constructor(core: Core, options: CueOptions) {
    const known = ["name", "sounds", "mode", "volume", "pitch", "cooldown", "pitchFollows", "defaults"];
    const {
      name,
      sounds,
      mode = "random",
      cooldown = 0,
      pitchFollows = false,
      defaults = {},
    } = checkOptions("createCue's options", options, known);
    this.#core = core;
    this.name = core.cues.checkFree(name);
    this.#mode = checkChoice("mode", mode, MODES);
    this.#items = checkArray("sounds", sounds).map((item, i) =>
      checkItem(core, `sounds[${i}]`, item, mode === "blend"),
    );
    this.#volume = checkRange("volume", options.volume, 0, MAX_VOLUME);
    this.#pitch = checkRange("pitch", options.pitch, MIN_PITCH, MAX_PITCH);
    this.#cooldown = checkNumber("cooldown", cooldown, 0);
    this.#pitchFollows = checkBoolean("pitchFollows", pitchFollows);
    this.defaults = definedOnly(checkOptions("defaults", defaults, PLAY_OPTIONS));
    if (sounds.length === 0) throw wrong("sounds", "a list of at least one sound", sounds, RangeError);
    this.#items.forEach(({ value }, i) => {
      const least = i > 0 ? this.#items[i - 1].value : pitchFollows ? 0 : -FAR;
      if (mode === "blend" && value <= least) throw wrong(`sounds[${i}].value`, `above ${least}`, value, RangeError);
    });
    for (const [i, { sound, region = defaults.region }] of this.#items.entries()) {
      if (!(sound instanceof Cue))
        planVoice(core, resolveSource(core, "source", sound), { ...defaults, region }, false);
      else if (sound.#cooldown > 0 || Object.keys(sound.defaults).length > 0) {
        throw new RangeError(`sounds[${i}]: a cue within another can have neither a cooldown nor defaults`);
      }
    }
    this.#random.seed(core.link.host.config.seed, core.nextRandomStream());
    core.cues.add(name, this);
  }

  /** Frees its name, and `play` no longer takes it. Its voices play on, and cues that hold it keep it. */
  remove(): void {
    if (this.#core.cues.has(this)) this.#core.cues.delete(this.name, this);
  }

  /** @internal Notes a play at a time, and returns whether the cooldown allows it. */
  allows(time: number): boolean {
    if (Math.abs(time - this.#playedAt) < this.#cooldown - 1e-9) return false;
    this.#playedAt = time;
    return true;
  }

  /** @internal What a refused play's handle stands for. It draws nothing, so a refusal leaves the sequence as it was. */
  peek(): Layer {
    const [{ sound, region }] = this.#items;
    return sound instanceof Cue ? sound.peek() : { source: sound, region, volume: 1, pitch: 1 };
  }

  /** @internal */
  draw(): Layer[] {
    const volume = this.#between(this.#volume);
    const pitch = this.#between(this.#pitch);
    return this.#choose().flatMap((index) => {
      const item = this.#items[index];
      const [ownVolume, ownPitch] = [volume * this.#between(item.volume), pitch * this.#between(item.pitch)];
      const band = [this.#items[index - 1]?.value ?? -FAR, item.value, this.#items[index + 1]?.value ?? FAR] as const;
      const blend = this.#mode === "blend" ? { band, pitchFollows: this.#pitchFollows } : {};
      const layers =
        item.sound instanceof Cue
          ? item.sound.draw()
          : [{ source: item.sound, region: item.region, volume: 1, pitch: 1 }];
      return layers.map((layer) => ({
        ...layer,
        region: layer.region ?? item.region,
        ...blend,
        volume: layer.volume * ownVolume,
        pitch: layer.pitch * ownPitch,
      }));
    });
  }

  #between([low, high]: readonly number[]): number {
    return low + (high - low) * this.#random.next();
  }

  #choose(): number[] {
    const items = this.#items;
    if (this.#mode === "layers" || this.#mode === "blend") return [...items.keys()];
    if (this.#mode === "sequence") {
      this.#last = (this.#last + 1) % items.length;
    } else if (this.#mode === "weighted") {
      let left = this.#random.next() * items.reduce((sum, { weight }) => sum + weight, 0);
      for (this.#last = 0; this.#last < items.length - 1 && left >= items[this.#last].weight; this.#last++)
        left -= items[this.#last].weight;
    } else {
      if (this.#bag.length === 0) this.#bag = [...items.keys()];
      const choices = this.#bag.length > 1 ? this.#bag.filter((index) => index !== this.#last) : this.#bag;
      this.#last = choices[Math.floor(this.#random.next() * choices.length)];
      this.#bag = this.#bag.filter((index) => index !== this.#last);
    }
    return [this.#last];
  }
}
