import { Command } from "../../protocol/commands.ts";
import { MAX_ATTENUATIONS } from "../../protocol/limits.ts";
import { Table } from "../../protocol/params.ts";
import { type AttenuationMessage, DISTANCE_CURVES, type RoundedBox, type Vector } from "../../protocol/space.ts";
import { Attenuation as Falloff } from "../../spatial/attenuation.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { nameOption, Part } from "../registry.ts";
import type { RoutedVoice } from "../routing/sound-class.ts";
import {
  boolean,
  choice,
  either,
  FARTHEST,
  type Input,
  list,
  number,
  optional,
  options,
  type Parsed,
  pair,
  type Schema,
  variants,
  vector,
  where,
  wrong,
} from "../schema.ts";

/** Pairs of a distance in metres and a value, nearest first. Between them the value is interpolated, and beyond it holds. */
export type DistancePoints = readonly (readonly [distance: number, value: number])[];

function points(min: number, max: number): Schema<DistancePoints> {
  return where(
    list(pair("a pair of a distance and a value", number(0), number(min, max))),
    "at least one pair of a distance and a value, nearest first",
    (all) => all.length > 0 && all.every(([distance], i) => i === 0 || distance >= all[i - 1][0]),
  );
}

export const size: Schema<Vector> = where(
  vector,
  "a size with no side below 0",
  ({ x, y, z }) => Math.min(x, y, z) >= 0,
);
export const halfOf = ({ x, y, z }: Vector): RoundedBox["half"] => [x / 2, y / 2, z / 2];

const radius = optional(number(0, FARTHEST), 0);

const shape = variants(
  "type",
  options({ type: choice(["sphere"]), radius }),
  options({ type: choice(["box"]), size }),
  options({ type: choice(["capsule"]), length: number(0, FARTHEST), radius }),
  options({
    type: choice(["cone"]),
    innerDegrees: number(0, 360),
    outerDegrees: number(0, 360),
    outerVolume: optional(number(0, 1), 0),
  }),
);

/**
 * What a sound comes from, in metres. Distance is measured from its surface, and inside it the sound is all round. A box's
 * `size` is to the right, up and forward of the voice's orientation, and a capsule lies along that, with a `length`
 * that leaves out its round ends. A `radius` defaults to 0. A cone is a point that is at full volume within the inner
 * angle around the orientation, and has `outerVolume`, by default 0, beyond the outer. The angles are whole widths.
 */
export type Shape = Input<typeof shape>;

export const muffleOptions = options({
  /** In hertz. Default 1,000. */
  lowpass: optional(number(10), 1000),
  /** Linear. Default 0.5. */
  volume: optional(number(0, 1), 0.5),
});

/** What a wall does to a sound behind it. */
export interface MuffleOptions extends Input<typeof muffleOptions> {}

export const DEFAULT_MUFFLING = { lowpass: 1000, volume: 0.5 };
const OCCLUSION_SECONDS = 0.2;

export const attenuationOptions = options({
  /** Default `"inverse"`. The other named curves need a `maxDistance`. Points give the volume at each distance. */
  curve: optional(
    either(`one of "${DISTANCE_CURVES.join('", "')}", or points`, choice(DISTANCE_CURVES), points(0, 1000)),
    "inverse",
  ),
  /** For a named curve: metres within which it has its full volume. Default 1. */
  minDistance: optional(number(0)),
  /** Metres from which it is silent, and so virtual. Default: no limit. */
  maxDistance: optional(number(0, Infinity), Infinity),
  /** For the inverse curve. Default 1, which halves the volume at each doubling of distance. */
  rolloff: optional(number(0, 1000)),
  /** Default: a point. */
  shape: optional(shape, { type: "sphere" }),
  /** Cutoffs in hertz by distance. Default: none. */
  lowpass: optional(points(1, 1e6)),
  /** Cutoffs in hertz by distance. Default: none. */
  highpass: optional(points(1, 1e6)),
  /** The volume of a send to `mixer.reverb` by distance. Like every send, it comes after the attenuation. Default: none. */
  reverb: optional(points(0, 1000)),
  /** By distance, from 0 for a point to 1 for all round. Default 0. */
  spread: optional(points(0, 1)),
  /** Metres between the two channels of a stereo sound. Default 0, which plays both from one point. */
  stereoWidth: optional(number(0, FARTHEST), 0),
  /** Scales the Doppler shift. Default 1. */
  doppler: optional(number(0, 100), 1),
  /** What full occlusion does, and the seconds that a change takes (default 0.2). With `false` no ray is cast. Default true. */
  occlusion: optional(
    either(
      "true, false or an object",
      boolean,
      options({
        ...muffleOptions.entries,
        /** That a change of occlusion takes. Default 0.2. */
        seconds: optional(number(0, 60), OCCLUSION_SECONDS),
      }),
    ),
    true,
  ),
  /** With `false` it ignores rooms: no wall muffles it, and it has no reverberation or reflections from them. Default true. */
  rooms: optional(boolean, true),
});

/** How a positional voice changes with distance. */
export interface AttenuationOptions extends Input<typeof attenuationOptions> {}
type Settings = Parsed<typeof attenuationOptions>;

const flatten = (all: DistancePoints | undefined, scale = (value: number): number => value): Float64Array | undefined =>
  all && Float64Array.from(all.flatMap(([distance, value]) => [distance, scale(value)]));

