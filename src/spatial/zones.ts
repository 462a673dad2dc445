import type { ZoneMessage } from "../protocol/space.ts";
import { Spatial } from "./attenuation.ts";
/** The unit vectors right, up and forward of something that faces −Z with +Y up. */
export const REST_AXES = [1, 0, 0, 0, 1, 0, 0, 0, -1];

/**
 * Turns `offset[0..2]`, from a point to the centre of a box, into the offset to the box's nearest point, and puts that
 * length in `offset[3]`. The box's axes begin at `axes[at]`, and `half` holds half its size along each.
 */
export function towardBox(offset: Float64Array, axes: Float64Array, at: number, half: Float64Array): void {
  for (let axis = 0, i = at; axis < 3; axis++, i += 3) {
    if (half[axis] === 0) continue;
    const along = offset[0] * axes[i] + offset[1] * axes[i + 1] + offset[2] * axes[i + 2];
    const within = Math.max(-half[axis], Math.min(half[axis], along));
    for (let part = 0; part < 3; part++) offset[part] -= within * axes[i + part];
  }
  offset[3] = Math.sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
}

/** A region of space, such as a cave. */
export class Zone {
  /** What `weigh` found: 1 inside, falling to 0 over the blend. */
  readonly weight = new Float64Array(1);
  readonly #centre: Float64Array;
  readonly #axes: Float64Array;
  readonly #half: Float64Array;
  readonly #offset = new Float64Array(4);
  readonly #radius: number;
  readonly #blend: number;
  readonly #lowpassDepth: number;
  readonly #volume: number;

  constructor(sampleRate: number, { centre, axes, shape, blend, muffle }: ZoneMessage) {
    this.#centre = Float64Array.from(centre);
    this.#axes = Float64Array.from(axes);
    this.#half = Float64Array.from(shape.half);
    this.#radius = shape.radius;
    this.#blend = blend;
    this.#lowpassDepth = muffle ? Math.max(0, Math.log(sampleRate / 2 / muffle.lowpass)) : 0;
    this.#volume = muffle?.volume ?? 1;
  }

  /** Sets `weight` for where a pose is. */
  weigh(positions: Float64Array, pose: number): void {
    const offset = this.#offset;
    for (let part = 0; part < 3; part++) offset[part] = this.#centre[part] - positions[3 * pose + part];
    towardBox(offset, this.#axes, 0, this.#half);
    const outside = offset[3] - this.#radius;
    this.weight[0] = outside <= 1e-9 ? 1 : outside < this.#blend ? 1 - outside / this.#blend : 0;
  }

  /** Muffles the spatial values as far as the zone's boundary lies between two poses. */
  muffle(spatial: Float64Array, positions: Float64Array, listener: number, voice: number): void {
    if (this.#lowpassDepth === 0 && this.#volume === 1) return;
    this.weigh(positions, listener);
    const here = this.weight[0];
    this.weigh(positions, voice);
    const between = Math.abs(this.weight[0] - here);
    spatial[Spatial.Gain] *= 1 + (this.#volume - 1) * between;
    spatial[Spatial.LowpassDepth] = Math.max(spatial[Spatial.LowpassDepth], this.#lowpassDepth * between);
  }
}
