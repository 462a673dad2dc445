import type { reverb } from "../../effects/builtin/reverb.ts";
import { MASTER } from "../../protocol/commands.ts";
import { MAX_ROOM_BOXES } from "../../protocol/limits.ts";
import { PORTAL_PARAMS, Table, VOLUME } from "../../protocol/params.ts";
import { type BoxMessage, OUTSIDE, type RoomMessage, type RoomReverb, type Vector } from "../../protocol/space.ts";
import { SPEED_OF_SOUND } from "../../spatial/placements.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { beginParams, configureParams, type Param, paramOptions, type RowParam } from "../param.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import type { Submix } from "../routing/submix.ts";
import {
  anyObject,
  boolean,
  check,
  definedOnly,
  either,
  type Input,
  isVector,
  list,
  number,
  optional,
  options,
  type Parsed,
  vector,
  where,
  within,
  wrong,
} from "../schema.ts";
import { halfOf } from "./attenuation.ts";
import { coefficientsOf, material, measureBoxes } from "./materials.ts";
import { axesAlong } from "./poses.ts";

/** In metres. */
const LONGEST_SIDE = 1e5;
const sidesOf = ({ x, y, z }: Vector): number[] => [x, y, z].sort((a, b) => a - b);
const roomSize = where(
  vector,
  `a size with each side above 0, and up to ${LONGEST_SIDE}`,
  (size) => sidesOf(size)[0] > 0 && sidesOf(size)[2] <= LONGEST_SIDE,
);

const boxOptions = options({
  /** Its centre, in metres. */
  position: vector,
  /** In metres: to the right, up and forward. */
  size: roomSize,
  /** Which way it faces. Default −Z. */
  orientation: optional(vector),
});

export function boxFrom({
  position,
  size,
  orientation = { x: 0, y: 0, z: -1 },
}: Parsed<typeof boxOptions>): BoxMessage {
  const axes = axesAlong(orientation);
  if (!axes) throw wrong("orientation", "a direction", orientation, RangeError);
  return { centre: [position.x, position.y, position.z], axes, half: halfOf(size) };
}

/** A `preset`, any of the reverb effect's parameters but `mix`, and a linear `volume`. */
export type ReverbSettings = Omit<NonNullable<Parameters<typeof reverb>[0]>, "bypassed" | "sidechain" | "mix"> & {
  volume?: number;
};

/** The values that some settings give, by name, with those of their preset. */
export function reverbValues({ catalogue }: Core, { volume, ...settings }: ReverbSettings): Record<string, number> {
  const { signature, values } = catalogue.check("effect", "reverb", { ...settings, type: "reverb" });
  const given: Record<string, unknown> = {
    ...signature.presets?.[settings.preset ?? ""],
    mix: undefined,
    ...definedOnly(settings),
  };
  const named = Object.entries(values).filter(([name]) => given[name] !== undefined);
  if (volume !== undefined) named.push(["volume", check("reverb.volume", number(0, VOLUME.max), volume)]);
  return Object.fromEntries(named);
}

export const roomOptions = options({
  /** `mixer.room` finds it by this. */
  name: nameOption,
  /** Its centre, in metres. */
  position: optional(vector),
  /** In metres: to the right, up and forward. */
  size: optional(roomSize),
  /** Which way it faces. Default −Z. */
  orientation: optional(vector),
  /** More boxes, each with a `position`, a `size` and perhaps an `orientation`, which make one space with the first. */
  boxes: optional(
    where(list(boxOptions), `at most ${MAX_ROOM_BOXES - 1} boxes`, ({ length }) => length < MAX_ROOM_BOXES),
  ),
  /** Of its walls. Default `"furnished"`. */
  material: optional(material),
  /** Default: the walls' material. */
  floor: optional(material),
  /** Default: the walls' material. */
  ceiling: optional(material),
  /** `false` for none, or what is to differ from that of its size and materials. Default true. */
  reverb: optional(either("true, false or an object", boolean, anyObject<ReverbSettings>()), true),
  /** The linear volume of the early reflections from its walls. Default 1. */
  reflections: optional(number(0, 4)),
  /** Where its reverberation plays. Default: the master. */
  submix: optional(handleOrName<Submix>("submix")),
  /** For the outside alone: how far open air dulls sound, from 0 for not at all. Default 1. */
  airAbsorption: optional(number(0, 100)),
});