/** Checks what holds between the options. `prefix` goes before each one's name in errors. */
function messageFor(prefix: string, settings: Settings): AttenuationMessage {
  const { curve, maxDistance, shape, occlusion } = settings;
  const isNamed = typeof curve === "string";
  const { minDistance = isNamed ? 1 : 0, rolloff = 1 } = settings;
  const refuse = (option: keyof Settings, expected: string): never => {
    throw wrong(prefix + option, expected, settings[option], RangeError);
  };
  if (curve !== "inverse" && settings.rolloff !== undefined) refuse("rolloff", "left out unless the curve is inverse");
  if (!isNamed && settings.minDistance !== undefined)
    refuse("minDistance", "left out when the curve is given by points");
  if ((curve === "inverse" || curve === "logarithmic") && minDistance === 0) refuse("minDistance", "a number above 0");
  if (isNamed && curve !== "inverse" && maxDistance === Infinity) refuse("maxDistance", `given for the ${curve} curve`);
  if (maxDistance < minDistance) refuse("maxDistance", `a number of ${minDistance} or more`);
  if (shape.type === "cone" && shape.outerDegrees < shape.innerDegrees) {
    throw wrong(
      `${prefix}shape.outerDegrees`,
      `a number from ${shape.innerDegrees} to 360`,
      shape.outerDegrees,
      RangeError,
    );
  }
  const halfAngle = (degrees: number): number => (degrees * Math.PI) / 360;
  return {
    curve: isNamed ? curve : (flatten(curve) as Float64Array),
    minDistance,
    maxDistance,
    rolloff,
    shape: {
      half: shape.type === "box" ? halfOf(shape.size) : [0, 0, shape.type === "capsule" ? shape.length / 2 : 0],
      radius: "radius" in shape ? shape.radius : 0,
    },
    cone:
      shape.type === "cone"
        ? { inner: halfAngle(shape.innerDegrees), outer: halfAngle(shape.outerDegrees), outerVolume: shape.outerVolume }
        : undefined,
    lowpass: flatten(settings.lowpass, Math.log),
    highpass: flatten(settings.highpass, Math.log),
    reverb: flatten(settings.reverb),
    spread: flatten(settings.spread),
    stereoWidth: settings.stereoWidth,
    doppler: settings.doppler,
    rooms: settings.rooms,
    occlusion: occlusion === true ? DEFAULT_MUFFLING : occlusion || undefined,
  };
}

/** Attenuation settings that the renderer has been given, and the voices that have them. */
export class AttenuationEntry {
  readonly id: number;
  readonly voices = new Set<RoutedVoice>();
  /** The renderer's own model of them. */
  readonly falloff: Falloff;
  /** Seconds that a change of occlusion takes. */
  occlusionSeconds = 0;
  /** What it was made from, for a crossfade to hand on. */
  settings: Settings;
  readonly #core: Core;

  constructor(core: Core, prefix: string, settings: Settings, takeId: () => number) {
    this.#core = core;
    this.settings = settings;
    this.falloff = new Falloff(core.link.sampleRate, messageFor(prefix, settings));
    this.id = takeId();
    this.#send(false);
  }

  change(settings: Settings): void {
    this.falloff.set(messageFor("", settings));
    this.settings = settings;
    this.#send(true);
    for (const voice of this.voices) voice.reroute();
  }

  #send(inPlace: boolean): void {
    const { occlusion } = this.settings;
    this.occlusionSeconds = typeof occlusion === "object" ? occlusion.seconds : occlusion ? OCCLUSION_SECONDS : 0;
    this.#core.link.send(Command.DefineAttenuation, { attenuation: this.id, settings: this.falloff.settings, inPlace });
  }
}

const sharedOptions = options({
  /** `play` takes it in place of the attenuation. */
  name: nameOption,
  ...attenuationOptions.entries,
});

/** Attenuation settings that voices share. When it is removed, they play on with its last settings. */
export class Attenuation extends Part<typeof sharedOptions> {
  /** @internal */
  readonly entry: AttenuationEntry;
  readonly #core: Core;
  #row!: Row;

  /** @internal */
  constructor(core: Core, given: Input<typeof sharedOptions>) {
    super(core.registry, "attenuation", "createAttenuation", sharedOptions, given);
    this.#core = core;
    this.entry = new AttenuationEntry(core, "", this.settings, () => {
      this.#row = core.link.takeRow(Table.Attenuation);
      return this.#row.id;
    });
  }

  /** @internal What a former curve needed goes with it, unless it is given again. */
  protected apply(settings: Parsed<typeof sharedOptions>, changes: Partial<Settings>): void {
    if (changes.curve && changes.curve !== "inverse") settings.rolloff = changes.rolloff;
    if (typeof changes.curve === "object") settings.minDistance = changes.minDistance;
    this.entry.change(settings);
  }

  /** @internal The renderer's voices hold the settings and not the id, so that is free at once. */
  protected free(): void {
    this.#core.link.release(this.#row);
  }
}

/** The attenuations that `play` was given in place. Their ids come after those of the shared ones. */
export class InlineAttenuations {
  readonly #core: Core;
  /** By their settings as JSON, oldest first. */
  readonly #entries = new Map<string, AttenuationEntry>();

  constructor(core: Core) {
    this.#core = core;
  }

  find(settings: Settings): AttenuationEntry {
    const key = JSON.stringify(settings);
    const entry = this.#entries.get(key) ?? new AttenuationEntry(this.#core, "attenuation.", settings, this.#takeId);
    this.#entries.set(key, entry);
    return entry;
  }

  readonly #takeId = (): number => {
    if (this.#entries.size < MAX_ATTENUATIONS) return MAX_ATTENUATIONS + this.#entries.size;
    const [[key, oldest]] = this.#entries;
    this.#entries.delete(key);
    return oldest.id;
  };
}
