import { Spatial } from "./attenuation.ts";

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
  readonly #channels: Int32Array;
  /** Each speaker's direction. */
  readonly #right: Float64Array;
  readonly #front: Float64Array;

  constructor(outputs: number) {
    const ring = RINGS[outputs] ?? [];
    this.#channels = Int32Array.from(ring, ([channel]) => channel);
    this.#right = Float64Array.from(ring, ([, degrees]) => Math.sin((degrees * Math.PI) / 180));
    this.#front = Float64Array.from(ring, ([, degrees]) => Math.cos((degrees * Math.PI) / 180));
  }

  /** As a spatializer's, with the speakers as the field. */
  encode(direction: Float64Array, gains: Float64Array): void {
    if (gains.length === 1) {
      gains[0] = 1;
    } else if (gains.length === 2) {
      // The equal-power law, cos and sin of (azimuth + 90°) / 2, without the angle.
      gains[0] = Math.sqrt(Math.max(0, 0.5 - 0.5 * direction[Spatial.Right]));
      gains[1] = Math.sqrt(Math.max(0, 0.5 + 0.5 * direction[Spatial.Right]));
    } else {
      this.#panBetweenPair(direction, gains);
    }
  }

  /** Vector-base amplitude panning: the direction as a sum of those of the two speakers around it. */
  #panBetweenPair(direction: Float64Array, gains: Float64Array): void {
    const channels = this.#channels;
    const right = direction[Spatial.Right];
    const front = direction[Spatial.Front];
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
    for (let i = 0; i < channels.length; i++) gains[channels[i]] = Math.sqrt(gains[channels[i]]);
  }
}