/** For `mixer.createRoom`. A room needs a `position` and a `size`. */
export interface RoomOptions extends Input<typeof roomOptions> {}
type Settings = Parsed<typeof roomOptions>;

/** Real rooms sound far wetter from a recording than they do in person. So reverberation is 9.5 dB under theory, and reflections 6. */
const REVERB_TASTE = 1 / 3;
const REFLECTION_TASTE = 1 / 2;
/** Of sound's energy. Eyring's formula has no answer at either end. */
const LEAST_ABSORPTION = 0.001;
const MOST_ABSORPTION = 0.99;
/** In nepers: more than 170 dB. */
const MOST_WALL_LOSS = 20;
const OUTDOOR_VOLUME = 0.3;
const INDOOR_OPTIONS = [
  "position",
  "size",
  "orientation",
  "boxes",
  "material",
  "floor",
  "ceiling",
  "reflections",
] as const;

function reverbFor(core: Core, given: Settings["reverb"], base: RoomReverb): RoomReverb | undefined {
  if (typeof given === "boolean") return given ? base : undefined;
  if ("mix" in given) throw wrong("reverb.mix", "left out, since its volume sets the level", given.mix);
  const { volume = 1, ...values } = within("reverb", () => reverbValues(core, given));
  return { ...base, ...values, volume: volume * base.volume };
}

function outsideFor(core: Core, settings: Settings): Omit<RoomMessage, "submix"> {
  const stray = INDOOR_OPTIONS.find((option) => settings[option] !== undefined);
  if (stray) throw wrong(stray, "left out for the outside", settings[stray]);
  const outdoors = { ...reverbValues(core, { preset: "outdoor" }), volume: OUTDOOR_VOLUME } as unknown as RoomReverb;
  return {
    boxes: [],
    volume: Infinity,
    // What comes out of a door spreads as if into a large, dead hall.
    surface: 100,
    absorption: [0.5, 0.5, 0.5],
    reflectances: [],
    reflections: 0,
    wallLoss: 0,
    criticalDistance: 10,
    reverb: reverbFor(core, settings.reverb, outdoors),
    airAbsorption: settings.airAbsorption ?? 1,
  };
}

function indoorsFor(core: Core, settings: Settings): Omit<RoomMessage, "submix"> {
  const { position, size, orientation, boxes: more = [], material: walls = "furnished", airAbsorption } = settings;
  if (!position) throw wrong("position", "an object with finite x, y and z", position);
  if (!size) throw wrong("size", "an object with finite x, y and z", size);
  if (airAbsorption !== undefined) throw wrong("airAbsorption", "left out for any room but the outside", airAbsorption);
  const boxes = [
    boxFrom({ position, size, orientation }),
    ...more.map((box, i) => within(`boxes[${i}]`, () => boxFrom(box))),
  ];
  const { volume, areas } = measureBoxes(boxes);
  const faces = [walls, walls, settings.floor ?? walls, settings.ceiling ?? walls, walls, walls].map(coefficientsOf);
  const surface = areas.reduce((sum, area) => sum + area);
  const absorption = (["low", "mid", "high"] as const).map((band) => {
    const mean = faces.reduce((sum, face, i) => sum + face[band] * areas[i], 0) / surface;
    return Math.max(LEAST_ABSORPTION, Math.min(MOST_ABSORPTION, mean));
  });
  const freePath = (4 * volume) / surface;
  const decay = (0.04 * freePath) / -Math.log(1 - absorption[1]);
  return {
    boxes,
    volume,
    surface,
    absorption,
    reflectances: faces.map(({ mid }) => Math.sqrt(1 - mid)),
    reflections: REFLECTION_TASTE * (settings.reflections ?? 1),
    wallLoss: Math.min(MOST_WALL_LOSS, -Math.log(faces[0].transmission)),
    criticalDistance: Math.sqrt((surface * absorption[1]) / (1 - absorption[1]) / (16 * Math.PI)) / REVERB_TASTE,
    reverb: reverbFor(core, settings.reverb, {
      volume: 1,
      decay: undefined,
      damping: undefined,
      // A long decay in short delay lines would ring.
      size: Math.min(1, Math.max((freePath - 2) / 14, decay / 6)),
      preDelay: Math.min(0.1, freePath / SPEED_OF_SOUND),
      highpass: 40,
      lowpass: 10_000,
    }),
    airAbsorption: 0,
  };
}

