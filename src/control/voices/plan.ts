// The options of `play`, and what they come to once their names have been looked up.

import {
  type Bounds,
  END_OF_STREAM,
  generatorSource,
  RESAMPLERS,
  type ScatterMessage,
  type Variation,
} from "../../protocol/commands.ts";
import { VOICE_PARAMS } from "../../protocol/params.ts";
import type { LoopPoints } from "../../protocol/pcm.ts";
import type { SourceDescription } from "../../sources/contract.ts";
import type { Core } from "../core.ts";
import { paramOptions } from "../param.ts";
import { type CurvePlan, curveList, planCurves, type Reach } from "../parameters/curves.ts";
import { type Parameter, type ParameterOverrides, parameterValues, planValues } from "../parameters/parameter.ts";
import { handleOrName, Part } from "../registry.ts";
import type { Recipe } from "../routing/catalogue.ts";
import { type EffectPlan, effectDescription, planEffects } from "../routing/effects.ts";
import { planSend, type SendPlan, sendOptions } from "../routing/sends.ts";
import type { SoundClass } from "../routing/sound-class.ts";
import type { Submix } from "../routing/submix.ts";
import {
  boolean,
  check,
  choice,
  definedOnly,
  either,
  type Input,
  integer,
  list,
  mistake,
  number,
  optional,
  options,
  type Parsed,
  text,
  vector,
  wrong,
} from "../schema.ts";
import { entryOf, type Playing, SourceEntry, span, spanInFrames } from "../sounds/source.ts";
import { Attenuation, type AttenuationEntry, attenuationOptions, InlineAttenuations } from "../space/attenuation.ts";
import { type Place, placeFrom } from "../space/poses.ts";
import type { When } from "../time/calls.ts";
import { time, timeOptions, whenOf } from "../time/clock.ts";
import type { Group } from "./group.ts";

export const PLACE_OPTIONS = ["position", "velocity", "orientation"] as const;

export const BLEND = { default: 0, min: -1e15, max: 1e15 };

// They have no defaults here, so that a cue's or a crossfade's can show through.
export const playOptions = options({
  ...paramOptions(VOICE_PARAMS),
  /** In metres. Default: none. */
  position: optional(vector),
  /** In metres a second, for the Doppler shift. Default: none. */
  velocity: optional(vector),
  /** Which way its attenuation's shape faces. Default −Z. */
  orientation: optional(vector),
  /** Default: the inverse of distance, from 1 metre on. */
  attenuation: optional(
    either("an attenuation, its name or its options", handleOrName<Attenuation>("attenuation"), attenuationOptions),
  ),
  /** When it starts. Default: at once. */
  at: optional(time),
  /** Aborting it calls the play off, if its time has not come. */
  signal: timeOptions.entries.signal,
  /** Seconds to fade in over. Default: none from a sound's first frame, and 10 ms from further in. */
  fade: optional(number(0)),
  /** `true` repeats the file's own loop after its intro, or else all that plays. A span names the part to repeat. Default false. */
  loop: optional(either("true, false or a span", boolean, span)),
  /** The part of the sound that plays, or the name of one of its `sprites` or marked regions. Default: all of it. */
  region: optional(either("a span or the name of a sprite", text(), span)),
  /** Seconds into the sound, or its region, to start from. Default 0. */
  offset: optional(number(0, 1e9)),
  /** Default: its class's, or else the master. */
  submix: optional(handleOrName<Submix>("submix")),
  /** Copies of it for other submixes and for buses. Default: none but its class's and its attenuation's reverb. */
  sends: optional(list(sendOptions)),
  /** Play into no submix, so that the voice is heard through its sends alone. Default false. */
  sendsOnly: optional(boolean),
  /** Its own chain, in the order that sound passes it. Default: none. */
  effects: optional(list(effectDescription)),
  /** Default `"sinc"`. The others are cheaper, and make audible junk of high notes. */
  resampler: optional(choice(RESAMPLERS)),
  /** Default: `mixer.masterClass`. */
  class: optional(handleOrName<SoundClass>("class")),
  /** Its concurrency group. Default: none. */
  group: optional(handleOrName<Group>("group")),
  /** From −1,000 to 1,000. Beyond `maxVoices`, the lowest become virtual first. Default 0. */
  priority: optional(integer(-1000, 1000)),
  /** For a cue in `"blend"` mode: what `voice.parameter` starts at. Default: the first item's value. */
  parameter: optional(number(BLEND.min, BLEND.max)),
  /** Its own values of game parameters, by name. Default: those of its emitter, or the mixer's. */
  parameters: optional(parameterValues),
  /** From game parameters to its own, its sends and its effects. Default: none. */
  curves: curveList,
});

