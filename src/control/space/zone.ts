import { Law, type ModulatorMessage } from "../../protocol/modulation.ts";

import type { Core } from "../core.ts";
import { type Adjustment, Adjustments, beginValue, type RowParam, Signal } from "../param.ts";
import { nameOption, Part } from "../registry.ts";
import type { Submix } from "../routing/submix.ts";
import { anyObject, boolean, either, type Input, number, optional, options, type Parsed, vector } from "../schema.ts";
import { DEFAULT_MUFFLING, muffleOptions, size } from "./attenuation.ts";
import { boxFrom, type ReverbSettings, reverbValues } from "./room.ts";

const zoneOptions = options({
  /** `mixer.zone` finds it by this. */
  name: nameOption,
  /** Its centre, in metres. */
  position: vector,
  /** In metres: that of a box, to the right, up and forward. */
  size: optional(size),
  /** In metres: that of a sphere, or with `size` of the box's rounded edges, by default 0. */
  radius: optional(number(0)),
  /** Which way a box faces. Default −Z. */
  orientation: optional(vector, { x: 0, y: 0, z: -1 }),
  /** Where zones overlap, the higher one has its way. Default 0. */
  priority: optional(number(-1000, 1000), 0),
  /** Metres outside it over which it loses its hold. Default 1. */
  blend: optional(number(0), 1),
  /** The fewest seconds that its reverb takes to come or go. Default 0.25. */
  fade: optional(number(0, 60), 0.25),
  /** What `mixer.reverb` becomes while `mixer.listener` is inside: a `preset`, the reverb's parameters, and `volume`. */
  reverb: optional(anyObject<ReverbSettings & { mix?: number }>()),
  /** Dulls voices that are on the other side of its boundary from their listener. Default false. */
  muffle: optional(either("true, false or an object", boolean, muffleOptions), false),
});

/** For `mixer.createZone`. A zone needs a `size` or a `radius`. */
export interface ZoneOptions extends Input<typeof zoneOptions> {}
type Settings = Parsed<typeof zoneOptions>;

function messageFor({ position, size, radius, orientation, blend, muffle }: Settings): ModulatorMessage {
  const box = boxFrom({ position, size: size ?? { x: 0, y: 0, z: 0 }, orientation });
  if (size === undefined && radius === undefined) throw new TypeError("A zone needs a size or a radius");
  return {
    type: "zone",
    box,
    radius: radius ?? 0,
    blend,
    muffle: muffle === true ? DEFAULT_MUFFLING : muffle || undefined,
  };
}

/** Each parameter that a zone's reverb sets. */
function planReverb(core: Core, { reverb, priority: rank }: Settings): Adjustment[] {
  if (!reverb) return [];
  const submix = core.registry.find<Submix>("reverb", "reverb", "submix");
  return Object.entries(reverbValues(core, reverb)).map(([name, value]) => [
    ((name === "volume" ? submix.volume : submix.effects.get("reverb")[name]) as RowParam).cell,
    { law: Law.Toward, rank, numbers: [value] },
  ]);
}

/** An audio volume: a region of space with a reverb of its own, or walls that muffle. */
export class Zone extends Part<typeof zoneOptions> {
  readonly #core: Core;
  readonly #signal: Signal;
  readonly #onReverb: Adjustments;

  /** @internal */
  constructor(core: Core, given: ZoneOptions) {
    super(core.registry, "zone", "createZone", zoneOptions, given);
    const message = messageFor(this.settings);
    const onReverb = planReverb(core, this.settings);
    Adjustments.checkRoom(core, onReverb);
    this.#core = core;
    this.#signal = new Signal(core, message);
    this.#signal.row.holder = this;
    beginValue(core, this.#signal.row, 0, this.settings.fade);
    this.#onReverb = new Adjustments(core, onReverb, this.#signal);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const message = messageFor(settings);
    const onReverb = "reverb" in changes || "priority" in changes ? planReverb(this.#core, settings) : undefined;
    Adjustments.checkRoom(this.#core, onReverb);
    this.#signal.define(message);
    beginValue(this.#core, this.#signal.row, 0, settings.fade);
    if (onReverb) this.#onReverb.replace(onReverb);
  }

  /** @internal */
  protected free(): void {
    this.#signal.remove();
  }
}