/** A space with its own reverberation, whose walls keep sound in and out. Voices and listeners are in it by their positions. */
export class Room extends Part<typeof roomOptions> {
  /** @internal */
  readonly row: Row;
  readonly #core: Core;
  #submix: Submix | undefined;

  /** @internal A mixer's first is its outside. */
  constructor(core: Core, given: RoomOptions) {
    super(core.registry, "room", "createRoom", roomOptions, given);
    this.#core = core;
    const message = this.#messageFor(this.settings, core.link.rowsTaken(Table.Room) === OUTSIDE, true);
    this.row = core.link.takeRow(Table.Room);
    this.row.holder = this;
    core.poses.setRoom(this.row.id, message);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    this.#core.poses.setRoom(this.row.id, this.#messageFor(settings, this.row.id === OUTSIDE, "submix" in changes));
  }

  /** @internal */
  protected free(): void {
    this.#core.poses.setRoom(this.row.id, undefined);
    this.#core.link.release(this.row);
  }

  #messageFor(settings: Settings, isOutside: boolean, findsSubmix: boolean): RoomMessage {
    const core = this.#core;
    const message = (isOutside ? outsideFor : indoorsFor)(core, settings);
    if (findsSubmix) this.#submix = core.registry.find<Submix>("submix", settings.submix ?? "master", "submix");
    // A submix that is removed hands what it had to its parent.
    while (this.#submix?.removed) this.#submix = this.#submix.parent;
    return { ...message, submix: this.#submix?.row.id ?? MASTER };
  }
}

export const portalOptions = options({
  /** `mixer.portal` finds it by this. */
  name: nameOption,
  ...boxOptions.entries,
  /** In metres: to the right, up and forward. The shortest side leads through the wall, and must be as thick as that. */
  size: where(vector, `a size with two sides above 0, and none below 0 or above ${LONGEST_SIDE}`, (size) => {
    const [thickness, width, height] = sidesOf(size);
    return thickness >= 0 && width > 0 && height <= LONGEST_SIDE;
  }),
  ...paramOptions(PORTAL_PARAMS),
  /** The linear volume of the bass that goes through it while it is shut. Default 0.2. */
  transmission: optional(number(0, 1), 0.2),
});

/** For `mixer.createPortal`. */
export interface PortalOptions extends Input<typeof portalOptions> {}

/** A door, a window or an arch. It joins whatever lies on its two sides. */
export class Portal extends Part<typeof portalOptions> {
  /** @internal */
  readonly row: Row;
  readonly #core: Core;
  readonly #params: Record<"open", RowParam>;

  /** @internal */
  constructor(core: Core, given: PortalOptions) {
    super(core.registry, "portal", "createPortal", portalOptions, given);
    const box = boxFrom(this.settings);
    this.#core = core;
    this.row = core.link.takeRow(Table.Portal);
    this.row.holder = this;
    core.poses.setPortal(this.row.id, { ...box, transmission: this.settings.transmission });
    this.#params = beginParams(core, "portal", this.row, PORTAL_PARAMS, this.settings);
  }

  /** From 0 for shut to 1 for wide open. */
  get open(): Param {
    return this.#params.open;
  }

  /** Moves its centre, in metres. */
  setPosition(position: Vector): void {
    if (isVector(position)) this.configure({ position });
    else this.#core.link.ignoreBadValue("portal.setPosition");
  }

  /** @internal */
  protected apply(settings: Parsed<typeof portalOptions>, changes: Partial<Parsed<typeof portalOptions>>): void {
    this.#core.poses.setPortal(this.row.id, { ...boxFrom(settings), transmission: settings.transmission });
    configureParams(this.#params, changes);
  }

  /** @internal */
  protected free(): void {
    this.#core.poses.setPortal(this.row.id, undefined);
    this.#core.link.release(this.row);
  }
}