/** For `mixer.play`. With names in place of handles they can be kept as JSON. */
export interface PlayOptions extends Input<typeof playOptions> {}
export type PlaySettings = Parsed<typeof playOptions>;

/** Lays settings over others. One that rules another out, as `pan` does `position`, takes its place. */
export function overlay(under: PlaySettings, over: PlaySettings): PlaySettings {
  const settings = { ...under };
  if (over.pan !== undefined) settings.position = undefined;
  if (over.position) settings.pan = undefined;
  if (over.submix || over.sends?.length === 0) settings.sendsOnly = undefined;
  if (over.sendsOnly) settings.submix = undefined;
  Object.assign(settings, definedOnly(over));
  if (under.parameters && over.parameters) settings.parameters = { ...under.parameters, ...over.parameters };
  return settings;
}

/** An emitter, as its voices know it. */
export interface Anchor {
  readonly pose: number;
  readonly removed: boolean;
  readonly parameters: ParameterOverrides;
  readonly voices: Set<Playing & { readonly isEndless: boolean; readonly state: string }>;
}

/** A call of `play`, which can be planned again when its cue has changed. */
export interface PlayRequest {
  readonly source: unknown;
  readonly own: PlaySettings;
  /** From the voice that it crossfades from. */
  readonly inherited: PlaySettings | undefined;
}

export type Outcome = readonly [about: object, value: number];

/** A piece of music, as its voice knows it. */
export interface ScorePlan {
  readonly music: object;
  draw(): readonly Draw[];
  /** Tells the renderer of the layers that were drawn. */
  announce(slots: readonly number[]): void;
}

/** What all the layers of one play share. */
export interface VoicePlan {
  readonly request?: PlayRequest;
  readonly settings: PlaySettings;
  readonly when: When;
  readonly place: Place;
  readonly soundClass: SoundClass;
  /** The one that the play named. */
  readonly submix: Submix | undefined;
  /** The shared one that the play named. */
  readonly sharedAttenuation: Attenuation | undefined;
  readonly attenuation: AttenuationEntry;
  readonly group: Group | undefined;
  readonly sends: readonly SendPlan[];
  readonly effects: readonly EffectPlan[];
  readonly curves: readonly CurvePlan[];
  readonly values: ReadonlyMap<Parameter, number>;
  readonly emitter: Anchor | undefined;
  readonly score?: ScorePlan;
  /** The voices of the cue, or the music, that is played. */
  readonly ofCue?: Set<Playing> | undefined;
  /** What chance has decided as its cue drew, each with the thing that it was about. */
  readonly outcomes: Outcome[];
}

/** What a voice's curves can reach, with a layer's own effects first. */
export function reachOf(
  { effects, sends }: Pick<VoicePlan, "effects" | "sends">,
  own: readonly EffectPlan[] = [],
): Reach {
  return { params: VOICE_PARAMS, effects: [...own, ...effects], sends: sends.map(({ to }) => to), isVoice: true };
}

