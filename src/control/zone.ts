import type { reverb } from "../effects/builtin/reverb.ts";
import { MAX_VOLUME } from "../protocol/limits.ts";
import { Law } from "../protocol/modulation.ts";
import type { ZoneMessage } from "../protocol/space.ts";
import { halfOf, type MuffleOptions, planMuffling } from "./attenuation-options.ts";
import { checkNumber, checkOptions, checkVector, type Vector, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { Signal } from "./modulators.ts";
import type { RowParam } from "./param.ts";
import { axesAlong } from "./poses.ts";

/** For `mixer.createZone`. A zone needs a `size` or a `radius`. */
export interface ZoneOptions {
  /** Its centre, in metres. */
  position: Vector;
  /** In metres: that of a box, to the right, up and forward. */
  size?: Vector;
  /** In metres: that of a sphere, or with `size` of the box's rounded edges, by default 0. */
  radius?: number;
  /** Which way a box faces. Default −Z. */
  orientation?: Vector;
  /** Where zones overlap, the higher one has its way. Default 0. */
  priority?: number;
  /** Metres outside it over which it loses its hold. Default 1. */
  blend?: number;
  /** The fewest seconds that its reverb takes to come or go. Default 0.25. */
  fade?: number;
  /** What `mixer.reverb` becomes while `mixer.listener` is inside: a `preset`, the reverb's parameters, and `volume`. */
  reverb?: Omit<NonNullable<Parameters<typeof reverb>[0]>, "bypassed" | "sidechain"> & { volume?: number };
  /** Dulls voices that are on the other side of its boundary from their listener. Default false. */
  muffle?: MuffleOptions | boolean;
}

const OPTIONS = ["position", "size", "radius", "orientation", "priority", "blend", "fade", "reverb", "muffle"];

function planSpace(options: ZoneOptions): ZoneMessage {
  const { position, size, radius, orientation = { x: 0, y: 0, z: -1 }, blend = 1, muffle = false } = options;
  const { x, y, z } = checkVector("position", position);
  const axes = axesAlong(checkVector("orientation", orientation));
  if (!axes) throw wrong("orientation", "a direction", orientation, RangeError);
  if (size === undefined && radius === undefined) throw new TypeError("A zone needs a size or a radius");
  return {
    centre: [x, y, z],
    axes,
    shape: {
      half: size === undefined ? [0, 0, 0] : halfOf("size", size),
      radius: checkNumber("radius", radius ?? 0, 0),
    },
    blend: checkNumber("blend", blend, 0),
    muffle: muffle === false ? undefined : planMuffling("muffle", muffle === true ? {} : muffle),
  };
}

/** Each parameter that a zone's reverb sets, with its value there. */
function planReverb(core: Core, reverb: ZoneOptions["reverb"]): [RowParam, number][] {
  if (reverb === undefined) return [];
  const submix = core.routes.submix("reverb", "reverb");
  const { volume, ...settings } = checkOptions("reverb", reverb, Object.keys(reverb ?? {}));
  const { signature, values } = core.catalogue.check("effect", "reverb", { ...settings, type: "reverb" }, []);
  const given = { ...signature.presets?.[settings.preset ?? ""], mix: undefined, ...settings } as Record<
    string,
    unknown
  >;
  const targets = Object.keys(signature.params ?? {}).flatMap((name, i) =>
    given[name] === undefined ? [] : [[submix.effects.get("reverb")[name], values[i]]],
  );
  if (volume !== undefined) targets.push([submix.volume, checkNumber("reverb.volume", volume, 0, MAX_VOLUME)]);
  return targets as [RowParam, number][];
}

/** An audio volume: a region of space with a reverb of its own, or walls that muffle. */
export class Zone {
  readonly #signal: Signal;

  /** @internal */
  constructor(core: Core, options: ZoneOptions) {
    const { priority = 0, fade = 0.25 } = checkOptions("createZone's options", options, OPTIONS);
    const rank = checkNumber("priority", priority, -1000, 1000);
    const range = { name: "zone.fade", min: 0, max: 60 };
    const message = { type: "zone", ...planSpace(options) } as const;
    const targets = planReverb(core, options.reverb);
    core.link.modulationIds.checkRoom(targets.length);
    this.#signal = new Signal(core.link, message, range, checkNumber("fade", fade, range.min, range.max));
    for (const [param, value] of targets) param.follow(this.#signal, Law.Toward, { rank, numbers: [value] });
  }

  /** Ends it for good. */
  remove(): void {
    this.#signal.remove();
  }
}
