import { Bearing } from "./placements.ts";

/** Each layout's channels and their angles in degrees, going clockwise from straight ahead. */
const RINGS: Record<number, [channel: number, degrees: number][]> = {
  4: [
    [1, 45],
    [3, 135],
    [2, 225],
    [0, 315],
  ],
  6: [
    [2, 0],
    [1, 30],
    [5, 110],
    [4, 250],
    [0, 330],
  ],
  8: [
    [2, 0],
    [1, 30],
    [7, 90],
    [5, 150],
    [4, 210],
    [6, 270],
    [0, 330],
  ],
};

/** Pans a point over the speakers with constant power. Overhead or inside the head, it spreads over all of them. */
export class SpeakerRing {
  readonly #gains: Float64Array;
  readonly #channels: Int32Array;
  /** Each speaker's direction. */
  readonly #right: Float64Array;
  readonly #front: Float64Array;

  constructor(outputs: number) {
    const ring = RINGS[outputs] ?? [];
    this.#gains = new Float64Array(outputs);
    this.#channels = Int32Array.from(ring, ([channel]) => channel);
    this.#right = Float64Array.from(ring, ([, degrees]) => Math.sin((degrees * Math.PI) / 180));
    this.#front = Float64Array.from(ring, ([, degrees]) => Math.cos((degrees * Math.PI) / 180));
  }

  /** By channel, attenuation included. Valid until the next call. */
  gainsFor(bearing: Float64Array): Float64Array {
    const gains = this.#gains;
    if (gains.length === 1) {
      gains[0] = bearing[Bearing.Gain];
    } else if (gains.length === 2) {
      // The equal-power law, cos and sin of (azimuth + 90°) / 2, without the angle.
      gains[0] = bearing[Bearing.Gain] * Math.sqrt(Math.max(0, 0.5 - 0.5 * bearing[Bearing.Right]));
      gains[1] = bearing[Bearing.Gain] * Math.sqrt(Math.max(0, 0.5 + 0.5 * bearing[Bearing.Right]));
    } else {
      this.#panBetweenPair(bearing);
    }
    return gains;
  }

  /** Vector-base amplitude panning: the direction as a sum of those of the two speakers around it. */
  #panBetweenPair(bearing: Float64Array): void {
    const gains = this.#gains;
    const channels = this.#channels;
    const right = bearing[Bearing.Right];
    const front = bearing[Bearing.Front];
    const focus = Math.min(1, Math.sqrt(right * right + front * front));
    for (let i = 0; i < channels.length; i++) gains[channels[i]] = (1 - focus) / channels.length;
    for (let i = 0; focus > 1e-9 && i < channels.length; i++) {
      const next = (i + 1) % channels.length;
      const first = this.#right[next] * front - this.#front[next] * right;
      const second = this.#front[i] * right - this.#right[i] * front;
      if (first < 0 || second < 0) continue;
      const power = focus / (first * first + second * second);
      gains[channels[i]] += first * first * power;
      gains[channels[next]] += second * second * power;
      break;
    }
    for (let i = 0; i < channels.length; i++) {
      gains[channels[i]] = bearing[Bearing.Gain] * Math.sqrt(gains[channels[i]]);
    }
  }
}