/** One of the things that a scatter chooses from. Each is an object of its own, which the layers that sound together share. */
export interface ScatterChoice {
  readonly of: Pick<ScatterMessage, "interval" | "distance" | "delay">;
  readonly variant: number;
  readonly weight: number;
}

/** One of the sources of a play, before it has been checked. Only a cue has more than one, and only a scatter's still vary. */
export interface Draw extends Variation {
  readonly source: unknown;
  /** In place of those of the play. */
  readonly region?: PlaySettings["region"];
  readonly loop?: PlaySettings["loop"];
  /** Its own, which come before the voice's. */
  readonly effects: readonly EffectPlan[];
  readonly curves: readonly CurvePlan[];
  /** The number, above 0, of the cue that was played. */
  readonly cue?: number;
  /** What it waits for: to be scattered, for the other layers to be over, or for its turn in a score. */
  readonly waitsFor?: ScatterChoice | "end" | "score" | undefined;
  /** For an end: where the layers that it follows lie in the play, counted from itself. */
  readonly follows?: readonly [from: number, to: number];
}

export const ONE: Bounds = [1, 1];
const ZERO: Bounds = [0, 0];
const NOTHING: readonly never[] = [];

/** A source as it is, or a part of it. */
export function plainDraw(source: unknown, region?: Draw["region"], loop?: Draw["loop"], waitsFor?: "end"): Draw {
  return {
    source,
    region,
    loop,
    waitsFor,
    volume: ONE,
    pitch: ONE,
    delay: ZERO,
    chance: 1,
    effects: NOTHING,
    curves: NOTHING,
  };
}

export interface LayerPlan {
  readonly draw: Draw;
  readonly entry: SourceEntry;
  /** For a procedural source. */
  readonly recipe: Recipe | undefined;
  readonly region: LoopPoints;
  readonly loop: LoopPoints | undefined;
}

/** What stands in for all of a voice's layers, while one of their sounds loads. */
export function waitingLayer(layers: readonly LayerPlan[]): LayerPlan | undefined {
  const late = layers.find(({ entry }) => entry.fetch);
  return late && { ...late, draw: plainDraw(late.draw.source, undefined, false, "end"), loop: undefined };
}

/** A sprite, or else a marker that has an end. */
function namedRegion(where: string, entry: SourceEntry, name: string, whole: LoopPoints): LoopPoints {
  const regions = entry.markers.filter(({ end }) => end !== undefined);
  const found = entry.sprites?.get(name) ?? regions.find((marker) => marker.name === name);
  if (found) return "name" in found ? spanInFrames(where, found, entry.sampleRate, whole) : found;
  const names = [...(entry.sprites?.keys() ?? []), ...regions.map((marker) => marker.name)];
  if (names.length === 0) throw wrong(where, "a span, for a sound with no sprites", name);
  return check(where, choice(names), name) as never;
}

/** A cue's name has been looked up before, but belongs among those that an error lists. */
const SOURCE_KINDS = ["sound", "bus", "cue"] as const;

/** Checks what holds between the options of a play, and finds what they name. */
export class Planner {
  readonly #core: Core;
  readonly #inline: InlineAttenuations;
  readonly #defaultAttenuation: AttenuationEntry;

  constructor(core: Core) {
    this.#core = core;
    this.#inline = new InlineAttenuations(core);
    this.#defaultAttenuation = new Attenuation(core, {}).entry;
  }

