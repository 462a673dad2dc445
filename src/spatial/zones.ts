import type { ZoneMessage } from "../protocol/space.ts";
import { Bearing } from "./bearing.ts";
import { towardBox } from "./shapes.ts";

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
  readonly #darkness: number;
  readonly #volume: number;

  constructor(sampleRate: number, { centre, axes, shape, blend, muffle }: ZoneMessage) {
    this.#centre = Float64Array.from(centre);
    this.#axes = Float64Array.from(axes);
    this.#half = Float64Array.from(shape.half);
    this.#radius = shape.radius;
    this.#blend = blend;
    this.#darkness = muffle ? Math.max(0, Math.log(sampleRate / 2 / muffle.lowpass)) : 0;
    this.#volume = muffle?.volume ?? 1;
  }

  /** Sets `weight` for the point at `points[at]`. */
  weigh(points: Float64Array, at: number): void {
    const offset = this.#offset;
    for (let part = 0; part < 3; part++) offset[part] = this.#centre[part] - points[at + part];
    towardBox(offset, this.#axes, 0, this.#half);
    const outside = offset[3] - this.#radius;
    this.weight[0] = outside <= 1e-9 ? 1 : outside < this.#blend ? 1 - outside / this.#blend : 0;
  }

  /** Muffles a bearing as far as the zone's boundary lies between two points. */
  muffle(bearing: Float64Array, ears: Float64Array, earsAt: number, sources: Float64Array, sourceAt: number): void {
    if (this.#darkness === 0 && this.#volume === 1) return;
    this.weigh(ears, earsAt);
    const here = this.weight[0];
    this.weigh(sources, sourceAt);
    const between = Math.abs(this.weight[0] - here);
    bearing[Bearing.Gain] *= 1 + (this.#volume - 1) * between;
    bearing[Bearing.Darkness] = Math.max(bearing[Bearing.Darkness], this.#darkness * between);
  }
}
