import type { ZoneMessage } from "../protocol/space.ts";
import { Spatial } from "./attenuation.ts";
import { Box, BoxIndex, SKIN } from "./boxes.ts";

/** A region of space, such as a cave. */
export class Zone extends Box {
  /** That of its modulator. */
  readonly id: number;
  readonly lowpassDepth: number;
  readonly volume: number;
  /** What `weigh` found: 1 inside, falling to 0 over the blend. */
  readonly weight = new Float64Array(1);
  readonly #radius: number;
  readonly #blend: number;

  constructor(id: number, sampleRate: number, { box, radius, blend, muffle }: ZoneMessage) {
    super(box, radius + blend);
    this.id = id;
    this.#radius = radius;
    this.#blend = blend;
    this.lowpassDepth = muffle ? Math.max(0, Math.log(sampleRate / 2 / muffle.lowpass)) : 0;
    this.volume = muffle?.volume ?? 1;
  }

  /** Sets `weight` for where a pose is. */
  weigh(positions: Float64Array, pose: number): void {
    const outside = this.measure(positions, 3 * pose)[3] - this.#radius;
    this.weight[0] = outside <= SKIN ? 1 : outside < this.#blend ? 1 - outside / this.#blend : 0;
  }
}

export class Zones extends BoxIndex<Zone> {
  /** Told of each zone that `muffle` applies, while a voice is being explained. */
  onMuffle: ((zone: Zone, gain: number, lowpassDepth: number) => void) | undefined = undefined;

  /** Lists in `found` the zones that have any weight at a pose, and returns how many they are. */
  findAt(positions: Float64Array, pose: number): number {
    const { found } = this;
    let count = 0;
    for (let i = 0, near = this.find(positions, 3 * pose); i < near; i++) {
      found[i].weigh(positions, pose);
      if (found[i].weight[0] > 0) found[count++] = found[i];
    }
    return count;
  }

  /** Muffles the spatial values as far as each zone's boundary lies between two poses. */
  muffle(spatial: Float64Array, positions: Float64Array, listener: number, voice: number): void {
    spatial[Spatial.Muffling] = 1;
    if (this.isEmpty) return;
    for (let side = 0; side < 2; side++) {
      const count = this.findAt(positions, side === 0 ? listener : voice);
      for (let i = 0; i < count; i++) {
        const zone = this.found[i];
        const here = zone.weight[0];
        zone.weigh(positions, side === 0 ? voice : listener);
        // A zone that holds both is found twice, and counts from the side that is further in.
        const between = Math.max(0, here - zone.weight[0]);
        this.onMuffle?.(zone, 1 + (zone.volume - 1) * between, zone.lowpassDepth * between);
        spatial[Spatial.Muffling] *= 1 + (zone.volume - 1) * between;
        spatial[Spatial.LowpassDepth] = Math.max(spatial[Spatial.LowpassDepth], zone.lowpassDepth * between);
      }
    }
    spatial[Spatial.Gain] *= spatial[Spatial.Muffling];
  }
}
