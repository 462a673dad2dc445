import type { Mixer, Param, Vector, Zone } from "tutti-audio";
import { reverb } from "tutti-audio/effects";
import { clamp } from "../shared/dom.ts";
import type { Control } from "./slider.ts";
import { CAVE, onGround } from "./world.ts";

/** Metres outside the cave over which it loses its hold. */
const BLEND = 2;
const MUFFLE = { lowpass: 1800, volume: 0.7 };

/** A zone with a reverb of its own, which takes over `mixer.reverb` while the listener is inside. */
export class Cave {
  ears: Vector = onGround(0, 2);
  readonly #mixer: Mixer;
  readonly #reverb: Record<string, number | undefined> = { ...reverb.definition.presets?.cave, volume: 1 };
  #zone: Zone | undefined;

  constructor(mixer: Mixer) {
    this.#mixer = mixer;
    this.isOn = true;
  }

  get isOn(): boolean {
    return this.#zone !== undefined;
  }

  set isOn(isOn: boolean) {
    this.#zone?.remove();
    const place = { position: onGround(CAVE.x, CAVE.z), radius: CAVE.radius, blend: BLEND };
    this.#zone = isOn ? this.#mixer.createZone({ ...place, reverb: this.#reverb, muffle: MUFFLE }) : undefined;
  }

  get holdsListener(): boolean {
    return this.#holdOn(this.ears) > 0.5;
  }

  /** The volume that its walls leave of a sound, which `mixer.inspect` does not count. */
  volumeFrom(source: Vector): number {
    return 1 - (1 - MUFFLE.volume) * Math.abs(this.#holdOn(source) - this.#holdOn(this.ears));
  }

  /** One of the reverb's settings where the listener is: the cave's, or the open air's `param`. */
  control(name: string, param: Param): Control {
    const inCave = (): number | undefined => (this.holdsListener ? this.#reverb[name] : undefined);
    return {
      get value() {
        return inCave() ?? param.value;
      },
      set: (value) => {
        if (inCave() === undefined) return param.set(value);
        this.#reverb[name] = value;
        this.#zone?.configure({ reverb: this.#reverb });
      },
    };
  }

  #holdOn({ x, z }: Vector): number {
    return this.isOn ? clamp(1 - (Math.hypot(x - CAVE.x, z - CAVE.z) - CAVE.radius) / BLEND, 0, 1) : 0;
  }
}