  planVoice(settings: PlaySettings, emitter?: Anchor): VoicePlan {
    const core = this.#core;
    const { registry } = core;
    const { submix, attenuation, group } = settings;
    const place = emitter ? core.poses.placeOf(emitter.pose) : placeFrom(settings);
    if (place.position && settings.pan) throw wrong("pan", "left out for a voice with a position", settings.pan);
    if (submix && settings.sendsOnly) throw wrong("submix", "left out when sendsOnly is true", submix);
    const sends = settings.sends?.map((send, i) => planSend(core, `sends[${i}].`, send)) ?? [];
    const effects = planEffects(core, settings.effects);
    const isShared = typeof attenuation === "string" || attenuation instanceof Part;
    const shared = isShared ? registry.find("attenuation", attenuation, "attenuation") : undefined;
    return {
      settings,
      when: whenOf(core, settings),
      place,
      soundClass: registry.find("class", settings.class ?? "master", "class"),
      submix: submix === undefined ? undefined : registry.find("submix", submix, "submix"),
      sharedAttenuation: shared,
      attenuation:
        shared?.entry ?? (attenuation && !isShared ? this.#inline.find(attenuation) : this.#defaultAttenuation),
      group: group === undefined ? undefined : registry.find("group", group, "group"),
      sends,
      effects,
      curves: settings.curves ? planCurves(core, "", settings.curves, reachOf({ effects, sends })) : NOTHING,
      values: planValues(core, settings.parameters),
      emitter,
      outcomes: [],
    };
  }

  /** `where` names the source in errors. */
  planLayer(
    where: string,
    draw: Draw,
    { loop: playLoops = false, offset = 0, region: ofPlay }: PlaySettings,
  ): LayerPlan {
    const { loop = playLoops } = draw;
    const nameOf = (option: "region" | "loop"): string =>
      where === "source" || draw[option] === undefined ? option : `${where}.${option}`;
    const recipe = this.#recipeFor(where, draw.source);
    const entry = recipe ? this.#generatorFor(recipe) : this.#entryFor(where, draw.source);
    const given = draw.region ?? ofPlay;
    let region: LoopPoints = { startFrame: 0, endFrame: entry.kind === "clip" ? entry.frames : END_OF_STREAM };
    if (!entry.isSeekable && (typeof loop !== "boolean" || given !== undefined || offset !== 0)) {
      throw mistake(where, ": region, offset and loop points are for loaded and streamed sounds", TypeError);
    }
    if (draw.waitsFor && !entry.isSeekable)
      throw wrong(where, "a loaded or streamed sound, to be scattered or to end a cue", entry.name);
    if (typeof given === "object") region = spanInFrames(nameOf("region"), given, entry.sampleRate, region);
    else if (given !== undefined) {
      region = namedRegion(nameOf("region"), entry, given, region);
    }
    if (typeof loop === "object")
      return { draw, entry, recipe, region, loop: spanInFrames(nameOf("loop"), loop, entry.sampleRate, region) };
    let own = entry.loop;
    // A stream's length may be an estimate, so a loop that runs to its end is left open.
    if (own?.endFrame === entry.frames && entry.kind === "stream" && region.endFrame >= entry.frames)
      own = { ...own, endFrame: region.endFrame };
    const fits = own && own.startFrame >= region.startFrame && own.endFrame <= region.endFrame;
    return { draw, entry, recipe, region, loop: loop && entry.isSeekable ? (fits ? own : region) : undefined };
  }

  #recipeFor(where: string, source: unknown): Recipe | undefined {
    const isDescription = typeof (source as SourceDescription | undefined)?.type === "string";
    return isDescription ? this.#core.catalogue.check("source", where, source as SourceDescription) : undefined;
  }

  #generatorFor({ signature: { name, channels = 1 } }: Recipe): SourceEntry {
    const { link } = this.#core;
    return new SourceEntry(link, generatorSource(channels), "generator", link.sampleRate, name);
  }

  #entryFor(where: string, source: unknown): SourceEntry {
    const { link, registry } = this.#core;
    const named =
      typeof source === "string" && (registry.lookUp("bus", source) ?? registry.find(where, source, ...SOURCE_KINDS));
    const entry = entryOf(named || source);
    if (entry?.link === link || entry?.link === link.original) return entry;
    if (entry) throw mistake(where, " belongs to another mixer");
    throw wrong(where, "a sound, cue, queue or bus of this mixer, or a procedural source", source);
  }
}
